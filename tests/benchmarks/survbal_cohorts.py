"""Real count tables with simulated outcomes, for SurvBal's benchmarks."""

import functools

import anndata as ad
import numpy as np
import pandas as pd
from measure import SHARED

from omistat_methods.preprocessing.zeros import ZeroPrior

FOLDERS = {
    "GvHD": "gvhd_survbal",
    "CRC": "crc_species",
    "Elderly": "elderly_stool",
    "Tongue": "hmp_tongue",
}


@functools.cache
def table(name):
    """The counts of the taxa in a fifth of the samples or more, and the others' too."""
    counts = pd.read_csv(SHARED / "data" / FOLDERS[name] / "counts.csv.gz", index_col=0)
    return counts.set_axis(counts.index.astype(str)).astype(float)


def standard(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def population(name, random, *, n_signal=6, effect=0.8, confounded=False, depth_effect=0.0):
    """A whole table with each sample's true log hazard, `eta`, and each taxon's `true_side`.

    The signal is a balance of `n_signal` taxa that a third of the samples have, or with None a
    normal effect of every taxon. A confounder follows the table's first principal component.
    """
    counts = table(name)
    common = counts.columns[(counts > 0).mean() >= 0.1]
    values = counts[common].to_numpy()
    logs = np.log(ZeroPrior.learn(values).replace(values))
    ratios = logs - logs.mean(axis=1, keepdims=True)
    ratios -= ratios.mean(axis=0)
    weights = np.zeros(len(common))
    if n_signal is None:
        weights = random.normal(size=len(common))
    else:
        members = random.choice(np.flatnonzero((values > 0).mean(axis=0) >= 1 / 3), n_signal, False)
        weights[members] = np.resize([1, -1], n_signal)
    component = standard(np.linalg.svd(ratios, full_matrices=False)[0][:, 0])
    age = standard(component + random.normal(size=len(counts)))
    eta = effect * standard(ratios @ weights) + 0.5 * confounded * age
    eta += depth_effect * standard(np.log(counts.sum(axis=1).to_numpy()))
    obs = pd.DataFrame({"eta": eta, "age": age}, index=counts.index)
    side = pd.Series(np.sign(weights) * bool(effect), common).reindex(counts.columns, fill_value=0)
    return ad.AnnData(counts.to_numpy(), obs, side.to_frame("true_side"))


def follow(adata, random, *, censoring_effect=0.0):
    """Draw exponential times, about 30% of them censored."""
    n, obs = adata.n_obs, adata.obs
    time = random.exponential(size=n) / np.exp(obs["eta"].to_numpy())
    lost = random.exponential(size=n) / (0.4 * np.exp(censoring_effect * obs["age"].to_numpy()))
    adata.obs["time"], adata.obs["event"] = np.minimum(time, lost), (time <= lost).astype(int)
    return adata


def split(adata, n, random, n_new=600):
    """A cohort of n samples, and the others with fresh outcomes, repeated up to `n_new`."""
    order = random.permutation(adata.n_obs)
    rest = np.resize(order[n:], n_new if n < adata.n_obs else 0)
    new = ad.AnnData(
        adata.X[rest], adata.obs.iloc[rest].reset_index(drop=True).rename(str), adata.var
    )
    return follow(adata[order[:n]].copy(), random), follow(new, random)
