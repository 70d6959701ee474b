"""`cohort=` on five colorectal cancer studies: the known species, and labels shuffled by study.

Usage: python tests/benchmarks/pooling_calibration.py DATA_FOLDER [RUNS]
The folder holds crc_species.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import omistat as om

FOLDER, RUNS = Path(sys.argv[1]) / "crc_species", int(sys.argv[2]) if len(sys.argv) > 2 else 100
KNOWN = [
    "Fusobacterium_nucleatum",
    "Parvimonas_micra",
    "Peptostreptococcus_stomatis",
    "Gemella_morbillorum",
]

warnings.simplefilter("ignore", om.AnalysisWarning)
adata = om.io.read(FOLDER / "counts.csv.gz", metadata=FOLDER / "samples.csv.gz")
table = adata.om.caft("crc", cohort="study", n_jobs=1).om.caft_df()
table["rank"] = table.pvalue.rank()
print(adata.om.findings()[0])
print(
    table.loc[KNOWN, ["rank", "log2fc", "lower", "upper", "qvalue", "i2", "n_cohorts"]].to_string()
)

rng, rates = np.random.default_rng(0), []
for _ in range(RUNS):
    adata.obs["shuffled"] = adata.obs.groupby("study", observed=True).crc.transform(rng.permutation)
    null = adata.om.caft("shuffled", cohort="study", n_jobs=1).om.caft_df().dropna(subset="pvalue")
    rates.append([*(null[["pvalue", "pvalue_mean"]] <= 0.05).mean(), null.significant.any()])
names = "pvalue ≤ 0.05", "pvalue_mean ≤ 0.05", "runs with a discovery"
for name, rate in zip(names, np.transpose(rates), strict=True):
    print(f"Shuffled labels, {name}: {rate.mean():.3f} ± {rate.std() / np.sqrt(RUNS):.3f}")
