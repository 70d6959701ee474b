"""Time om.tl.famt on one thread beside the R packages, and measure its peak memory.

python tests/benchmarks/famt_speed.py [against_peers] [against_r] [counts] [growth] [backed]
"""

import functools
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from famt_peers import peers, public_table
from measure import SHARED, r_seconds, show_ratio, warm_seconds

import omistat as om

MODES = ("robust", "published")


def seconds(adata, test="group", repeats=3, **options):
    return warm_seconds(functools.partial(om.tl.famt, adata, test, n_jobs=1, **options), repeats)


def against_r():
    folder = SHARED / "data/chicken_liver"
    chicken = ad.AnnData(pd.read_csv(folder / "expression.csv.gz", index_col=0))
    chicken.obs = pd.read_csv(folder / "covariates.csv", index_col=0).loc[chicken.obs_names]
    large = om.sim.factor_expression(200, 20_000, n_factors=5)
    theirs = r_seconds()
    print("R's times are estimates, scaled to this machine.")
    for mode, peer, targets in [("published", "famt", (50, 40)), ("robust", "sva_limma", (50, 50))]:
        ours = seconds(chicken, "Af", adjust="Mere", mode=mode), seconds(large, mode=mode)
        for case, taken, target in zip(("chicken", "20000x200"), ours, targets, strict=True):
            show_ratio(f"{mode}, {case}, against {peer}", taken, theirs[f"{peer}_{case}"], target)
    density = seconds(large, mode="published", pi0_method="density")
    print(f"published with the density estimate of pi0, 20000x200: {density:.3f} s")
    chicken.X[np.random.default_rng(0).random(chicken.shape) < 0.02] = np.nan
    imputing = warm_seconds(lambda: om.pp.impute_knn(chicken, copy=True, n_jobs=1), 1)
    print(f"impute_knn, chicken with 2% missing: {imputing:.3f} s")


def against_peers():
    """The peers run here, on the same tables: the best of three."""
    folder = SHARED / "data/chicken_liver"
    chicken = ad.AnnData(pd.read_csv(folder / "expression.csv.gz", index_col=0))
    chicken.obs = pd.read_csv(folder / "covariates.csv", index_col=0).loc[chicken.obs_names]
    airway, pickrell = public_table("airway"), public_table("pickrell")
    for name, adata, test, adjust, peer, target in [
        ("chicken liver, against limma", chicken, "Af", "Mere", "limma", 2),
        ("airway, against voom", airway, "dex", "celltype", "limma", 5),
        ("airway, against edgeR", airway, "dex", "celltype", "edgeR", None),
        ("airway, against sva + voom", airway, "dex", "celltype", "sva", 20),
        ("pickrell, against voom", pickrell, "gender", None, "limma", None),
        ("pickrell, against sva + voom", pickrell, "gender", None, "sva", 20),
    ]:
        x = adata.obs[test] if test == "Af" else pd.factorize(adata.obs[test])[0]
        blocks = pd.factorize(adata.obs[adjust])[0] if adjust else np.zeros(adata.n_obs)
        runs = peers(3 * [(adata.X, x, blocks)], [peer], counts=adata is not chicken)[peer]
        show_ratio(name, seconds(adata, test, 15, adjust=adjust), runs[:, 0].min(), target)


def counts():
    for n, subject in [(50, None), (200, None), (200, "pair"), (1000, None)]:
        adata = om.sim.factor_expression(n, 20_000, n_factors=5)
        adata.X = np.random.default_rng(0).poisson(2 ** (4 + adata.X / 2))
        adata.obs["pair"] = np.arange(n) % (n // 2)
        taken = seconds(adata, repeats=1, subject=subject)
        print(f"counts, {n:,} x 20,000{', paired' * bool(subject)}: {taken:.2f} s")


def report(name, adata):
    """One call per mode: CPU seconds, and memory allocated on top of the matrix."""
    size = adata.n_obs * adata.n_vars * adata.X.dtype.itemsize / 1e6
    for mode in MODES:
        tracemalloc.start()
        start = time.process_time()
        om.tl.famt(adata, "group", mode=mode, n_jobs=1)
        taken, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{name:32}{mode:10}{taken:7.2f} s {peak:6,.0f} MB for a matrix of {size:,.0f} MB")


def growth():
    for n, m in [(50, 20_000), (500, 20_000), (50, 200_000), (2_000, 200), (20_000, 200)]:
        report(f"{n:,} x {m:,}", om.sim.factor_expression(n, m, n_factors=5))


def backed():
    for n, m in [(400, 200_000), (40_000, 1_000)]:
        with tempfile.TemporaryDirectory() as folder:
            om.sim.factor_expression(n, m, n_factors=5).write_h5ad(path := Path(folder, "a.h5ad"))
            report(f"{n:,} x {m:,}, backed", adata := ad.read_h5ad(path, backed="r"))
            adata.file.close()
    report("500 x 850,000", om.sim.factor_expression(500, 850_000, n_factors=5))


if __name__ == "__main__":
    warnings.simplefilter("ignore", om.AnalysisWarning)
    parts = {part.__name__: part for part in (against_peers, against_r, counts, growth, backed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
