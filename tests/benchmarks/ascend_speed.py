"""Time ASCEND on one thread against the R original, on a transcriptome, and at genome scale.

python tests/benchmarks/ascend_speed.py [against_r] [transcriptome] [genome_scale]
"""

import gc
import sys
import time
import warnings

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
from ascend_public_data import YEAST, fit
from measure import peak_mib, r_seconds, show_ratio, warm_seconds
from threadpoolctl import threadpool_limits

import omistat as om


def yeast():
    genes = (YEAST / "genes24.txt").read_text().split()
    tiers = {
        "background": pd.read_csv(YEAST / "genotypes.csv.gz"),
        "foreground": pd.read_csv(YEAST / "expression.csv.gz", usecols=genes)[genes],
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
            target = 300 if name != "small" and mode == "published" else None
            show_ratio(f"{name}, {mode}", ours, theirs[f"ascend_{name}"], target)


def transcriptome():
    markers, genes = (
        pd.read_csv(YEAST / f"{name}.csv.gz").rename(index=str)
        for name in ("genotypes", "expression")
    )
    order = np.random.default_rng(0).permutation(genes.shape[1])
    fit(markers, genes.iloc[:, :20])
    for size in (1045, 1891, 3000, 6000):
        gc.collect()
        peak_mib(reset=True)
        taken = seconds(lambda: fit(markers, genes.iloc[:, order[:size]]))  # noqa: B023
        per_pair = 2e6 * taken / size / (size - 1)
        print(f"{size:,} genes: {taken:.1f} s, {per_pair:.1f} µs a pair, {peak_mib():,.0f} MiB")


def genome_scale():
    gc.collect()
    mdata = om.sim.two_tier(2000, 500_000, 200, genotypes=True, sparsity=0.99, p_cross=6e-6)
    ascend(om.sim.two_tier())
    peak_mib(reset=True)
    whole = seconds(lambda: ascend(mdata))
    peak = peak_mib()
    f1 = om.get.evaluate_ancestral(mdata, mdata)["strict_f1"]
    print(
        f"2,000 x 500,000 x 200: {whole:.1f} s, peak {peak:,.0f} MiB with data, strict F1 {f1:.2f}"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for study in (against_r, transcriptome, genome_scale):
            if study.__name__ in sys.argv[1:] or not sys.argv[1:]:
                study()
