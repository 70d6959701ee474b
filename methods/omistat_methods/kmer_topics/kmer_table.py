"""Join the counts of files into one sparse table over a common vocabulary."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from omistat_containers.arrays import Ints
from omistat_containers.errors import check_size
from omistat_methods.common.kernels import kernel
from omistat_methods.kmer_topics.counting import REMEDY, FileCounts, Recipe, Tally
from omistat_methods.kmer_topics.words import Codes

_BYTES_A_NAME = 90


@dataclass(frozen=True)
class KmerTable:
    """Rows × words, and what each file held."""

    matrix: Any
    codes: Codes
    scaled: int
    files: list[FileCounts]


def join_counts(
    results: Iterable[FileCounts], groups: Sequence[slice], recipe: Recipe, min_count: int
) -> KmerTable:
    """Sum each group of files into a row, unless they have rows by record.

    Words are kept if their total over all files is at least `min_count`.
    """
    pooled = Tally.empty(recipe.scaled)
    files: list[FileCounts] = []
    for result in results:
        pooled = pooled.plus(result.words).within(recipe.max_words)
        files = [_thinned(file, pooled.scaled) for file in (*files, result)]
        check_size("The k-mer counts", 16 * sum(len(file.words.codes) for file in files), REMEDY)
    codes = pooled.codes[pooled.counts >= min_count] if min_count > 1 else pooled.codes
    check_size("The k-mers' names", _BYTES_A_NAME * len(codes), f"{REMEDY} Or raise min_count.")
    dtype = np.int32 if pooled.counts.max(initial=0) < 2**31 else np.int64
    if files[0].by_record is None:
        tallies = (functools.reduce(Tally.plus, (f.words for f in files[g])) for g in groups)
        blocks = [_sample_row(tally, codes, dtype) for tally in tallies]
    else:
        blocks = [_record_rows(file.by_record, codes, dtype) for file in files]
    matrix = blocks[0] if len(blocks) == 1 else scipy.sparse.vstack(blocks, format="csr")
    return KmerTable(matrix, codes, pooled.scaled, files)


def _thinned(file: FileCounts, scaled: int) -> FileCounts:
    return file if file.words.scaled == scaled else replace(file, words=file.words.thinned(scaled))


def _sample_row(tally: Tally, vocabulary: Codes, dtype: type) -> Any:
    columns, counts = np.empty((2, min(len(tally.codes), len(vocabulary))), np.int64)
    size = _intersect(tally.codes, tally.counts, vocabulary, columns, counts)
    cells: Any = (counts[:size].astype(dtype), columns[:size].astype(np.int32), [0, size])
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
    while i < len(codes) and j < len(vocabulary):
        code, word = codes[np.uint64(i)], vocabulary[np.uint64(j)]
        columns[np.uint64(size)], kept[np.uint64(size)] = j, counts[np.uint64(i)]
        i, j, size = i + (code <= word), j + (word <= code), size + (code == word)
    return size
