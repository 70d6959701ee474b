"""CPU time and peak memory from FASTQ files of whole bacteria, at one and ten times the reads.

    python tests/benchmarks/topics_scale.py [pairs a sample ...]

The larger case needs 6 GB of temporary files.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

from measure import peak_mib
from topics_cases import Realistic, l1

import omistat as om


def timed(label, function, *args, **options):
    peak_mib(reset=True)
    start = time.process_time()
    result = function(*args, **options)
    print(f"  {label:9} {time.process_time() - start:6.1f} s {peak_mib():6,.0f} MiB", flush=True)
    return result


warnings.simplefilter("ignore", om.AnalysisWarning)
for n_pairs in map(int, sys.argv[1:] or (60_000, 600_000)):
    with tempfile.TemporaryDirectory() as folder:
        study = Realistic(n_samples=12, n_pairs=n_pairs, whole=True).study(100, folder)
        print(f"12 samples of {n_pairs:,} pairs")
        adata = timed("counting", om.io.count_kmers, study.reads, n_jobs=1)
        timed("topics", om.tl.topics, adata, n_jobs=1)
        bins = timed("binning", om.io.bin_reads, adata, study.reads, Path(folder, "bins"))
    run, n_true = adata.uns["topics"], study.reads.truth.layers["n_reads"].sum()
    print(
        f"  scaled {run['scaled']}, {run['n_topics']} of {len(study.genomes)} genomes, L1 "
        f"{l1(adata.obsm['topics'], study.shares):.3f}, binned {bins.to_numpy().sum() / n_true:.1%}"
        " as many pairs as the genomes gave"
    )
    del study, adata
