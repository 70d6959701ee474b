"""CAFT against the R original and scikit-bio's ANCOM-BC: python tests/benchmarks/caft_speed.py"""

import resource
import sys
import time
from functools import partial
from pathlib import Path

from measure import r_seconds, show_ratio, warm_seconds
from skbio.stats.composition import ancombc

import omistat as om

sys.path.append(str(Path(__file__).parents[1]))
import caft_cases as cases

ESTIMATION_SHARE = 7.0 / 11.1  # one of the original's replicates, as a share of its analysis


def published(name, **options):
    adata, case, _ = cases.load(name)
    options = {**cases.arguments(case), "mode": "published", "n_jobs": 1, **options}
    return partial(om.tl.caft, adata, **options)


def main():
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

    for name in ("urt_throat", "crc_species", "large"):
        adata, case, _ = cases.load(name)
        first, *others = case["columns"]
        ours = partial(om.tl.caft, adata, first, adjust=others, n_jobs=1)
        ours()
        tested = adata.to_df().loc[:, om.get.caft_df(adata)["pvalue"].notna().to_numpy()]
        peer = partial(ancombc, tested + 1, adata.obs[case["columns"]], "+".join(case["columns"]))
        show_ratio(f"{name}, default against ancombc", warm_seconds(ours), warm_seconds(peer, 2), 2)

    big = om.sim.microbiome(10_000, 2_000)
    start = time.process_time()
    om.tl.caft(big, "group", adjust=["sex", "age"], n_jobs=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"10,000 × 2,000: {time.process_time() - start:.1f} s, process peak {peak:.2f} GiB")


if __name__ == "__main__":
    main()
