"""The one reading of a table of taxa, in any units and with no depth column.

A table holds *counts* if the small values of its samples are multiples of their smallest, as they
are in reads and in proportions of reads. Otherwise it holds *profiles*, as from MetaPhlAn, HUMAnN
or DADA2, which report nothing below a limit. Some profiles are *denoised* reads, from which only
the smallest counts were deleted; their reads can be had too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Array, Bools, Floats, Ints, all_whole
from omistat_containers.counts import COUNTS_LAYER, all_features, check_counts, refuse_empty
from omistat_containers.errors import InputError, check_size
from omistat_containers.matrix import BLOCK_CELLS, Matrix
from omistat_containers.messages import Argument
from omistat_containers.notes import get_note
from omistat_containers.selection import Selection
from omistat_containers.taxonomy import check_one_rank
from omistat_containers.units import units_of

TableKind: TypeAlias = Literal["counts", "profiles"]

STEEPNESS = 4
"""A profile reports a value at h times its limit with chance h⁴ / (1 + h⁴). With a square, a hard
limit and unequal depths give false discoveries."""

_SMALL_VALUES = 5  # the very smallest of a sample is erratic
_ROUNDING = 0.05  # of a read; what printing a proportion with few digits costs
_FEW_READS = 12  # the most in a typical sample's smallest value, if the values are reads at all
_MANY_READS = 100  # the most in any sample's
_WORST = 20  # the largest error of printing, over the typical one that small values show
_SMALL_SHARE = 0.1  # of a table of reads' values have few; of a profile's printed digits, far less
_BYTES_PER_VALUE = 64  # at CAFT's peak, as measured
_LOG_RANGE = 30  # logs stay below this, and within this ratio; abundances span far more


@dataclass(frozen=True)
class Composition:
    """Samples × taxa abundances whose units are gone."""

    values: sparse.csc_array
    """Whole reads for counts, and shares of the sample for profiles. No zero is stored."""
    kind: TableKind
    totals: Floats
    """Each sample's sum of values, over all taxa that the table had: 1 for profiles."""
    limits: Floats
    """Each sample's detection limit in the unit of `values`: its fifth smallest value."""
    depths: Floats | None = None
    """Each sample's reads, if the profiles are denoised reads."""
    floor: int = 1
    """The count from which denoised reads are reported reliably."""

    @property
    def n_present(self) -> Ints:
        """The number of samples that hold each taxon."""
        return np.diff(self.values.indptr).astype(np.int64)

    def lowest_limits(self) -> Floats:
        """The limits, which rank the samples well, lowered to the typical smallest value."""
        smallest = self.limits.copy()
        np.minimum.at(smallest, self.values.indices, self.values.data)
        return self.limits * np.median(smallest / self.limits)

    def from_floor(self) -> "Composition":
        """Denoised reads as counts, less those below the floor. Other tables stay as they are."""
        if self.depths is None:
            return self
        reads = _divided(self.values, 1 / self.depths).rint()
        reads = reads * (reads >= self.floor)
        return Composition(
            reads, "counts", self.depths, self.limits * self.depths, None, self.floor
        )

    def take_taxa(self, taxa: Array | slice) -> Self:
        """Narrow to some taxa, by position or mask. Totals and limits stay."""
        return replace(self, values=self.values[:, taxa])

    def take_samples(self, samples: Array) -> Self:
        """Narrow to some samples, by ascending positions or mask."""
        return replace(
            self,
            values=self.values[samples],
            totals=self.totals[samples],
            limits=self.limits[samples],
            depths=None if self.depths is None else self.depths[samples],
        )


def read_composition(selection: Selection) -> Composition:
    """Check and read the selected taxa. Those that `mask_var` hides still inform the reading."""
    whole = all_features(selection)
    check_one_rank(whole.features)
    values = _nonzero(whole.matrix)
    _check_abundances(whole, values)
    composition = _classified(values)
    return composition if whole is selection else composition.take_taxa(selection.matrix.columns)


def as_composition(values: Any) -> Composition:
    """Read a dense or sparse array that is finite, not negative, and has no empty row."""
    return _classified(_nonzero(Matrix.whole(values)))


def sorted_runs(values: Floats, starts: Array) -> Iterator[tuple[slice, Floats]]:
    """The runs `values[starts[i]:starts[i + 1]]` as sorted rows padded with inf, in batches."""
    lengths = np.diff(starts)
    width = max(int(lengths.max(initial=0)), _SMALL_VALUES)
    height = max(1, BLOCK_CELLS // width)
    for first in range(0, len(lengths), height):
        runs = slice(first, min(first + height, len(lengths)))
        rows = np.full((runs.stop - first, width), np.inf)
        rows[np.arange(width) < lengths[runs, None]] = values[starts[first] : starts[runs.stop]]
        rows.sort(axis=1)
        yield runs, rows


def _nonzero(matrix: Matrix) -> sparse.csc_array:
    if sparse.issparse(matrix.source):
        return matrix.csc()
    parts, n_cells = [], 0
    for _, block in matrix.blocks():
        parts.append(block.csc() if sparse.issparse(block.source) else _compress(block.dense().T))
        n_cells += parts[-1].nnz
        check_size(
            "The table's non-zero values",
            _BYTES_PER_VALUE * n_cells,
            "Filter out rare features first.",
        )
    return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csc")


def _compress(by_taxon: Floats) -> sparse.csc_array:
    """Several times faster than SciPy's conversion."""
    n_taxa, n = by_taxon.shape
    flat = by_taxon.ravel()
    places = np.flatnonzero(flat != 0).astype(np.int32)
    starts = np.searchsorted(places, np.arange(n_taxa + 1) * n).astype(np.int32)
    return sparse.csc_array((flat[places], places % n, starts), shape=(n, n_taxa))


def _classified(values: sparse.csc_array) -> Composition:
    distinct, limits = _small_values(values.tocsr())
    totals = values.sum(axis=1)
    fits = _misfit(distinct, _FEW_READS) <= _ROUNDING
    depths, floor = None, 1
    if fits.any(axis=0).mean() > 0.5:
        is_counts = fits[0].mean() > 0.5
        one_read = _one_read(distinct, totals, fits[0])
        if np.isclose(np.median(one_read), 1) and all_whole(values.data):
            one_read = np.ones(len(totals))
        reads = _divided(values, one_read).rint()
        if is_counts:
            return Composition(reads, "counts", reads.sum(axis=1), np.rint(limits / one_read))
        small = np.bincount(reads.data[reads.data <= _FEW_READS].astype(np.int64))
        if small.sum() > _SMALL_SHARE * reads.nnz:
            # Left alone, smaller counts are ever more common. Below the mode, they were deleted.
            depths, floor = totals / one_read, int(small.argmax())
    shares = _divided(values, totals)
    return Composition(shares, "profiles", np.ones(len(totals)), limits / totals, depths, floor)


def _one_read(distinct: Floats, totals: Floats, has_singleton: Bools) -> Floats:
    """What one read amounts to in each sample: the most that makes its small values whole."""
    smallest, misfit = distinct[:, 0], _misfit(distinct, _MANY_READS)
    # Few printed digits blur the smallest value, and with it the others' ratios to it.
    largest = np.nan_to_num(distinct, posinf=0).max(axis=1)
    blur = np.arange(1, _MANY_READS + 1)[:, None] * largest / smallest**2 * totals
    precision = np.median((misfit / blur)[:_FEW_READS].min(axis=0))
    allowed = np.maximum(np.maximum(_ROUNDING / 100, 3 * misfit.min(0)), _WORST * precision * blur)
    in_smallest = np.where(has_singleton, 1, 1 + np.argmax(misfit <= allowed, axis=0))
    depths = totals / smallest * in_smallest
    # One or two taxa, such as 2,383 reads of one, need not show their depth.
    usual = np.median(depths)
    return totals / np.where(np.isinf(distinct[:, 2]) & (depths < usual / 10), usual, depths)


def _misfit(distinct: Floats, most: int) -> Floats:
    """How far small values are from whole reads, if a sample's smallest is 1 to `most` reads."""
    ratios = distinct.T[1:] / distinct[:, 0]
    in_smallest = np.arange(1, most + 1)[:, None]
    reads = in_smallest * np.nan_to_num(ratios, posinf=1)[:, None]
    misfit = np.abs(reads - np.rint(reads)).max(axis=0)
    return np.where(in_smallest * (ratios[0] - 1) > 0.5, misfit, 1)  # distinct values stay so


def _small_values(by_sample: sparse.csr_array) -> tuple[Floats, Floats]:
    """Each sample's smallest distinct values, and its detection limit."""
    n = by_sample.shape[0]
    distinct, limits = np.empty((n, _SMALL_VALUES)), np.empty(n)
    # In a sample of few taxa the fifth smallest would be a common one.
    place = np.minimum(_SMALL_VALUES - 1, (np.diff(by_sample.indptr) - 1) // 4)
    for samples, rows in sorted_runs(by_sample.data, by_sample.indptr):
        limits[samples] = rows[np.arange(len(rows)), place[samples]]
        rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = np.inf
        rows.sort(axis=1)
        distinct[samples] = rows[:, :_SMALL_VALUES]
    return distinct, limits


def _divided(values: sparse.csc_array, by_sample: Floats) -> sparse.csc_array:
    data = values.data / by_sample[values.indices]
    return sparse.csc_array((data, values.indices, values.indptr), shape=values.shape)


def _check_abundances(selection: Selection, values: sparse.csc_array) -> None:
    data = values.data
    if len(data) and _are_logs(selection, data):
        has_counts = selection.layer != COUNTS_LAYER and COUNTS_LAYER in selection.adata.layers
        raise InputError(
            "This needs counts or relative abundances, but the values look like logs.",
            ("Pass ", Argument("layer", COUNTS_LAYER), ".")
            if has_counts
            else "Use the table from before it was transformed.",
        )
    if len(data) and not (data.min() > 0 and np.isfinite(data.max())):
        check_counts(selection)  # which locates the value
    refuse_empty(selection.samples[np.bincount(values.indices, minlength=values.shape[0]) == 0])


def _are_logs(selection: Selection, data: Floats) -> bool:
    was_logged = selection.layer is None and "log" in str(get_note(selection.adata, "units"))
    if was_logged and "log" in str(units_of(selection.adata)):
        return True
    low, high = data.min(), data.max()
    if low < 0:
        return bool((data != np.rint(data)).mean() > 0.5 and (data < 0).mean() > 0.01)
    return bool(1 < high < _LOG_RANGE * min(1, low) and not all_whole(data))
