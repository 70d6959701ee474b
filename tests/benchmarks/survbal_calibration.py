"""Error rates, power and selection accuracy of SurvBal and MiRKAT-S on simulated cohorts.

Usage: python tests/benchmarks/survbal_calibration.py [STUDY] [data sets] [name]
STUDY is null, community, power or shortlist.
"""

import sys
import warnings

import numpy as np

import omistat as om

N_PERMUTATIONS = 99
CONFOUNDED = {"covariate_effect": 0.7, "confounding": 0.7}
ADJUSTED = {"adjust": ["age", "sex"]}
NULLS = {
    "Cox": ({"covariate_effect": 0}, {}),
    "Cox, confounders": (CONFOUNDED, ADJUSTED),
    "Weibull, confounders": (CONFOUNDED, ADJUSTED | {"model": "weibull"}),
    "Fine-Gray, strata": (
        {"competing": 0.6},
        {"model": "fine_gray", "event_value": 1, "strata": "sex"},
    ),
}


def analyse(adata, seed, **options):
    settings = {"n_permutations": N_PERMUTATIONS, "rng": seed, "n_jobs": 1} | options
    om.tl.survbal(adata, "time", "event", **settings)
    return adata.uns["survbal"]


def null(count=600, only=None):
    print("Shares with p <= 0.05, and mean C-indices, on null cohorts of 100 samples x 20 taxa")
    print(f"{'':22} search   Wald  cv C  apparent C  omnibus  Cauchy")
    tests = ("pvalue", "pvalue_post_selection", "community_pvalue", "community_pvalue_cauchy")
    for k, (name, (truth, options)) in enumerate(NULLS.items()):
        if only not in (None, name):
            continue
        rows = []
        for seed in range(10**6 * k, 10**6 * k + count):
            run = analyse(om.sim.survival(100, 20, effect=0, rng=seed, **truth), seed, **options)
            rejected = [run[test] <= 0.05 for test in tests]
            rows.append([*rejected[:2], run["cindex"], run["cindex_apparent"], *rejected[2:]])
        print(f"{name:22}", *(f"{mean:7.3f}" for mean in np.mean(rows, axis=0)), flush=True)


def community(count=2000):
    print("MiRKAT-S alone on further null cohorts: shares with p <= 0.05 (omnibus, Cauchy)")
    for k, (name, (truth, options)) in enumerate(NULLS.items()):
        if options.get("model") == "weibull":  # the test always has a Cox null model
            continue
        settings, rows = {key: value for key, value in options.items() if key != "model"}, []
        for seed in range(10**6 * (k + 10), 10**6 * (k + 10) + count):
            adata = om.sim.survival(100, 20, effect=0, rng=seed, **truth)
            run = adata.om.mirkats("time", "event", rng=seed, n_jobs=1, **settings).uns["mirkats"]
            rows.append([run["community_pvalue"] <= 0.05, run["community_pvalue_cauchy"] <= 0.05])
        print(f"{name:22}", *(f"{mean:7.3f}" for mean in np.mean(rows, axis=0)), flush=True)


def power(count=100, only=None):
    print("Six true taxa among 30, 150 samples, hazard ratio 2.2 per standard deviation")
    print(f"{'':14}   power precision recall    size    cv C")
    for rule in [only] if only else ["min_decrement", "min_pvalue", "cv"]:
        rows = []
        for seed in range(count):
            adata = om.sim.survival(150, 30, effect=0.8, covariate_effect=0, rng=seed)
            run = analyse(adata, seed, selection=rule, community_test=False)
            side = om.get.survbal_df(adata)["side"].to_numpy()
            right = np.sum(side * adata.var["true_side"].to_numpy() > 0)
            precision = right / run["size"] if run["size"] else np.nan
            rows.append([run["significant"], precision, right / 6, run["size"], run["cindex"]])
        print(f"{rule:14}", *(f"{mean:7.2f}" for mean in np.nanmean(rows, axis=0)), flush=True)


def shortlist(count=100):
    print("Share of null cohorts (60 x 120) whose shortlisted search ends at the full search's z")
    for name, (truth, options) in NULLS.items():
        same = 0
        for seed in range(count):
            adata = om.sim.survival(60, 120, effect=0, rng=seed, **truth)
            run = analyse(adata, seed, n_permutations=1, cv=0, community_test=False, **options)
            z = om.get.survbal_path(adata)["z"].loc[run["size"]]
            same += abs(abs(z) - run["statistic"]) < 0.01
        print(f"{name:22} {same / count:7.2f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", om.AnalysisWarning)
    studies = {"null": null, "community": community, "power": power, "shortlist": shortlist}
    for study in sys.argv[1:2] or studies:
        studies[study](*map(int, sys.argv[2:3]), *sys.argv[3:])
