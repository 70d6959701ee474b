"""Accuracy of the genome model from FASTQ files, with default settings.

    python tests/benchmarks/topics_accuracy.py [case ...]

The bacterial cases need Debian's ragout-examples, and up to 6 GB of temporary files.
"""

import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import omistat as om
from omistat_methods.kmer_topics.counting.genome_files import read_genomes

BACTERIA = Path("/usr/share/doc/ragout/examples")
NINE = ("ELS37", "G27", "Gambia94_24", "Puno120", "SJM180", "MG1655-K12", "N315", "RF122", "O395")


@dataclass(frozen=True)
class Case:
    target: float | None
    n_genomes: int = 12
    length: int | None = 25_000
    n_samples: int = 48
    alpha: float = 0.3
    n_reads: int = 5000
    height: float = 0.1
    bacteria: bool = False
    spread: float = 1
    seed: int = 0


CASES = {
    "base": Case(1.5 * 0.035),
    "base_again": Case(1.5 * 0.039, seed=1),
    "20_genomes": Case(1.5 * 0.037, n_genomes=20, n_samples=60, alpha=0.2, n_reads=8000),
    "50_genomes": Case(1.5 * 0.051, 50, 15_000, n_samples=100, alpha=0.2, n_reads=10_000),
    "16_samples": Case(1.5 * 0.026, n_samples=16, n_reads=15_000),
    "alpha_1": Case(1.5 * 0.048, alpha=1),
    "alpha_5": Case(1.5 * 0.079, alpha=5),
    "1000_reads": Case(1.5 * 0.073, n_reads=1000),
    "strains": Case(1.5 * 0.084, height=0.01),
    "uneven": Case(None, n_reads=60_000, spread=100),
    "bacteria_50kb": Case(1.5 * 0.025, 9, 50_000, 40, n_reads=7500, bacteria=True),
    "whole_bacteria": Case(0.06, 9, None, 40, n_reads=200_000, bacteria=True),
    "all_16_bacteria": Case(None, 16, None, n_reads=400_000, bacteria=True),
}


def real_genomes(case):
    paths = sorted(BACTERIA.glob("*/references/*.fasta.gz"))
    return {
        name: contigs if case.length is None else contigs[0][: case.length]
        for name, contigs in read_genomes(paths).items()
        if name in NINE or case.n_genomes > len(NINE)
    }


def counted_community(case, **counting):
    """The k-mer table, the true read shares and the genomes."""
    rng = np.random.default_rng(case.seed)
    if case.bacteria:
        genomes = real_genomes(case)
    else:
        genomes = om.sim.genomes(case.n_genomes, case.length, height=case.height, rng=rng)
    cells = rng.dirichlet([case.alpha] * case.n_genomes, case.n_samples)
    cells *= np.geomspace(1, case.spread, case.n_genomes)
    community = om.sim.community(genomes, cell_share=cells)
    with tempfile.TemporaryDirectory() as folder:
        files = om.sim.reads(
            community, case.n_reads, folder=folder, compress=False, rng=rng, n_jobs=1
        )
        return om.io.count_kmers(files, n_jobs=1, **counting), files.truth.X, genomes


def l1(estimate, truth):
    """Mean L1 distance after matching; a missing or surplus topic is matched to zeros."""
    width = max(estimate.shape[1], truth.shape[1])
    estimate, truth = (np.pad(x, ((0, 0), (0, width - x.shape[1]))) for x in (estimate, truth))
    costs = np.abs(estimate[:, :, None] - truth[:, None]).mean(axis=0)
    return costs[linear_sum_assignment(costs)].sum()


if __name__ == "__main__":
    warnings.simplefilter("ignore", om.AnalysisWarning)
    for name in sys.argv[1:] or CASES:
        case = CASES[name]
        adata, truth, genomes = counted_community(case)
        start = time.process_time()
        om.tl.topics(adata, n_jobs=1)
        seconds, run = time.process_time() - start, adata.uns["topics"]
        error = l1(adata.obsm["topics"], truth)
        print(
            f"{name:16} K {run['n_topics']}/{len(genomes)}  L1 {error:.3f}"
            f" (target {case.target or np.nan:.3f})  worst Jaccard "
            f"{om.get.topic_matches(adata, genomes)['jaccard'].min():.2f}  scaled {run['scaled']},"
            f" {run['n_used']:,} of {adata.n_vars:,} words, {seconds:.1f} s",
            *run["warnings"],
            flush=True,
        )
