"""Turn what a reader found into an AnnData that can be saved."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.ids import as_ids
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument, Function
from omistat_containers.notes import get_note
from omistat_containers.selection import check_unique
from omistat_containers.units import COUNTS, ESTIMATED_COUNTS, ValueSummary, note_units, units_of


def new_table(
    values: Any,
    samples: pd.DataFrame | Iterable[object],
    features: pd.DataFrame | Iterable[object],
    *,
    units: str | None = None,
) -> AnnData:
    """Samples × features, with ids or annotations. Unless given, units follow from the values."""
    obs, var = _axis(samples, "sample"), _axis(features, "feature")
    if sparse.issparse(values):
        values = sparse.csr_matrix(values)
    if units in (None, COUNTS):
        summary = ValueSummary.of(Matrix.whole(values))
        units = units or summary.units
        if units == COUNTS and summary.whole and not summary.has_gaps:
            values = values.astype(np.int64, copy=False)
    adata = AnnData(values, obs=obs, var=var)
    note_units(adata, units)
    return adata


def blanks_as_zeros(adata: AnnData) -> AnnData:
    """The table with 0 for NaN."""
    values = adata.X.copy()
    stored = values.data if sparse.issparse(values) else values
    stored[np.isnan(stored)] = 0
    adata.X = values.astype(np.int64) if units_of(adata) == COUNTS else values
    return adata


def note_whole_percentages(adata: AnnData) -> None:
    """Take a file's whole numbers for percentages if they add up to 100 in every sample."""
    may_be = adata.n_obs > 3 and get_note(adata, "units") == COUNTS and adata.X[0].sum() == 100
    if may_be and (adata.X.sum(axis=1) == 100).all():
        warn(
            "Took the values as percentages, since every sample adds up to 100.",
            ("If they are reads, ", Function("pp.to_counts"), " with depths of 100 says so."),
        )
        note_units(adata, "percentages")


def with_reads(adata: AnnData, least: int) -> AnnData:
    """The samples with at least so many reads. Relative abundances show only which have none."""
    summary = ValueSummary.of(Matrix.of(adata))
    units = units_of(adata, summary=summary)
    if least > 1 and units not in (COUNTS, ESTIMATED_COUNTS):
        cause = Argument("min_reads", least), f" needs counts, not {units or 'these values'}."
        raise InputError(cause, "Leave it out.", argument="min_reads")
    keep = summary.totals >= least if least > 1 else summary.totals != 0
    if not keep.any():
        raise InputError(
            f"No sample has {counted(least, 'read')}.", "Lower the limit.", argument="min_reads"
        )
    if keep.all():
        return adata
    left_out = adata.obs_names[~keep]
    warn(f"Left out {counted(len(left_out), 'sample')} with too few reads: {listing(left_out)}.")
    return adata[keep].copy()


def storable(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy with names and types that h5ad and zarr accept."""
    names = [_storable_name(name) for name in frame.columns]
    check_unique(pd.Index(names), "column")
    changed = {old: new for old, new in zip(frame.columns, names, strict=True) if str(old) != new}
    if changed:
        warn(f"Renamed {listing(changed)} to {listing(changed.values())}, to allow saving.")
    columns = {name: _storable_values(frame.iloc[:, i]) for i, name in enumerate(names)}
    return pd.DataFrame(columns, index=as_ids(frame.index), copy=True)


def _axis(axis: pd.DataFrame | Iterable[object], what: str) -> pd.DataFrame:
    frame = storable(axis) if isinstance(axis, pd.DataFrame) else pd.DataFrame(index=as_ids(axis))
    if "" in frame.index:
        number = frame.index.tolist().index("") + 1
        raise InputError(f"The {what} in position {number:,} has no id.", "Name or delete it.")
    check_unique(frame.index, what)
    return frame


def _storable_name(name: object) -> str:
    text = str(name).replace("/", "_")
    return f"{text}_" if text in ("", ".", "..", "_index") else text


def _storable_values(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    if column.dtype == object:
        column = column.infer_objects()
    kind = pd.api.types.infer_dtype(column)
    if kind in ("floating", "mixed-integer-float", "empty") or column.isna().all():
        return column.astype(object).where(column.notna(), np.nan).to_numpy(float)
    if kind in ("integer", "boolean"):
        return pd.array(column.tolist()) if column.dtype == object else column.array
    text = (column if kind == "string" else column.map(str, na_action="ignore")).to_numpy(object)
    return pd.Categorical(text) if column.hasnans else text
