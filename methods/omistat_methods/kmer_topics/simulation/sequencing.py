"""Draw reads from genomes."""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from omistat_containers.arrays import Floats, Ints
from omistat_methods.kmer_topics.counting.words import Letters, as_letters
from omistat_methods.kmer_topics.simulation.evolution import substitute

_BASES_AT_ONCE = 2**22
_TILE = 200  # starts that share a coverage; about a fragment, over which GC acts
_GC_STEP = 0.1  # the change in GC content for which a bias is stated
_TO_LETTERS = bytes.maketrans(bytes(range(5)), b"ACGTN")
_TO_COMPLEMENT = bytes.maketrans(bytes(range(4)), bytes([3, 2, 1, 0]))


def unrolled(sequence: str | Letters, length: int, circular: bool) -> Letters:
    """A line whose stretches of `length` are the sequence's fragments, on a line or a circle."""
    letters = as_letters(sequence)
    return np.resize(letters, len(letters) + length - 1) if circular and len(letters) else letters


def count_starts(sequences: Sequence[Sized], length: int, circular: bool) -> Ints:
    """The number of places in each sequence where a fragment can start."""
    sizes = np.array([len(sequence) for sequence in sequences])
    return sizes if circular else np.maximum(0, sizes - length + 1)


@dataclass(frozen=True)
class SequencingProtocol:
    """How fragments are made and read."""

    read_length: int
    fragment_length: int
    paired: bool
    stranded: bool
    error_rate: float
    gc_bias: float
    duplicate_rate: float
    host_share: float


@dataclass(frozen=True)
class Library:
    """A sample's genomes as stretches, within each of which fragments start evenly."""

    bases: Letters
    offsets: Ints
    """Where each stretch begins in `bases`."""
    starts: Ints
    genome_of: Ints
    coverage: Floats | float = 1.0

    @classmethod
    def of(cls, genomes: Sequence[Sequence[Letters]], length: int, circular: bool) -> Self:
        """A stretch for each contig (bases 0 to 4), for fragments of this length."""
        contigs = [contig for genome in genomes for contig in genome]
        lines = [unrolled(contig, length, circular) for contig in contigs]
        offsets = np.cumsum([0, *map(len, lines[:-1])])
        starts = count_starts(contigs, length, circular)
        genome_of = np.repeat(np.arange(len(genomes)), [len(genome) for genome in genomes])
        return cls(np.concatenate(lines), offsets, starts, genome_of)

    def biased(self, peak_to_trough: Floats, gc_slope: float, length: int) -> Self:
        """With coverage that follows GC content, and falls from a genome's ends to its middle."""
        n_tiles = -(-self.starts // _TILE)
        contig = np.repeat(np.arange(len(n_tiles)), n_tiles)
        inside = _TILE * (np.arange(len(contig)) - (np.cumsum(n_tiles) - n_tiles)[contig])
        offsets, genome_of = self.offsets[contig] + inside, self.genome_of[contig]
        starts = np.minimum(_TILE, self.starts[contig] - inside)
        sizes = np.bincount(genome_of, starts)
        place = (np.cumsum(starts) - starts / 2 - (np.cumsum(sizes) - sizes)[genome_of]) / sizes[
            genome_of
        ]
        strong = np.append(0, np.cumsum((self.bases == 1) | (self.bases == 2)))
        covered = starts + length - 1
        gc = (strong[offsets + covered] - strong[offsets]) / covered
        replication = peak_to_trough[genome_of] ** np.abs(2 * place - 1)
        coverage = replication * np.exp(gc_slope * (gc - 0.5) / _GC_STEP)
        return replace(self, offsets=offsets, starts=starts, genome_of=genome_of, coverage=coverage)

    def draw(
        self,
        read_share: Floats,
        n_reads: int,
        protocol: SequencingProtocol,
        rng: np.random.Generator,
    ) -> Iterator[tuple[Ints, list[Letters]]]:
        """Blocks of reads in random order: their genomes (-1: host), and each mate's letters."""
        weights = self.starts * self.coverage
        within = weights / np.bincount(self.genome_of, weights)[self.genome_of]
        fragments = sliding_window_view(self.bases, protocol.fragment_length)
        step = max(1, _BASES_AT_ONCE // protocol.fragment_length)
        for first in range(0, max(1, n_reads), step):
            size = min(step, n_reads - first)
            stretches = rng.choice(len(within), size, p=read_share[self.genome_of] * within)
            drawn = fragments[self.offsets[stretches] + rng.integers(self.starts[stretches])]
            yield _sequenced(drawn, self.genome_of[stretches], protocol, rng)


def _sequenced(
    fragments: Letters, origins: Ints, protocol: SequencingProtocol, rng: np.random.Generator
) -> tuple[Ints, list[Letters]]:
    size, length = len(fragments), protocol.read_length
    if not protocol.stranded:
        flipped = rng.random(size) < 0.5
        fragments[flipped] = _translated(fragments[flipped, ::-1], _TO_COMPLEMENT)
    if protocol.host_share:
        host = rng.random(size) < protocol.host_share
        fragments[host] = rng.integers(4, size=(host.sum(), fragments.shape[1]), dtype=np.uint8)
        origins[host] = -1
    if protocol.duplicate_rate:
        n_copies = min(size - 1, rng.binomial(size, protocol.duplicate_rate))
        copies, originals = np.split(rng.permutation(size), [n_copies])
        copied = rng.choice(originals, n_copies)
        fragments[copies], origins[copies] = fragments[copied], origins[copied]
    mates = [fragments[:, :length].copy()]
    if protocol.paired:
        mates.append(_translated(fragments[:, ::-1][:, :length], _TO_COMPLEMENT))
    for reads in mates:
        substitute(reads.reshape(-1), protocol.error_rate, rng)
    return origins, [_translated(reads, _TO_LETTERS) for reads in mates]


def fastq_text(reads: Letters, prefix: str, first: int, suffix: str, error_rate: float) -> bytes:
    """FASTQ records, numbered from `first`, whose qualities state the error rate."""
    length = reads.shape[1]
    quality = chr(33 + round(-10 * np.log10(max(error_rate, 1e-4)))) * length
    text = reads.tobytes().decode()
    return "".join(
        f"@{prefix}{first + i}{suffix}\n{text[i * length : (i + 1) * length]}\n+\n{quality}\n"
        for i in range(len(reads))
    ).encode()


def _translated(bases: Letters, table: bytes) -> Letters:
    return np.frombuffer(bytearray(bases.tobytes()).translate(table), np.uint8).reshape(bases.shape)
