"""Join the counts of files into one sparse table over a common vocabulary."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from omistat_containers.arrays import Array, Ints
from omistat_containers.errors import check_size
from omistat_containers.messages import Argument
from omistat_methods.common.kernels import kernel
from omistat_methods.kmer_topics.counting.extraction import Recipe
from omistat_methods.kmer_topics.counting.tally import REMEDY, FileCounts, FileSizes, Tally
from omistat_methods.kmer_topics.counting.words import Codes

_BYTES_A_NAME = 90


@dataclass(frozen=True)
class KmerTable:
    """Rows × words, and what each file held."""

    matrix: Any
    codes: Codes
    scaled: int
    files: list[FileSizes]
    """Without their words, whose memory the names can then have."""
    has_words: list[bool]
    """By group of files, before `min_count` applies."""


def join_counts(
    results: Iterable[FileCounts], groups: Sequence[slice], recipe: Recipe, min_count: int
) -> KmerTable:
    """Sum each group of files into a row, unless they have rows by record.

    Words are kept if their total over all files is at least `min_count`.
    """
    pooled, files = _pool(results, recipe)
    kept = pooled.counts >= min_count if min_count > 1 else slice(None)
    codes = pooled.codes[kept]
    fewer = ("Raise ", Argument("min_count", bare=True), ", to drop rare k-mers.")
    check_size("The k-mers' names", _BYTES_A_NAME * len(codes), REMEDY, fewer)
    dtype = np.int32 if pooled.counts.max(initial=0) < 2**31 else np.int64
    if files[0].by_record is not None:
        blocks = [_record_rows(file.by_record, codes, dtype) for file in files]
    elif len(groups) == 1:
        counts = pooled.counts.astype(dtype)[kept]
        blocks = [_row(counts, np.arange(len(codes), dtype=np.int32), codes)]
    else:
        tallies = (_total([file.words for file in files[group]]) for group in groups)
        blocks = [_sample_row(tally, codes, dtype) for tally in tallies]
    matrix = blocks[0] if len(blocks) == 1 else scipy.sparse.vstack(blocks, format="csr")
    has_words = [any(len(file.words.codes) for file in files[group]) for group in groups]
    return KmerTable(matrix, codes, pooled.scaled, [file.sizes for file in files], has_words)


def _pool(results: Iterable[FileCounts], recipe: Recipe) -> tuple[Tally, list[FileCounts]]:
    """The total within the vocabulary's limit, and the files thinned to its `scaled`."""
    pooled = Tally.empty(recipe.scaled)
    files: list[FileCounts] = []
    n_pooled = n_words = n_waiting = 0
    for result in itertools.chain(results, [None]):
        if result is not None:
            files.append(_thinned(result, pooled.scaled))
            n_waiting += len(files[-1].words.codes)
        # A merge passes over the whole pool, so files wait until they add up to its size.
        if n_pooled < len(files) and (result is None or n_waiting >= len(pooled.codes)):
            before, waiting = pooled.scaled, _total([file.words for file in files[n_pooled:]])
            pooled = pooled.plus(waiting).within(recipe.max_words)
            n_pooled, n_words, n_waiting = len(files), n_words + n_waiting, 0
            if pooled.scaled != before:
                files = [_thinned(file, pooled.scaled) for file in files]
                n_words = sum(len(file.words.codes) for file in files)
            check_size("The k-mer counts", 16 * n_words, REMEDY)
    return pooled, files


def _total(tallies: list[Tally]) -> Tally:
    half = len(tallies) // 2
    return _total(tallies[:half]).plus(_total(tallies[half:])) if half else tallies[0]


def _thinned(file: FileCounts, scaled: int) -> FileCounts:
    return file if file.words.scaled == scaled else replace(file, words=file.words.thinned(scaled))


def _sample_row(tally: Tally, vocabulary: Codes, dtype: type) -> Any:
    columns, counts = np.empty((2, min(len(tally.codes), len(vocabulary))), np.int64)
    size = _intersect(tally.codes, tally.counts, vocabulary, columns, counts)
    return _row(counts[:size].astype(dtype), columns[:size].astype(np.int32), vocabulary)


def _row(counts: Array, columns: Array, vocabulary: Codes) -> Any:
    cells: Any = (counts, columns, np.array([0, len(counts)], np.int32))
    return scipy.sparse.csr_matrix(cells, shape=(1, len(vocabulary)))


def _record_rows(by_code: Any, vocabulary: Codes, dtype: type) -> Any:
    codes = by_code.indices.astype(np.uint64)
    columns = np.searchsorted(vocabulary, codes)
    kept = np.append(vocabulary, np.uint64(2**63))[columns] == codes
    bounds = np.append(0, np.cumsum(kept))[by_code.indptr]
    cells = (by_code.data[kept].astype(dtype), columns[kept], bounds)
    return scipy.sparse.csr_matrix(cells, shape=(by_code.shape[0], len(vocabulary)))


@kernel
def _intersect(codes: Codes, counts: Ints, vocabulary: Codes, columns: Ints, kept: Ints) -> int:
    i = j = size = 0
    stride = 16 if len(vocabulary) > 16 * len(codes) else len(vocabulary)
    while i < len(codes) and j < len(vocabulary):
        while j + stride < len(vocabulary) and vocabulary[j + stride] <= codes[i]:
            j += stride  # a small sample skips through a large vocabulary
        code, word = codes[np.uint64(i)], vocabulary[np.uint64(j)]
        columns[np.uint64(size)], kept[np.uint64(size)] = j, counts[np.uint64(i)]
        i, j, size = i + (code <= word), j + (word <= code), size + (code == word)
    return size
