"""Time ASCEND on one thread against the R original, and at genome scale.

python tests/benchmarks/ascend_speed.py
"""

import resource
import time
import warnings

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
from measure import SHARED, r_seconds, show_ratio, warm_seconds
from threadpoolctl import threadpool_limits

import omistat as om
from omistat_containers.matrix import Matrix
from omistat_methods.ascend.columns import Transform, centre
from omistat_methods.ascend.options import Options
from omistat_methods.ascend.prescreen import screen
from omistat_methods.common.tasks import Runner


def yeast():
    folder = SHARED / "data" / "yeast_brem2005"
    genes = (folder / "genes24.txt").read_text().split()
    tiers = {
        "background": pd.read_csv(folder / "genotypes.csv.gz"),
        "foreground": pd.read_csv(folder / "expression.csv.gz", usecols=genes)[genes],
    }
    return md.MuData({name: ad.AnnData(table.rename(index=str)) for name, table in tiers.items()})


def ascend(mdata, **options):
    om.tl.ascend(mdata, "background", "foreground", n_jobs=1, **options)


def seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def against_r():
    workloads = {
        "small": om.sim.two_tier(1000, 20, 8, r2=0.7, sparsity=0.7, p_cross=0.1, effect=1.5),
        "medium": om.sim.two_tier(2000, 100, 30, r2=0.7, effect=0.9),
        "large": om.sim.two_tier(2000, 1000, 60, r2=0.7, sparsity=0.99, p_cross=0.003, effect=0.9),
        "yeast": yeast(),
    }
    theirs = r_seconds()
    print("Against R times scaled to this machine (estimates):")
    for name, mdata in workloads.items():
        for mode in ("published", "robust"):
            ours = warm_seconds(lambda: ascend(mdata, mode=mode))  # noqa: B023
            label = f"{name}, {mode}, {om.get.ascend_statistics(mdata)['n_tests']:,} tests"
            show_ratio(label, ours, theirs[f"ascend_{name}"], None if name == "small" else 300)


def genome_scale():
    mdata = om.sim.two_tier(2000, 500_000, 200, genotypes=True, sparsity=0.99, p_cross=6e-6)
    snps, genes = mdata["background"].X, mdata["foreground"].X
    whole = seconds(lambda: ascend(mdata))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    f1 = om.get.evaluate_ancestral(mdata, mdata)["strict_f1"]
    print(f"2,000 x 500,000 x 200: {whole:.1f} s, peak {peak:.2f} GB with data, strict F1 {f1:.2f}")
    options = Options(0.05, 0.05, True, False, 1, 0.3, 10, guard_confounding=True, robust=True)
    centred = centre(Matrix.whole(genes), Transform())
    ours = seconds(lambda: screen(Matrix.whole(snps), centred, Transform(), options, Runner(1)))
    for dtype in (np.float64, np.float32):
        block, right = snps[:, :5000].astype(dtype), genes.astype(dtype)
        bare = 100 * warm_seconds(lambda: block.T @ right)  # noqa: B023
        print(
            f"prescreen {ours:.2f} s: {ours / bare:.2f}x the {block.dtype} product's {bare:.2f} s"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        against_r()
        genome_scale()
