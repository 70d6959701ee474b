"""Count the words of one file, in memory that depends on the vocabulary alone."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from omistat_containers.arrays import Array, Ints
from omistat_containers.errors import check_size
from omistat_containers.messages import Argument
from omistat_methods.common.kernels import kernel
from omistat_methods.common.progress import Progress
from omistat_methods.kmer_topics.counting.extraction import Recipe, batch_words
from omistat_methods.kmer_topics.counting.sequence_files import Batch, Source, read_batches
from omistat_methods.kmer_topics.counting.words import (
    BASE_CODES,
    Codes,
    Letters,
    kept_by_hash,
    reverse_complement,
)

LONGEST_SHORT_WORD, LONGEST_DENSE_WORD = 8, 12
SMALLEST_BUFFER = 2**20
_LARGEST_FIRST_BUFFER = 2**27  # 1 GiB, in case the first words mislead
REMEDY = ("Raise ", Argument("scaled", bare=True), ", to keep fewer k-mers.")


@dataclass(frozen=True)
class Tally:
    """Distinct words in ascending order, and their counts."""

    codes: Codes
    counts: Ints
    scaled: int

    @classmethod
    def empty(cls, scaled: int) -> Self:
        """A tally of nothing."""
        return cls(np.empty(0, np.uint64), np.empty(0, np.int64), scaled)

    def thinned(self, scaled: int) -> "Tally":
        """The words that a coarser subsampling keeps."""
        if scaled <= self.scaled:
            return self
        kept = np.flatnonzero(kept_by_hash(self.codes, scaled))
        return Tally(self.codes[kept], self.counts[kept], scaled)

    def within(self, max_words: int | None) -> "Tally":
        """Thinned to the first of 1, 2, 5, 10, 20, ... that leaves at most `max_words`.

        More reads can only add words, so a part of the data never goes further than the whole
        would: the outcome does not depend on how the data are split or ordered.
        """
        tally = self
        while max_words is not None and len(tally.codes) > max_words:
            tally = tally.thinned(next_scaled(tally.scaled))
        return tally

    def plus(self, other: "Tally") -> "Tally":
        """The sum, at the coarser subsampling of the two."""
        first, second = self.thinned(other.scaled), other.thinned(self.scaled)
        if not len(first.codes):
            return second
        size = len(first.codes) + len(second.codes)
        check_size("The distinct k-mers", 16 * size, REMEDY)
        codes, counts = np.empty(size, np.uint64), np.empty(size, np.int64)
        size = _merge(first.codes, first.counts, second.codes, second.counts, codes, counts)
        return Tally(codes[:size], counts[:size], first.scaled)


def next_scaled(scaled: int) -> int:
    """The next of 1, 2, 5, 10, 20, 50, ..."""
    return scaled * 5 // 2 if str(scaled).startswith("2") else scaled * 2


@dataclass(frozen=True)
class FileSizes:
    """The size of each of a file's rows: one row, or one a record."""

    n_reads: Ints
    n_bases: Ints
    record_names: list[str] | None = None


@dataclass(frozen=True)
class FileCounts:
    """The words of a file."""

    words: Tally
    sizes: FileSizes
    by_record: Any = None
    """Sparse records × codes."""


class Watch:
    """Lets tasks in this process show their reads, and stop soon after the call has ended."""

    def __init__(self) -> None:
        self._progress, self._lock, self._ended = Progress("Reads"), threading.Lock(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._ended = True
            self._progress.__exit__()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Unwatched, ()

    def batches(self, source: Source, overlap: int | None = None) -> Iterator[Batch]:
        """As `read_batches`."""
        for batch in read_batches(source, overlap):
            with self._lock:
                if self._ended:
                    raise InterruptedError
                self._progress.advance(batch.n_records)
            yield batch


class _Unwatched:
    batches = staticmethod(read_batches)


def count_file(source: Source, recipe: Recipe, watch: Watch) -> FileCounts:
    """A file as one row."""
    dense = _ShortCounter if recipe.k <= LONGEST_SHORT_WORD else _DenseCounter
    counter = (dense if recipe.k <= LONGEST_DENSE_WORD else _SortingCounter)(recipe)
    n_reads = n_bases = 0
    for batch in watch.batches(source, recipe.k - 1):
        counter.add(batch)
        n_reads += batch.n_records
        n_bases += batch.n_bases
    return FileCounts(counter.finish(), FileSizes(np.array([n_reads]), np.array([n_bases])))


def count_records(source: Source, recipe: Recipe, watch: Watch) -> FileCounts:
    """A file as a row for each record."""
    counter = _SortingCounter(recipe)
    names: list[str] = []
    lengths: list[int] = []
    pieces = [np.empty((3, 0), np.int64)]
    n_bytes = 0
    for batch in watch.batches(source, recipe.k - 1):
        codes, bounds = counter.add(batch)
        shape = (len(batch.starts), 4**recipe.k)
        cells = scipy.sparse.csr_array((np.ones(len(codes), int), codes.astype(int), bounds), shape)
        cells.sum_duplicates()
        continued = int(batch.repeated is not None)
        rows = np.repeat(np.arange(shape[0]) + len(names) - continued, np.diff(cells.indptr))
        pieces.append(np.array([cells.data, rows, cells.indices]))
        check_size("A row for each record", n_bytes := n_bytes + 2 * pieces[-1].nbytes, REMEDY)
        sizes = (batch.ends - batch.starts).tolist()
        if batch.repeated is not None:
            lengths[-1] += sizes[0] - batch.repeated
        names += batch.names()[continued:]
        lengths += sizes[continued:]
    counts, rows, columns = np.hstack(pieces)
    matrix = scipy.sparse.csr_array((counts, (rows, columns)), (len(names), 4**recipe.k))
    ones = np.ones(len(names), int)
    return FileCounts(counter.finish(), FileSizes(ones, np.array(lengths, int), names), matrix)


class _ShortCounter:
    """So few words are possible that it pays to join strands and subsample only at the end."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._stranded = recipe, np.zeros(4**recipe.k, np.int64)

    def add(self, batch: Batch) -> None:
        _count_stranded(batch.letters, batch.starts, batch.ends, self._recipe.k, self._stranded)

    def finish(self) -> Tally:
        recipe, counts = self._recipe, self._stranded
        codes = np.arange(len(counts), dtype=np.uint64)
        if recipe.canonical:
            other = reverse_complement(codes, recipe.k)
            counts = counts * (codes <= other) + counts[other] * (codes < other)
        tally = Tally(codes[counts > 0], counts[counts > 0], 1)
        return tally.thinned(recipe.scaled).within(recipe.max_words)


class _DenseCounter:
    """A byte for every possible word, which fits in cache, and a wide counter for its carries."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._low = np.zeros(4**recipe.k, np.uint8)
        self._carries = np.zeros(4**recipe.k, np.int64)
        self._buffer = np.empty(0, np.uint64)

    def add(self, batch: Batch) -> None:
        if len(self._buffer) < len(batch.letters):
            self._buffer = np.empty(2 * len(batch.letters), np.uint64)
        size = batch_words(batch, self._recipe, self._recipe.scaled, self._buffer)[-1]
        _increment(self._buffer[:size], self._low, self._carries)

    def finish(self) -> Tally:
        codes = np.flatnonzero(np.logical_or(self._low, self._carries))
        counts = self._carries[codes] * 256 + self._low[codes]
        tally = Tally(codes.view(np.uint64), counts, self._recipe.scaled)
        return tally.within(self._recipe.max_words)


class _SortingCounter:
    """Buffers words, then sorts and merges them. A buffer as large as the tally keeps it linear.

    Touching new memory costs more than sorting or merging. So the tally is merged in place, and
    where the first words foretell a large vocabulary, the buffer starts at that size.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._tally = Tally.empty(recipe.scaled)
        self._codes, self._counts = _reserved(0)
        self._buffer, self._repeats = _reserved(0)
        self._size = self._limit = 0
        self._may_widen = recipe.max_words is None

    def add(self, batch: Batch) -> tuple[Codes, Ints]:
        room = len(batch.letters) + 1
        if self._size + room > self._limit and self._size and self._may_widen:
            self._widen()
        if self._size + room > self._limit:
            self._limit = room + max(SMALLEST_BUFFER, 2 * len(self.finish().codes))
            if self._limit > len(self._buffer):
                self._buffer, self._repeats = _reserved(self._limit)
        free = self._buffer[self._size :]
        bounds = batch_words(batch, self._recipe, self._tally.scaled, free)
        self._size += bounds[-1]
        return free[: bounds[-1]], bounds

    def _widen(self) -> None:
        """Make room for twice the vocabulary: n words out of v have about n² / 2v repeats."""
        words, self._may_widen = self._buffer[: self._size], False
        words.sort()
        n_repeats = int(np.count_nonzero(words[1:] == words[:-1]))
        limit = min(len(words) ** 2 // (n_repeats + 1), _LARGEST_FIRST_BUFFER)
        if limit > len(self._buffer):
            self._buffer, self._repeats = np.empty(limit, np.uint64), np.empty(limit, np.int64)
            self._buffer[: len(words)], self._limit = words, limit

    def finish(self) -> Tally:
        if self._size:
            old, words = self._tally, self._buffer[: self._size]
            words.sort()
            n_new, self._size = _collapse(words, self._repeats), 0
            most = len(old.codes) + n_new
            check_size("The distinct k-mers", 16 * most, REMEDY)
            if not len(old.codes) and n_new > 2 * SMALLEST_BUFFER:  # worth giving the buffer up
                self._codes, self._counts, size = self._buffer, self._repeats, n_new
                (self._buffer, self._repeats), self._limit = _reserved(0), 0
            else:
                if most > len(self._codes):
                    self._codes, self._counts = _reserved(most)
                codes, counts = self._codes[:most], self._counts[:most]
                codes[n_new:], counts[n_new:] = old.codes, old.counts  # out of the merge's way
                new = words[:n_new], self._repeats[:n_new]
                size = _merge(codes[n_new:], counts[n_new:], *new, codes, counts)
            merged = Tally(self._codes[:size], self._counts[:size], old.scaled)
            self._tally = merged.within(self._recipe.max_words)
        return self._tally


def _reserved(size: int) -> tuple[Codes, Ints]:
    """Room for codes and counts to grow in. Memory that is never touched costs nothing."""
    return np.empty(4 * size, np.uint64), np.empty(4 * size, np.int64)


# Indices are unsigned in these kernels, which spares numba's test for negative ones.


@kernel
def _count_stranded(letters: Letters, starts: Ints, ends: Ints, k: int, counts: Ints) -> None:
    mask = np.uint64(len(counts) - 1)
    for record in range(len(starts)):
        word, whole_from = np.uint64(0), starts[record] + k - 1
        for i in range(starts[record], ends[record]):
            base = np.uint64(BASE_CODES[letters[np.uint64(i)]])
            word = np.uint64(4) * word + base
            if base > 3:
                whole_from = i + k
            elif i >= whole_from:
                counts[word & mask] += 1


@kernel
def _increment(codes: Codes, low: Letters, carries: Ints) -> None:
    for code in codes:
        count = np.uint8(low[code] + 1)
        low[code] = count
        if count == 0:
            carries[code] += 1


@kernel
def _collapse(codes: Codes, counts: Ints) -> int:
    """Run-length encode sorted codes in place, and return the number of runs."""
    run, length, last = 0, 0, codes[0]
    for code in codes:
        new = code != last
        run += new
        length = length * (1 - new) + 1
        codes[np.uint64(run)], counts[np.uint64(run)], last = code, length, code
    return run + 1


@kernel
def _merge(a: Codes, a_counts: Ints, b: Codes, b_counts: Ints, codes: Array, counts: Ints) -> int:
    i = j = size = 0
    while i < len(a) and j < len(b):
        x, y = a[np.uint64(i)], b[np.uint64(j)]
        from_a, from_b = x <= y, y <= x
        codes[np.uint64(size)] = min(x, y)
        counts[np.uint64(size)] = a_counts[np.uint64(i)] * from_a + b_counts[np.uint64(j)] * from_b
        i, j, size = i + from_a, j + from_b, size + 1
    for rest in range(i, len(a)):
        codes[size], counts[size], size = a[rest], a_counts[rest], size + 1
    for rest in range(j, len(b)):
        codes[size], counts[size], size = b[rest], b_counts[rest], size + 1
    return size
