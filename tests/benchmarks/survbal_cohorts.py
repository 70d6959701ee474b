"""Real count tables with simulated outcomes, for SurvBal's benchmarks."""

import functools

import anndata as ad
import numpy as np
import pandas as pd
from measure import SHARED

import omistat as om
from omistat_methods.preprocessing.zeros import ZeroPrior

FOLDERS = {
    "GvHD": "gvhd_survbal",
    "CRC": "crc_species",
    "Elderly": "elderly_stool",
    "Tongue": "hmp_tongue",
}


def standard(x):
    return (x - x.mean()) / x.std()


@functools.cache
def table(name):
    """The counts, their centred log-ratios (0 for rare taxa), and the first component."""
    if name == "Simulated":
        counts = om.sim.survival(600, 30).X.astype(float)
    else:
        file = SHARED / "data" / FOLDERS[name] / "counts.csv.gz"
        counts = pd.read_csv(file, index_col=0).to_numpy(float)
    common, ratios = (counts > 0).mean(axis=0) >= 0.1, np.zeros(counts.shape)
    logs = np.log(ZeroPrior.learn(counts[:, common]).replace(counts[:, common]))
    logs -= logs.mean(axis=1, keepdims=True)
    ratios[:, common] = logs - logs.mean(axis=0)
    return counts, ratios, standard(np.linalg.svd(ratios, full_matrices=False)[0][:, 0])


def population(name, random, *, n_signal=6, effect=1.0, confounded=False, depth_effect=0.0):
    """A whole table with each sample's true log hazard, `eta`, and each taxon's `true_side`.

    The signal is a balance of `n_signal` taxa that half of the samples have, or with None a
    normal effect of every taxon; `effect` is per standard deviation. Age follows the community.
    """
    counts, ratios, component = table(name)
    weights = random.normal(size=counts.shape[1]) * (n_signal is None)
    if n_signal:
        members = random.choice(np.flatnonzero((counts > 0).mean(axis=0) >= 0.5), n_signal, False)
        weights[members] = np.resize([1, -1], n_signal)
    age = standard(component + random.normal(size=len(counts)))
    eta = effect * standard(ratios @ weights) + 0.5 * confounded * age
    eta += depth_effect * standard(np.log(counts.sum(axis=1)))
    obs = pd.DataFrame({"eta": eta, "age": age, "group": age > 0}).rename(str)
    return ad.AnnData(counts, obs, pd.DataFrame({"true_side": np.sign(weights)}).rename(str))


def follow(
    adata, random, *, censoring_effect=0, stratum_effect=0, competing=0, late=False, n_times=None
):
    """Draw exponential times, about 30% of them censored."""
    n, obs = adata.n_obs, adata.obs
    hazard = np.exp(obs["eta"] + stratum_effect * obs["group"]).to_numpy()
    time = random.exponential(size=n) / (hazard + competing)
    cause = np.where(random.random(n) * (hazard + competing) <= hazard, 1, 2)
    lost = random.exponential(size=n) / (0.4 * np.exp(censoring_effect * obs["age"].to_numpy()))
    obs["entry"] = late * random.exponential(size=n) * np.exp(0.5 * obs["age"]) / 2
    obs["time"], obs["event"] = obs["entry"] + np.minimum(time, lost), cause * (time <= lost)
    if n_times:
        obs["time"] = np.ceil(n_times * obs["time"].rank(pct=True))
    return adata


def split(adata, n, random, n_new=1500):
    """A cohort of n samples, and the others with fresh outcomes, repeated up to `n_new`."""
    order = random.permutation(adata.n_obs)
    rest = np.resize(order[n:], n_new if n < adata.n_obs else 0)
    obs = adata.obs.iloc[rest].reset_index(drop=True).rename("new {}".format)
    new = ad.AnnData(adata.X[rest], obs, adata.var)
    return follow(adata[order[:n]].copy(), random), follow(new, random)
