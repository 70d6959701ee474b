"""What a matrix holds. Its values decide; a recorded unit counts only while it still fits them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from anndata import AnnData
from scipy import sparse

from omistat_containers.arrays import Array, Floats, all_whole
from omistat_containers.errors import InputError
from omistat_containers.matrix import Matrix
from omistat_containers.notes import get_note, set_notes

COUNTS = "counts"
ESTIMATED_COUNTS = "estimated counts"
"""Reads shared out by salmon, kallisto or RSEM, and other amounts on a scale like theirs."""
RELATIVE_TOTALS = {"proportions": 1.0, "percentages": 100.0, "TPM or CPM": 1e6}
ADDITIVE = (COUNTS, ESTIMATED_COUNTS, *RELATIVE_TOTALS)

_LARGEST_LOG = 50  # no assay measures 2⁵⁰ of anything
_LEAST_SPAN = 10  # counts differ manyfold; heights and temperatures do not
# Whole percentages add up to about 100, less the rare taxa. A hundred reads would vary by 10.
_ROUNDED_TOTALS, _ROUNDED_SPREAD = (80, 115), 4
_N_WITNESSES = 16


@dataclass(frozen=True)
class ValueSummary:
    """What one pass over a matrix shows, with its gaps left aside."""

    totals: Floats
    low: float
    high: float
    whole: bool
    has_gaps: bool
    n_features: int

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        """Summarise a matrix of any storage."""
        totals, low, high = np.zeros(matrix.shape[0]), np.inf, -np.inf
        whole, has_gaps = True, False
        for _, block in matrix.blocks():
            stored: Any = block.stored() if matrix.missing_value is None else block.dense()
            values: Array = stored.data if sparse.issparse(stored) else stored
            if np.isnan(least := values.min() if values.size else 0):
                has_gaps, stored = True, block.dense()
                values = stored[~np.isnan(stored)]
                least, stored = values.min(initial=np.inf), np.where(np.isnan(stored), 0, stored)
            has_zeros = sparse.issparse(stored) and values.size < np.prod(stored.shape)
            low = min(low, float(least), 0 if has_zeros else np.inf)
            high = max(high, float(values.max(initial=0)))
            whole = whole and (values.dtype.kind != "f" or all_whole(values))
            with np.errstate(invalid="ignore", over="ignore"):
                totals += np.asarray(stored.sum(axis=1, dtype=np.float64)).ravel()
        return cls(totals, low, high, whole, has_gaps, matrix.shape[1])

    @property
    def units(self) -> str | None:
        """The units that the values show by themselves."""
        totals = self.totals[self.totals != 0]
        if self.low < 0 or not self.high < 2**53:
            return None
        if self.whole:
            # Totals of exactly 100 are those of a rarefied table.
            low, high = _ROUNDED_TOTALS
            near = len(totals) > 3 and low <= np.median(totals) and totals.max() <= high
            near = near and 0 < totals.std(ddof=1) < min(_ROUNDED_SPREAD, self.n_features**0.5)
            return "percentages" if near else COUNTS
        for units, total in RELATIVE_TOTALS.items():
            # Filtering lowers the totals; logs could add up to anything, but not alike.
            if totals.max() <= 1.02 * total and (np.median(totals) >= 0.9 * total or total == 1):
                return units
        is_wide = self.high > max(_LARGEST_LOG, _LEAST_SPAN * self.low)
        return ESTIMATED_COUNTS if is_wide else None


def units_of(
    adata: AnnData, layer: str | None = None, summary: ValueSummary | None = None
) -> str | None:
    """One of `ADDITIVE`, another recorded unit such as "log2 CPM" or "genotypes", or None."""
    summary = summary or ValueSummary.of(Matrix.of(adata, layer))
    recorded = get_note(adata, "units") if layer is None else None
    if recorded is None or _fits(adata, recorded, summary):
        return recorded or summary.units
    is_closed = summary.totals.min() >= 0.9 * summary.totals.max()
    # Logs of proportions also add up to less than 1, so changed values must show their total.
    return None if summary.units in RELATIVE_TOTALS and not is_closed else summary.units


def note_units(adata: AnnData, units: str | None) -> None:
    """Record the units of `X` as it is now, with a few cells that will show if it is replaced."""
    witnesses = None
    if units not in (None, COUNTS, "genotypes") and 0 not in adata.shape:
        rows = np.unique(np.linspace(0, adata.n_obs - 1, _N_WITNESSES).astype(np.int64))
        values = Matrix(adata.X, rows, np.arange(adata.n_vars)).dense()
        columns = np.nan_to_num(values, nan=-np.inf).argmax(axis=1)
        witnesses = {
            "samples": adata.obs_names[rows].to_numpy(object),
            "features": adata.var_names[columns].to_numpy(object),
            "values": values[np.arange(len(rows)), columns],
        }
    set_notes(adata, units=units, witnesses=witnesses)


def check_additive(adata: AnnData) -> str | None:
    """Refuse an `X` whose features cannot be summed. Returns its units, if they are known."""
    summary = ValueSummary.of(matrix := Matrix.of(adata))
    units = units_of(adata, summary=summary)
    if units in ADDITIVE:
        return units
    if units or get_note(adata, "units") or summary.low < 0 or _are_logged_counts(matrix):
        what = f"Values in {units}" if units else "The values look like logs, which"
        raise InputError(f"{what} cannot be added up.", "Agglomerate before transforming.")
    return None


def _fits(adata: AnnData, units: str, summary: ValueSummary) -> bool:
    if units == COUNTS:
        return summary.units == COUNTS
    if units == "genotypes":
        return summary.whole and summary.low >= 0
    if not _witnesses_agree(adata):
        return False
    if units in RELATIVE_TOTALS:
        most = (_ROUNDED_TOTALS[1] / 100 if summary.whole else 1.02) * RELATIVE_TOTALS[units]
        return summary.low >= 0 and bool(summary.totals.max() <= most)
    return summary.low >= 0 if units == ESTIMATED_COUNTS else not summary.whole


def _witnesses_agree(adata: AnnData) -> bool:
    """Whether the recorded cells that slicing has left are unchanged."""
    cells = get_note(adata, "witnesses")
    if cells is None or not (adata.obs_names.is_unique and adata.var_names.is_unique):
        return True
    rows = adata.obs_names.get_indexer(np.asarray(cells["samples"]))
    columns = adata.var_names.get_indexer(np.asarray(cells["features"]))
    if not (left := (rows >= 0) & (columns >= 0)).any():
        return True
    distinct, places = np.unique(columns[left], return_inverse=True)
    now = Matrix(adata.X, np.arange(adata.n_obs), distinct).dense()[rows[left], places]
    return bool(np.allclose(now, np.asarray(cells["values"])[left], 1e-4, 0, equal_nan=True))


def _are_logged_counts(matrix: Matrix) -> bool:
    """Whether the first features are log(1 + count), to one of the usual bases."""
    values = matrix.take(slice(100)).dense()
    small = values[(values > 0) & (values < 3)]
    counts = (base**small for base in (np.e, 2, 10))
    return len(small) > 0 and any(np.allclose(c, np.rint(c), 1e-5, 0) for c in counts)
