"""The communities of the topic benchmarks, and the error of an estimate.

Bacteria come from Debian's ragout-examples, and ART from art-nextgen-simulation-tools.
"""

import functools
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import omistat as om
from omistat_methods.kmer_topics.counting.genome_files import read_genomes
from omistat_methods.kmer_topics.counting.words import window_words

BACTERIA = Path("/usr/share/doc/ragout/examples")
NINE = ("ELS37", "G27", "Gambia94_24", "Puno120", "SJM180", "MG1655-K12", "N315", "RF122", "O395")
SLICE = 100_000
ADAPTER = np.frombuffer(
    b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATCACGATCTCGTATGCCGTCTTCTGCTTG", np.uint8
)


@dataclass(frozen=True)
class Study:
    """Reads, each fragment's genome, the true read shares, and each genome's sequences."""

    reads: dict
    origins: dict
    shares: np.ndarray
    genomes: dict


@functools.cache
def species():
    """Each species' strains, as lists of contigs."""
    folders = sorted(BACTERIA.glob("*/references"))
    return [read_genomes(sorted(folder.glob("*.fasta.gz"))) for folder in folders]


def bacteria():
    return {name: contigs for strains in species() for name, contigs in strains.items()}


def slices(n_genomes, rng):
    """Different stretches of one strain of each species, which stand for unrelated genomes."""
    texts = ["".join(next(iter(strains.values()))) for strains in species()]
    pieces = [t[at : at + SLICE] for t in texts for at in range(0, len(t) - SLICE, SLICE)]
    return {f"slice{i}": pieces[i] for i in rng.choice(len(pieces), n_genomes, replace=False)}


def log_normal(n_samples, n_genomes, rng):
    return np.exp(rng.normal(size=n_genomes) + 1.5 * rng.normal(size=(n_samples, n_genomes)))


@dataclass(frozen=True)
class Ideal:
    """Related genomes, the same in every sample and evenly covered."""

    n_genomes: int = 12
    n_samples: int = 48
    n_reads: int = 5000
    length: int = 25_000
    alpha: float = 0.3
    height: float = 0.1
    spread: float = 1
    real: bool = False

    def study(self, seed):
        rng = np.random.default_rng(seed)
        if self.real:
            genomes = {name: bacteria()[name][0][: self.length] for name in NINE}
        else:
            genomes = om.sim.genomes(self.n_genomes, self.length, height=self.height, rng=rng)
        cells = rng.dirichlet([self.alpha] * self.n_genomes, self.n_samples)
        cells *= np.geomspace(1, self.spread, self.n_genomes)
        community = om.sim.community(genomes, cell_share=cells)
        reads = om.sim.reads(community, self.n_reads, rng=rng, n_jobs=1)
        return Study(reads, reads.origins, reads.truth.X, genomes)


@dataclass(frozen=True)
class Realistic:
    """Real sequence at log-normal abundances, with what `sim` knows of real samples."""

    n_genomes: int = 10
    n_samples: int = 24
    n_pairs: int = 20_000
    strains: float = 1
    """Times the usual divergence, of 0.1% to 2% and islands in 5%."""
    gc_bias: float = 0.3
    the_rest: bool = True
    """Replication gradients, duplicates, host reads, and in arrays adapters and poly-G tails."""
    whole: bool = False
    related: bool = False

    def study(self, seed, folder=None):
        rng = np.random.default_rng(seed)
        if self.whole:  # two strains of H. pylori are about as far apart as two species
            genomes = {name: bacteria()[name] for name in ("G27", "Gambia94_24", "N315", "O395")}
        elif self.related:
            genomes = om.sim.genomes(self.n_genomes, 50_000, rng=rng)
        else:
            genomes = slices(self.n_genomes, rng)
        community = om.sim.community(
            genomes,
            cell_share=log_normal(self.n_samples, len(genomes), rng),
            identity=1 - self.strains * np.geomspace(0.001, 0.02, len(genomes)),
            islands=0.05 * self.strains,
            peak_to_trough=2.5 if self.the_rest else 1,
            rng=rng,
        )
        noise = dict.fromkeys(["duplicate_rate", "host_share"], 0.1 * self.the_rest)
        options = {"paired": True, "folder": folder, "compress": False, "rng": rng, "n_jobs": 1}
        reads = om.sim.reads(community, self.n_pairs, gc_bias=self.gc_bias, **noise, **options)
        if self.the_rest and folder is None:
            for first, second in reads.values():
                short = rng.random(self.n_pairs) < 0.03
                first[short, -len(ADAPTER) :] = second[short, -len(ADAPTER) :] = ADAPTER
                second[rng.random(self.n_pairs) < 0.01, -50:] = ord("G")
        return Study(reads, reads.origins, reads.truth.X, genomes)


@dataclass(frozen=True)
class Art:
    """ART's HiSeq 2500 reads. Each sample has one real strain of each genome, drawn at random."""

    n_genomes: int = 25
    n_samples: int = 20
    n_pairs: int = 50_000
    whole: bool = False

    def study(self, seed):
        rng = np.random.default_rng(seed)
        if self.whole:
            genomes = [["".join(contigs) for contigs in group.values()] for group in species()]
        else:
            genomes = _slices_by_strain(self.n_genomes, rng)
        shares = log_normal(self.n_samples, len(genomes), rng)
        shares /= shares.sum(axis=1, keepdims=True)
        drawn = rng.multinomial(self.n_pairs, shares)
        pieces = {}
        for genome, strains in enumerate(genomes):
            carried = rng.integers(len(strains), size=self.n_samples)
            for strain in np.unique(carried):
                samples = np.flatnonzero(carried == strain)
                sizes = drawn[samples, genome]
                pairs = _art_pairs(strains[strain], sizes.sum(), rng)
                parts = np.split(pairs, np.cumsum(sizes)[:-1], axis=1)
                pieces |= {(s, genome): part for s, part in zip(samples, parts, strict=True)}
        reads, origins = {}, {}
        for sample, sizes in enumerate(drawn):
            order = rng.permutation(self.n_pairs)
            pairs = np.hstack([pieces.pop((sample, genome)) for genome in range(len(genomes))])
            reads[f"s{sample}"] = tuple(pairs[:, order])
            origins[f"s{sample}"] = np.repeat(np.arange(len(genomes)), sizes)[order]
        return Study(reads, origins, shares, {f"g{i}": g for i, g in enumerate(genomes)})


def _slices_by_strain(n_genomes, rng):
    """For each slice, the stretch of every strain that shares the most words with it."""
    groups = [["".join(c) for c in group.values()] for group in species() if len(group) > 2]
    words = [[window_words(text, 21, True)[::50] for text in group] for group in groups]
    places = [(g, at) for g, group in enumerate(groups) for at in range(len(group[0]) // SLICE)][
        ::2
    ]
    genomes = []
    for g, at in rng.permutation(places)[:n_genomes]:
        own = window_words(groups[g][0][at * SLICE : (at + 1) * SLICE], 21, True)
        genomes.append([])
        for text, sampled in zip(groups[g], words[g], strict=True):
            shared = np.cumsum(np.isin(sampled, own))
            start = 50 * np.argmax(shared[SLICE // 50 :] - shared[: -SLICE // 50])
            genomes[-1].append(text[start : start + SLICE])
    return genomes


def _art_pairs(sequence, n_pairs, rng):
    """Mates × pairs × bases."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "genome.fa").write_text(f">genome\n{sequence}\n")
        command = "art_illumina -ss HS25 -i genome.fa -p -l 150 -m 400 -s 40 -na -nf 0 -o mate"
        options = ["-c", str(n_pairs + 10), "-rs", str(rng.integers(2**31))]
        subprocess.run(command.split() + options, cwd=folder, check=True, capture_output=True)
        mates = [Path(folder, f"mate{n}.fq").read_bytes().split()[1::4][:n_pairs] for n in (1, 2)]
    return np.frombuffer(b"".join(mates[0] + mates[1]), np.uint8).reshape(2, n_pairs, 150)


_PLAIN = Realistic(strains=0, gc_bias=0, the_rest=False)
CASES = {
    "base": Ideal(),
    "50_genomes": Ideal(50, 100, 10_000, 15_000, alpha=0.2),
    "16_samples": Ideal(12, 16, 15_000),
    "alpha_5": Ideal(alpha=5),
    "1000_reads": Ideal(n_reads=1000),
    "close_strains": Ideal(height=0.01),
    "uneven": Ideal(n_reads=60_000, spread=100),
    "bacteria_50kb": Ideal(9, 40, 7500, 50_000, real=True),
    "slight_gc": replace(_PLAIN, gc_bias=0.1),
    "gc": replace(_PLAIN, gc_bias=0.3),
    "own_strains": replace(_PLAIN, strains=1),
    "slight_strains": replace(_PLAIN, strains=0.05),
    "related_gc": replace(_PLAIN, n_pairs=10_000, gc_bias=0.3, the_rest=True, related=True),
    "everything": Realistic(),
    "30_in_16": Realistic(30, 16, 50_000),
    "30_related": Realistic(30, 16, 25_000, related=True),
    "10_related": Realistic(10, 24, 10_000, related=True),
    "100_in_24": Realistic(100, 24, 50_000),
    "6_samples": Realistic(10, 6, 50_000),
    "art": Art(),
    "art_whole": Art(4, 12, 100_000, whole=True),
}


def l1(estimate, truth):
    """Mean L1 distance after matching; a missing or surplus topic is matched to zeros."""
    width = max(estimate.shape[1], truth.shape[1])
    estimate, truth = (np.pad(x, ((0, 0), (0, width - x.shape[1]))) for x in (estimate, truth))
    costs = np.abs(estimate[:, :, None] - truth[:, None]).mean(axis=0)
    return costs[linear_sum_assignment(costs)].sum()
