"""CPU time of om.tl.survbal on one thread, against the R package's one search."""

import resource
import time
import warnings

import anndata as ad
import numpy as np
import pandas as pd
from measure import SHARED, r_seconds, show_ratio, warm_seconds

import omistat as om

ALONE = {"n_permutations": 0, "cv": 0, "community_test": False}
WEIBULL = {"model": "weibull", "zeros": "pseudocount"}


def call(adata, n_jobs=1, **options):
    return lambda: om.tl.survbal(adata, "time", "event", n_jobs=n_jobs, **options)


def once(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def show(name, seconds):
    print(f"{name:48} {seconds:9.4f} s", flush=True)


def main():
    folder, r = SHARED / "data" / "gvhd_survbal", r_seconds()
    counts, obs = (pd.read_csv(folder / f"{x}.csv.gz", index_col=0) for x in ("counts", "samples"))
    obs[["a", "b", "c"]] = np.random.default_rng(0).normal(size=(len(obs), 3))
    gvhd, cox, weibull = (
        ad.AnnData(counts, obs=obs),
        r["survbal_gvhd_cox"],
        r["survbal_gvhd_weibull"],
    )
    show("First call, compiling unless cached", once(call(gvhd)))
    show_ratio("GvHD, Cox, search", warm_seconds(call(gvhd, **ALONE), 20), cox, 2000)
    seconds = warm_seconds(call(gvhd, **ALONE, **WEIBULL), 20)
    show_ratio("GvHD, Weibull, search", seconds, weibull, 500)
    seconds = warm_seconds(call(gvhd, early_stop=False), 2)
    show_ratio("GvHD, Cox, everything, all 999 permutations", seconds, cox, 10)
    one, two = (warm_seconds(call(gvhd, n, early_stop=False), 5, time.perf_counter) for n in (1, 2))
    show_ratio("The same, two threads against one (wall)", two, one)
    seconds = warm_seconds(call(om.sim.survival(200, 100), **ALONE))
    show_ratio("200 x 100, Cox, search", seconds, r["survbal_200x100_cox"])
    for name, options in [("Cox", {}), ("Weibull", WEIBULL), ("lognormal", {"model": "lognormal"})]:
        show(f"GvHD, {name}, default", once(call(gvhd, **options)))
        adjusted = call(gvhd, adjust=["a", "b", "c"], early_stop=False, **options)
        show(f"GvHD, {name}, 3 covariates, all 999", once(adjusted))

    large = om.sim.survival(1000, 500)
    show("1,000 x 500, search", once(call(large, **ALONE)))
    show("1,000 x 500, search, folds and community test", once(call(large, n_permutations=1)))
    show("1,000 x 500, with all 999 permutations", once(call(large, early_stop=False)))
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    warnings.simplefilter("ignore", om.AnalysisWarning)
    main()
