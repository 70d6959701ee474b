"""Warm CPU time of om.tl.survbal on one thread, against cv.glmnet and the R package's search."""

import subprocess
import tempfile
import warnings
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from measure import SHARED, peak_mib, r_seconds, show_ratio, warm_seconds

import omistat as om

ALONE = {"n_permutations": 0, "cv": 0, "community_test": False}
WEIBULL = {"model": "weibull", "zeros": "pseudocount"}
GLMNET = """
suppressMessages({library(glmnet); library(survival)})
d <- as.matrix(read.csv(commandArgs(TRUE)[1], header = FALSE))
once <- function(seed) {
  set.seed(seed)
  system.time(cv.glmnet(d[, -(1:2)], Surv(d[, 1], d[, 2]), family = "cox", nfolds = 5))[1]
}
cat(median(suppressWarnings(sapply(seq_len(as.integer(commandArgs(TRUE)[2])), once))))
"""


def seconds(adata, repeats, **options):
    return warm_seconds(lambda: om.tl.survbal(adata, "time", "event", n_jobs=1, **options), repeats)


def glmnet_seconds(adata, repeats):
    """One five-fold cv.glmnet with its defaults, on the centred log-ratios."""
    logs = np.log(adata.X + 0.5)
    columns = [adata.obs[["time", "event"]], logs - logs.mean(axis=1, keepdims=True)]
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "table.csv"), Path(folder, "fit.R")
        np.savetxt(table, np.column_stack(columns), delimiter=",")
        script.write_text(GLMNET)
        return float(subprocess.check_output(["Rscript", script, table, str(repeats)]))


def read_gvhd():
    folder = SHARED / "data" / "gvhd_survbal"
    counts, obs = (pd.read_csv(folder / f"{x}.csv.gz", index_col=0) for x in ("counts", "samples"))
    return ad.AnnData(counts, obs=obs)


def against_r():
    gvhd, r = read_gvhd(), r_seconds()
    for name, adata, options, baseline, target in [
        ("GvHD, Cox", gvhd, {}, "survbal_gvhd_cox", 2000),
        ("GvHD, Weibull", gvhd, WEIBULL, "survbal_gvhd_weibull", 500),
        ("200 x 100, Cox", om.sim.survival(200, 100), {}, "survbal_200x100_cox", None),
    ]:
        ours = seconds(adata, 20, **ALONE, **options)
        show_ratio(f"{name}: the search, against SurvBal", ours, r[baseline], target)


def against_glmnet():
    large = om.sim.survival(1000, 500)
    for name, adata, repeats in [("GvHD", read_gvhd(), 5), ("1,000 x 500", large, 1)]:
        ours, theirs = seconds(adata, repeats), glmnet_seconds(adata, repeats)
        show_ratio(f"{name}: everything, against cv.glmnet", ours, theirs, 2)
    print(f"Peak memory {peak_mib():,.0f} MiB")


if __name__ == "__main__":
    warnings.simplefilter("ignore", om.AnalysisWarning)
    against_r()
    against_glmnet()
