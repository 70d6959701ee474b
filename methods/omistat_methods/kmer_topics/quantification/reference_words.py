"""The words of reference genomes in classes, and the reads' words that fall into each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_containers.errors import check_size
from omistat_methods.common.kernels import kernel
from omistat_methods.kmer_topics.counting.sequence_files import Source
from omistat_methods.kmer_topics.counting.tally import Recipe, Watch, batch_words
from omistat_methods.kmer_topics.counting.words import (
    NO_WORD,
    Codes,
    distinct_words,
    kept_by_hash,
    reverse_complement,
    sequence_words,
    word_hashes,
)

_PROBES_PER_SITE = 1000
_MOST_PROBE_SOURCES = 50_000


@dataclass(frozen=True)
class WordClasses:
    """Words with the same number of copies in every genome form a class.

    The last class holds *probes*: words in no genome that one error makes of a genome's word.
    How often they are read measures the error rate.
    """

    codes: Codes
    labels: Ints
    copies: Floats
    """Genomes × classes: the words of the class in the genome."""
    bounds: Ints
    """Words are ordered by a bucket of their hash; where each bucket starts."""

    @classmethod
    def of(cls, genomes: Sequence[Sequence[str]], recipe: Recipe) -> Self:
        """Classify the genomes' kept words."""
        k, scaled = recipe.k, recipe.scaled
        tallies = [sequence_words("N".join(contigs), k, True, scaled) for contigs in genomes]
        codes = distinct_words(np.concatenate([words for words, _ in tallies]))
        places = [np.searchsorted(codes, words) for words, _ in tallies]
        signature = np.zeros(len(codes), np.uint64)  # a 64-bit hash of the copy numbers
        for genome, (place, (_, counts)) in enumerate(zip(places, tallies, strict=True)):
            signature[place] += word_hashes(counts.astype(np.uint64) + np.uint64(genome << 32))
        distinct, labels = np.unique(signature, return_inverse=True)
        n_classes = len(distinct) + 1
        check_size(
            "The model", 80 * len(genomes) * n_classes, "Use fewer genomes, or raise scaled."
        )
        copies = [
            np.bincount(labels[place], counts, n_classes)
            for place, (_, counts) in zip(places, tallies, strict=True)
        ]
        probes = _probes(codes, k, scaled)
        codes = np.append(codes, probes)
        labels = np.append(labels, np.full(len(probes), n_classes - 1))
        n_buckets = 2 ** (2 * len(codes)).bit_length()
        buckets = _bucket.py_func(codes, np.uint64(n_buckets - 1)).astype(int)  # type: ignore[attr-defined]
        order = np.argsort(buckets)
        bounds = np.append(0, np.cumsum(np.bincount(buckets, minlength=n_buckets)))
        return cls(codes[order], labels[order], np.array(copies, float), bounds)


def _probes(codes: Codes, k: int, scaled: int) -> Codes:
    wanted = min(_PROBES_PER_SITE * scaled, _MOST_PROBE_SOURCES)
    changes = np.outer(4 ** np.arange(k), [1, 2, 3]).ravel().astype(np.uint64)
    changed = (codes[:: 1 + len(codes) // wanted, None] ^ changes).ravel()
    changed = np.minimum(changed, reverse_complement(changed, k))
    changed = distinct_words(changed[kept_by_hash(changed, scaled)])
    return changed[np.append(codes, NO_WORD)[np.searchsorted(codes, changed)] != changed]


@dataclass(frozen=True)
class Matches:
    """What one file, or one pair of files, holds."""

    counts: Ints
    """By class."""
    n_kept: int
    n_reads: list[int]
    n_bases: int
    squares: float
    """The sum over fragments of their matched words, squared."""


def match_reads(
    task: tuple[Sequence[Source], bool], classes: WordClasses, recipe: Recipe, watch: Watch
) -> Matches:
    """Count by class. The task is one file, which may be interleaved, or two of mates."""
    sources, interleaved = task
    counts = np.zeros(classes.copies.shape[1], np.int64)
    n_reads, sizes = [0] * len(sources), np.zeros(2, np.int64)

    def matched_by_read(mate: int) -> Iterator[Ints]:
        for batch in watch.batches(sources[mate]):
            words = np.empty(len(batch.letters) + 1, np.uint64)
            bounds = batch_words(batch, recipe, recipe.scaled, words)
            matched = np.zeros(batch.n_records, np.int64)
            _classify(words, bounds, classes.codes, classes.labels, classes.bounds, counts, matched)
            n_reads[mate] += batch.n_records
            sizes[:] += bounds[-1], batch.n_bases
            yield matched

    streams = [matched_by_read(mate) for mate in range(len(sources))]
    fragments = _join_neighbours(streams[0]) if interleaved else _join_streams(streams)
    squares = sum(float(np.square(matched, dtype=float).sum()) for matched in fragments)
    return Matches(counts, int(sizes[0]), n_reads, int(sizes[1]), squares)


def _join_neighbours(stream: Iterator[Ints]) -> Iterator[Ints]:
    waiting = np.empty(0, np.int64)
    for values in stream:
        waiting = np.append(waiting, values)
        pairs, waiting = np.split(waiting, [len(waiting) // 2 * 2])
        yield pairs[::2] + pairs[1::2]
    yield waiting


def _join_streams(streams: list[Iterator[Ints]]) -> Iterator[Ints]:
    waiting = np.empty(0, np.int64)
    for values in streams[0]:
        for other in streams[1:]:
            while len(waiting) < len(values) and (more := next(other, None)) is not None:
                waiting = np.append(waiting, more)
            mates, waiting = np.split(waiting, [len(values)])
            values[: len(mates)] += mates
        yield values
    yield waiting
    for other in streams[1:]:
        yield from other


@kernel
def _bucket(code: np.uint64, mask: np.uint64) -> np.uint64:
    return code * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32) & mask


@kernel
def _classify(
    words: Codes, reads: Ints, codes: Codes, labels: Ints, bounds: Ints, counts: Ints, matched: Ints
) -> None:
    mask, probe = np.uint64(len(bounds) - 2), len(counts) - 1
    for read in range(len(matched)):
        for i in range(reads[read], reads[read + 1]):
            bucket = np.int64(_bucket(words[i], mask))
            for j in range(bounds[bucket], bounds[bucket + 1]):
                if codes[j] == words[i]:
                    counts[labels[j]] += 1
                    matched[read] += labels[j] != probe
                    break
