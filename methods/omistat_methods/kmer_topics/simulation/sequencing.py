"""Draw reads from genomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from omistat_containers.arrays import Floats, Ints
from omistat_methods.kmer_topics.counting.words import BASE_CODES, Letters, as_letters
from omistat_methods.kmer_topics.simulation.evolution import substitute

_BASES_AT_ONCE = 2**22
_TO_LETTERS = bytes.maketrans(bytes(range(5)), b"ACGTN")
_TO_COMPLEMENT = bytes.maketrans(bytes(range(4)), bytes([3, 2, 1, 0]))


def unrolled(sequence: str, length: int, circular: bool) -> Letters:
    """A line whose stretches of `length` are the sequence's fragments, on a line or a circle."""
    letters = as_letters(sequence)
    return np.resize(letters, len(letters) + length - 1) if circular and sequence else letters


def count_starts(sequences: Sequence[str], length: int, circular: bool) -> Ints:
    """The number of places in each sequence where a fragment can start."""
    sizes = np.array([len(sequence) for sequence in sequences])
    return sizes if circular else np.maximum(0, sizes - length + 1)


@dataclass(frozen=True)
class Library:
    """Genomes, ready to be sequenced."""

    bases: Letters
    offsets: Ints
    """Where each contig begins in `bases`."""
    starts: Ints
    genome_of: Ints
    read_length: int
    fragment_length: int
    paired: bool
    stranded: bool
    error_rate: float

    def draw(
        self, read_share: Floats, n_reads: int, rng: np.random.Generator
    ) -> Iterator[tuple[Ints, list[Letters]]]:
        """Blocks of reads in random order: their genomes, and reads × bases for each mate."""
        within = self.starts / np.bincount(self.genome_of, self.starts)[self.genome_of]
        fragments = sliding_window_view(self.bases, self.fragment_length)
        step = max(1, _BASES_AT_ONCE // self.fragment_length)
        for first in range(0, max(1, n_reads), step):
            size = min(step, n_reads - first)
            contigs = rng.choice(len(within), size, p=read_share[self.genome_of] * within)
            drawn = fragments[self.offsets[contigs] + rng.integers(self.starts[contigs])]
            if not self.stranded:
                flipped = rng.random(size) < 0.5
                drawn[flipped] = _translated(drawn[flipped, ::-1], _TO_COMPLEMENT)
            mates = [drawn[:, : self.read_length].copy()]
            if self.paired:
                mates.append(_translated(drawn[:, ::-1][:, : self.read_length], _TO_COMPLEMENT))
            for reads in mates:
                substitute(reads.reshape(-1), self.error_rate, rng)
            yield self.genome_of[contigs], [_translated(reads, _TO_LETTERS) for reads in mates]


def joined_contigs(
    genomes: Sequence[Sequence[str]], length: int, circular: bool
) -> tuple[Letters, Ints, Ints, Ints]:
    """The first four fields of a Library, for fragments of this length."""
    contigs = [contig for genome in genomes for contig in genome]
    lines = [BASE_CODES[unrolled(contig, length, circular)] for contig in contigs]
    offsets = np.cumsum([0, *map(len, lines[:-1])])
    genome_of = np.repeat(np.arange(len(genomes)), [len(genome) for genome in genomes])
    return np.concatenate(lines), offsets, count_starts(contigs, length, circular), genome_of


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
