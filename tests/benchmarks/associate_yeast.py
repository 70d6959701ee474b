"""`tl.associate` on real signals: every marker against every gene of a yeast cross.

Usage: python tests/benchmarks/associate_yeast.py DATA_FOLDER
The folder holds yeast_brem2005. A gene's strongest marker should often lie beside the gene.
"""

import sys
import time
from pathlib import Path

import pandas as pd

import omistat as om

FOLDER, NEARBY = Path(sys.argv[1]) / "yeast_brem2005", 20_000

names = "genotypes", "expression"
mdata = om.io.combine({n: om.io.read(FOLDER / f"{n}.csv.gz", row_ids=False) for n in names})
start = time.process_time()
om.tl.associate(mdata, *names, n_jobs=1)
print(f"{time.process_time() - start:.1f} s", *om.get.findings(mdata), sep="\n")

markers, genes = (
    pd.read_csv(FOLDER / f"{n}_positions.csv.gz", index_col=0) for n in ("marker", "gene")
)
best = om.get.associate_df(mdata).query("significant").drop_duplicates("partner")
best = best.join(markers, on="feature").join(genes, on="partner", rsuffix="_gene")
near = (best.chromosome == best.chromosome_gene) & ((best.position - best.start).abs() < NEARBY)
print(f"Best marker within {NEARBY:,} bases: {near.sum():,} of {len(near):,} genes")
print(f"Among the strongest 100: {near[:100].sum()}")
