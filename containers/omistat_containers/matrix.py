"""One way to read a matrix, whether it is dense, sparse, backed by a file or lazy."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from anndata import AnnData
from scipy import sparse

from omistat_containers.arrays import Array, Floats, Ints
from omistat_containers.errors import check_size
from omistat_containers.messages import Argument
from omistat_containers.notes import get_note

BLOCK_CELLS = 2**21
_PROBED_CELLS = 2**17
_READ_CELLS = 2**22  # stored values, so zeros of a sparse matrix do not count


@dataclass(frozen=True)
class Matrix:
    """Chosen rows and columns of a samples × features matrix, read only when asked for.

    What the methods return may share memory with the user's data: never write to it.
    """

    source: Any
    rows: Ints
    columns: Ints
    missing_value: int | None = None
    """The code that stands for NaN among genotypes."""

    @classmethod
    def whole(cls, source: Any, missing_value: int | None = None) -> Self:
        """All of `source`."""
        return cls(source, np.arange(source.shape[0]), np.arange(source.shape[1]), missing_value)

    @classmethod
    def of(cls, adata: AnnData, layer: str | None = None) -> Self:
        """All of a table's `X`, or of a layer."""
        source = adata.X if layer is None else adata.layers[layer]
        return cls.whole(source, missing_code(adata, source))

    @property
    def shape(self) -> tuple[int, int]:
        """Samples and features."""
        return len(self.rows), len(self.columns)

    @property
    def in_memory(self) -> bool:
        """Whether reading touches no file."""
        return isinstance(self.source, np.ndarray) or sparse.issparse(self.source)

    def take(self, features: Array | slice) -> Self:
        """Narrow to some features, given by position or mask. Nothing is read."""
        source = self._by_column if sparse.issparse(self.source) else self.source
        return replace(self, source=source, columns=self.columns[features])

    def stored(self) -> Any:
        """The values in memory, in their own type: an ndarray or a SciPy sparse matrix."""
        if self.in_memory:
            return _subset(self.source, self.rows, self.columns)
        if hasattr(self.source, "compute"):
            values = self.source[:, _as_slice(self.columns)].compute()
        else:
            values = _read_columns(self.source, self.columns)
        return _subset(values, self.rows, np.arange(len(self.columns)))

    def dense(self) -> Floats:
        """The values as float64, in any memory order, with NaN where missing."""
        if not (isinstance(self.source, np.ndarray) and self.source.dtype == np.float64):
            what = "A dense matrix of {:,} × {:,}".format(*self.shape)
            fewer = "Use fewer features (", Argument("mask_var"), ")."
            check_size(what, 8 * self.shape[0] * self.shape[1], fewer)
        values = self.stored()
        values = np.asarray(values.toarray() if sparse.issparse(values) else values, np.float64)
        if self.missing_value is None:
            return values
        return np.where(values == self.missing_value, np.nan, values)

    def csc(self) -> sparse.csc_array:
        """The values as float64 by column, with sorted indices and no stored zeros."""
        values = sparse.csc_array(self.stored(), dtype=np.float64, copy=True)
        values.sum_duplicates()
        values.eliminate_zeros()
        return values

    def blocks(self, cells: int = BLOCK_CELLS) -> Iterator[tuple[slice, Self]]:
        """Runs of features with about `cells` values each, in memory and fit to send to a worker.

        The runs depend on the shape alone, so sums over them do not depend on the storage.
        """
        width = max(1, cells // max(1, self.shape[0]))
        first, per_read = 0, 1
        while first < self.shape[1]:
            read = self.take(slice(first, first + width * per_read)).stored()
            part = self.whole(read, self.missing_value)
            for start in range(0, part.shape[1], width):
                stop = min(start + width, part.shape[1])
                values = read if per_read == 1 else part.take(slice(start, stop)).stored()
                yield slice(first + start, first + stop), self.whole(values, self.missing_value)
            first += part.shape[1]
            if not self.in_memory:
                # A file stored by row is scanned whole at each visit, so take all that fits.
                per_read = max(1, int(per_read * min(16, _READ_CELLS / (read.size + 1))))

    @cached_property
    def _by_column(self) -> Any:
        return self.source.tocsc()


def missing_code(adata: AnnData, source: Any) -> int | None:
    """-1 if the matrix holds genotypes with that code for a missing call.

    Concatenation drops `uns`, drops `var` when it joins samples, and makes floats of a mixture, so
    the calls themselves settle what the annotations leave open.
    """
    is_marked = "counted_allele" in adata.var.columns or get_note(adata, "missing_value") == -1
    if is_marked and source.dtype.kind == "i":
        return -1
    if not (is_marked or source.dtype == np.int8) or 0 in source.shape:
        return None
    calls = Matrix.whole(source).take(slice(max(1, _PROBED_CELLS // source.shape[0]))).dense()
    calls = calls[~np.isnan(calls)]
    return -1 if 2 in calls and np.isin(calls, (-1, 0, 1, 2)).all() else None


def _as_slice(positions: Ints) -> slice | Ints:
    """A slice where the positions are consecutive, since slicing does not copy."""
    if len(positions) and (positions[1:] - positions[:-1] == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions


def _subset(values: Any, rows: Ints, columns: Ints) -> Any:
    row_index, column_index = _as_slice(rows), _as_slice(columns)
    if not sparse.issparse(values):
        if isinstance(row_index, slice) or isinstance(column_index, slice):
            return np.asarray(values)[row_index, column_index]
        return np.asarray(values)[np.ix_(rows, columns)]
    if values.format not in ("csr", "csc"):
        values = values.tocsc()
    if len(columns) < values.shape[1] or not isinstance(column_index, slice):
        values = values[:, column_index]
    if len(rows) < values.shape[0] or not isinstance(row_index, slice):
        values = values[row_index, :]
    return values


def _read_columns(dataset: Any, columns: Ints) -> Any:
    """Columns of an array on disk, read in contiguous pieces of bounded size."""
    layout = getattr(dataset, "format", "dense")
    if layout == "csc":
        return dataset[:, _as_slice(columns)]
    low, high = (0, dataset.shape[1]) if layout == "csr" else (columns.min(), columns.max() + 1)
    height = max(1, _READ_CELLS // (high - low))
    pieces = [
        dataset[start : start + height, low:high][:, _as_slice(columns - low)].copy()
        for start in range(0, dataset.shape[0], height)
    ]
    return sparse.vstack(pieces, format="csc") if layout == "csr" else np.vstack(pieces)
