"""Accuracy of the genome model from FASTQ files, with default settings.

    python tests/benchmarks/topics_accuracy.py [case ...]

The reads are simulated here, apart from omistat's own simulators. The bacterial cases need
Debian's ragout-examples, and up to 6 GB of temporary files.
"""

import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import dnaio
import numpy as np
from scipy.optimize import linear_sum_assignment

import omistat as om

BACTERIA = Path("/usr/share/doc/ragout/examples")
NINE = ("ELS37", "G27", "Gambia94_24", "Puno120", "SJM180", "MG1655-K12", "N315", "RF122", "O395")
LETTERS = np.frombuffer(b"ACGT", np.uint8)
READ_LENGTH, ERROR_RATE = 150, 0.005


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


def related_genomes(case, rng):
    """Down a Yule tree that has no split in the last tenth of its height."""
    waits = rng.exponential(1 / np.arange(2, case.n_genomes))
    branches = case.height * np.append(0.9 * waits / waits.sum(), 0.1)
    genomes = rng.integers(4, size=(1, case.length), dtype=np.uint8)
    for branch in branches:
        genomes = np.vstack([genomes, genomes[rng.integers(len(genomes))]])
        substitute(genomes, 0.75 * (1 - np.exp(-4 * branch / 3)), rng)
    return {f"genome{i}": genome for i, genome in enumerate(genomes)}


def real_genomes(case):
    codes = np.zeros(256, np.uint8)
    codes[LETTERS] = range(4)
    genomes = {}
    for path in sorted(BACTERIA.glob("*/references/*.fasta.gz")):
        name = path.name.removesuffix(".fasta.gz")
        if name in NINE or case.n_genomes > len(NINE):
            with dnaio.open(path) as records:
                text = "".join(record.sequence for record in records).upper()
            genomes[name] = codes[np.frombuffer(text[: case.length].encode(), np.uint8)]
    return genomes


def substitute(bases, rate, rng):
    places = rng.choice(bases.size, rng.binomial(bases.size, rate), replace=False)
    bases.flat[places] = (bases.flat[places] + rng.integers(1, 4, len(places))) % 4


def write_reads(path, genomes, counts, rng):
    windows = (np.lib.stride_tricks.sliding_window_view(g, READ_LENGTH) for g in genomes)
    reads = np.vstack(
        [w[rng.integers(len(w), size=n)] for w, n in zip(windows, counts, strict=True)]
    )
    flipped = rng.random(len(reads)) < 0.5
    reads[flipped] = 3 - reads[flipped, ::-1]
    substitute(reads, ERROR_RATE, rng)
    record = b"@r\n" + b"A" * READ_LENGTH + b"\n+\n" + b"I" * READ_LENGTH + b"\n"
    records = np.tile(np.frombuffer(record, np.uint8), (len(reads), 1))
    records[:, 3 : 3 + READ_LENGTH] = reads
    path.write_bytes(records.tobytes().translate(b"ACGT" + bytes(range(4, 256))))


def counted_community(case, **counting):
    """The k-mer table, the true read shares and the genomes."""
    rng = np.random.default_rng(case.seed)
    genomes = real_genomes(case) if case.bacteria else related_genomes(case, rng)
    shares = rng.dirichlet([case.alpha] * len(genomes), case.n_samples)
    shares *= np.geomspace(1, case.spread, len(genomes))
    shares *= [len(genome) - READ_LENGTH + 1 for genome in genomes.values()]
    shares /= shares.sum(axis=1, keepdims=True)
    with tempfile.TemporaryDirectory() as folder:
        files = {f"s{i}": Path(folder, f"s{i}.fastq") for i in range(case.n_samples)}
        for path, counts in zip(files.values(), rng.multinomial(case.n_reads, shares), strict=True):
            write_reads(path, genomes.values(), counts, rng)
        adata = om.io.count_kmers(files, n_jobs=1, **counting)
    return adata, shares, {name: LETTERS[g].tobytes().decode() for name, g in genomes.items()}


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
