"""CAFT against the R original and scikit-bio's ANCOM-BC.

python tests/benchmarks/caft_speed.py [against_ancombc] [large] [against_r]
"""

import sys
import time
from functools import partial
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from caft_studies import real
from measure import peak_mib, r_seconds, show_ratio, warm_seconds
from scipy import sparse
from skbio.stats.composition import ancombc

import omistat as om

sys.path.append(str(Path(__file__).parents[1]))
import caft_cases as cases

ESTIMATION_SHARE = 7.0 / 11.1  # one of the original's replicates, as a share of its analysis


def published(name, **options):
    adata, case, _ = cases.load(name)
    options = {**cases.arguments(case), "mode": "published", "n_jobs": 1, **options}
    return partial(om.tl.caft, adata, **options)


def against_r():
    r = r_seconds()
    print("Warm, one thread; the original's times are estimates scaled to this machine.")
    for name, baseline, target in [
        ("urt_throat", "caft_throat", 200),
        ("crc_species", "caft_crc", None),
        ("large", "caft_large", 100),
    ]:
        show_ratio(f"{name}, published", warm_seconds(published(name)), r[baseline], target)
    boot = warm_seconds(published("urt_throat", n_boot=1000), repeats=1)
    show_ratio("throat, 1,000 replicates against one", boot, r["caft_throat"] * ESTIMATION_SHARE, 1)
    one, two = (warm_seconds(published("large", n_jobs=n), 15, time.perf_counter) for n in (1, 2))
    show_ratio("large, two threads against one (wall)", two, one, 1.7)


def against_ancombc():
    print("Warm, one thread, intervals included. ancombc gets only the taxa that are tested.")
    for name, columns, target in [
        ("crc_species", ["crc"], 5),
        ("crc_species", ["crc", "study"], 5),
        ("urt_throat", ["smoker", "female"], 2),
        ("vagina", ["nugent_high"], 2),
        ("soil", ["warmed"], 2),
        ("hmp2", ["antibiotics", "age"], 2),
        ("hmp2", ["diagnosis"], 2),
    ]:
        values, obs = real(name)
        adata = ad.AnnData(values, obs=obs)
        ours = partial(om.tl.caft, adata, columns[0], adjust=columns[1:], n_jobs=1)
        tested = pd.DataFrame(values[:, (values > 0).mean(axis=0) > 0.05] + 1, index=obs.index)
        peer = partial(ancombc, tested, obs[columns], "+".join(columns))
        show_ratio(
            f"{name}: {', '.join(columns)}", warm_seconds(ours), warm_seconds(peer, 1), target
        )


def large():
    dense = om.sim.microbiome(10_000, 2_000, depth=50_000)
    thin = om.sim.microbiome(2_000, 2_000, depth=300)
    wide = ad.AnnData(
        sparse.hstack([sparse.csr_matrix(thin.X), sparse.csr_matrix((2_000, 200_000))]).tocsr(),
        obs=thin.obs,
    )
    for adata in (dense, thin, wide):
        peak_mib(reset=True)
        start = time.process_time()
        om.tl.caft(adata, "group", adjust=["sex", "age"], n_jobs=1)
        seconds, stored = time.process_time() - start, np.sum(adata.X > 0)
        print(f"{adata.shape}, {stored:,} non-zero: {seconds:.2f} s, peak {peak_mib():,.0f} MiB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("against_ancombc", "large", "against_r"):
        globals()[part]()
