"""CAFT's error rates on real counts: python tests/benchmarks/caft_calibration.py [DATA_SETS]

Labels are random. Fifteen taxa are changed 5-fold by thinning their reads in one group or the
other. Each cell is the null taxa's rejection rate at 0.05 / FDR (standard error) / power, with
default settings, so at a nominal FDR of 0.05.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from skbio.stats.composition import ancombc

import omistat as om

sys.path.append(str(Path(__file__).parents[1]))
import caft_cases as cases

N_SPIKED, FOLD = 15, 5


def templates():
    throat, gut = (np.asarray(cases.real(name).X, np.int64) for name in cases.REAL)

    def colorectal(rng):
        rows = gut[rng.choice(len(gut), 200, replace=False)]
        return rng.multinomial(20_000, rows / rows.sum(axis=1, keepdims=True))

    return {"throat": lambda rng: throat, "colorectal": colorectal}


def data_set(counts, rng, *, depth_ratio=1, bloom=False, skewed=False, one_in=2, repeated=None):
    common = np.flatnonzero((counts > 0).mean(axis=0) > 0.2)
    subject = np.arange(len(counts))
    x = rng.permutation(subject % one_in == 1) * 1
    if repeated:
        # Three samples of each of 40 people: the person's own composition, with noise.
        subject = np.repeat(rng.choice(len(counts), 40, replace=False), 3)
        shares = counts[subject] * rng.lognormal(0, 0.7, counts[subject].shape)
        counts = rng.multinomial(counts[subject].sum(axis=1), shares / shares.sum(1, keepdims=True))
        x = np.arange(120) // 3 % 2 if repeated == "between" else np.arange(120) % 2
    if skewed:
        x = rng.lognormal(size=len(counts))
    exposure = (np.minimum(x, 3) / 3 if skewed else x)[:, None]
    changed = rng.choice(common, N_SPIKED, replace=False)
    keep = np.ones(counts.shape) / depth_ratio**exposure
    keep[:, changed] /= FOLD ** np.where(np.arange(N_SPIKED) % 2, exposure, 1 - exposure)
    depth, counts = counts.sum(axis=1), rng.binomial(counts, keep)
    if bloom:
        # One taxon takes three quarters of the reads in one group, at unchanged library sizes.
        counts = rng.binomial(counts, 0.25**exposure)
        counts[:, changed[0]] += depth - counts.sum(axis=1)
    obs = pd.DataFrame({"x": x, "subject": subject}, index=np.arange(len(x)).astype(str))
    adata = ad.AnnData(counts, obs=obs)
    adata.var["changed"] = np.isin(np.arange(adata.n_vars), changed)
    return adata


def caft(adata, column="value", **options):
    if adata.obs["subject"].duplicated().any():
        options["subject"] = "subject"
    table = om.get.caft_df(om.tl.caft(adata, "x", n_jobs=1, copy=True, **options))
    return table[f"p{column}"], table[f"q{column}"]


def ancom(adata):
    counts = adata.to_df().loc[:, (adata.X > 0).mean(axis=0) > 0.05]
    table = ancombc(counts + 1, adata.obs[["x"]], "x", p_adjust="bh").result.xs("x", level=1)
    return table["pvalue"].reindex(adata.var_names), table["qvalue"].reindex(adata.var_names)


def cell(template, scenario, method, n_sets):
    rates = []
    for seed in range(n_sets):
        rng = np.random.default_rng(seed)
        adata = data_set(template(rng), rng, **scenario)
        p, q = (np.asarray(values, float) for values in method(adata))
        changed, found = adata.var["changed"].to_numpy(), q < 0.05
        false_share = (found & ~changed).sum() / max(found.sum(), 1)
        rates.append(
            [np.mean(p[~changed & ~np.isnan(p)] < 0.05), false_share, found[changed].mean()]
        )
    null, fdr, power = np.mean(rates, axis=0)
    error = np.std(rates, axis=0, ddof=1)[1] / np.sqrt(n_sets)
    return f"{null:.3f} / {fdr:.3f} ({error:.3f}) / {power:.2f}"


SCENARIOS = {
    **{f"depth ratio {ratio}": {"depth_ratio": ratio} for ratio in (1, 1.5, 2, 4, 10)},
    "blooming taxon": {"bloom": True},
    "skewed variable": {"skewed": True},
    "groups of 1:4": {"one_in": 5},
    "groups of 1:4, depth ratio 4": {"one_in": 5, "depth_ratio": 4},
    "repeated, between subjects": {"repeated": "between"},
    "repeated, within subjects": {"repeated": "within"},
}
VARIANTS = {
    'score="cox"': partial(caft, score="cox"),
    'score="martingale"': partial(caft, score="martingale"),
    "pvalue_boot": partial(caft, column="value_boot", n_boot=199),
    "pvalue_boot_chi": partial(caft, column="value_boot_chi", n_boot=199),
}


def main(n_sets=200):
    warnings.simplefilter("ignore")
    tables = templates()
    print(f"| Counts | Scenario | Default ({n_sets}) | Published | ancombc ({n_sets // 10}) |")
    for name, template in tables.items():
        for title, scenario in SCENARIOS.items():
            cells = [
                cell(template, scenario, caft, n_sets),
                cell(template, scenario, partial(caft, mode="published"), n_sets // 4),
                cell(template, scenario, ancom, n_sets // 10),
            ]
            print(f"| {name} | {title} | {' | '.join(cells)} |", flush=True)
    print("\n| Throat, depth ratio 4 | Corrected | Uncorrected |")
    for title, method in VARIANTS.items():
        methods = (method, partial(method, correct_depth=False))
        sets = n_sets // 10 if "boot" in title else n_sets
        cells = [cell(tables["throat"], {"depth_ratio": 4}, each, sets) for each in methods]
        print(f"| {title} ({sets}) | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
