"""CPU seconds of `tl.associate` and `tl.mirkat` on one thread, beside their peers.

Usage: python tests/benchmarks/multiomics_speed.py [associate] [large] [mirkat]
Needs statsmodels, and R with vegan. The statsmodels loop is timed on 3,000 pairs and scaled up.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import omistat as om

ADONIS = """
library(vegan)
counts <- as.matrix(read.csv("counts.csv", row.names = 1)); meta <- read.csv("meta.csv")
used <- system.time(
  adonis2(vegdist(counts / rowSums(counts)) ~ age + group, meta, by = NULL, permutations = 999))
cat(used[[1]] + used[[2]])
"""


def seconds(function, *args, **keywords):
    start = time.process_time()
    function(*args, **keywords)
    return time.process_time() - start


def screen(mdata, **options):
    return seconds(om.tl.associate, mdata, "taxa", "metabolites", adjust="age", n_jobs=1, **options)


def associate():
    import statsmodels.api as sm

    screen(om.sim.multiomics())  # imports
    mdata = om.sim.multiomics(300, 300, 1000, n_links=20)
    taxa, levels = np.log(mdata["taxa"].X + 0.5), np.log1p(mdata["metabolites"].X)
    designs = [np.column_stack([x, np.ones(300), mdata.obs.age]) for x in levels.T[:10]]
    loop = 100 * seconds(lambda: [sm.OLS(y, x).fit().pvalues[0] for x in designs for y in taxa.T])
    print(f"300 taxa × 1,000 features × 300 samples: statsmodels {loop:.0f} s")
    for n_links in (0, 20, 100, 300):
        own = screen(om.sim.multiomics(300, 300, 1000, n_links=n_links))
        print(f"  {n_links} linked features: {own:.2f} s, {loop / own:.0f}×")
    own = screen(mdata, scale="counts")
    print(f"  by the linear model: {own:.2f} s, {loop / own:.0f}×")


def large():
    mdata = om.sim.multiomics(300, 2000, 20_000, n_links=100)
    own = screen(mdata, min_prevalence=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    with tempfile.TemporaryDirectory() as folder:
        mdata["taxa"].write_h5ad(path := Path(folder) / "taxa.h5ad")
        stored = (path.stat().st_size - mdata["taxa"].X.nbytes) / 2**20
    n_pairs = mdata["taxa"].uns["associate"]["n_pairs"]
    print(f"{n_pairs:,} pairs: {own:.1f} s, peak memory {peak:.2f} GiB, stored {stored:.0f} MiB")


def mirkat():
    om.tl.mirkat(om.sim.microbiome(20, 10), "group")  # imports
    adata = om.sim.microbiome(500, 300)
    options = {"adjust": "age", "n_jobs": 1}
    own = seconds(om.tl.mirkat, adata, "group", kernels="bray_curtis", **options)
    both = seconds(om.tl.mirkat, adata, "group", **options)
    with tempfile.TemporaryDirectory() as folder:
        adata.to_df().to_csv(Path(folder) / "counts.csv")
        adata.obs.to_csv(Path(folder) / "meta.csv")
        peer = float(subprocess.check_output(["Rscript", "-e", ADONIS], cwd=folder))
    print(f"500 samples, 999 permutations: adonis2 {peer:.1f} s, {own:.2f} s, {peer / own:.0f}×")
    print(f"  with both default kernels: {both:.2f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["associate", "mirkat", "large"]:
        globals()[part]()
