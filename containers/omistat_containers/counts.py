"""Check that a matrix holds what a method needs, and know each sample's sequencing depth."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from omistat_containers.arrays import Array, Bools, Floats, all_whole
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.matrix import Matrix
from omistat_containers.notes import get_note, set_notes
from omistat_containers.selection import Container, Selection, annotations, editable, refuse_backed
from omistat_containers.taxonomy import check_one_rank

DEPTH_COLUMN = "omistat_depth"
"""The `obs` column in which filters keep each sample's reads from before filtering."""

COUNTS_LAYER = "counts"

_RELATIVE_TOTALS = {"proportions": 1.0, "percentages": 100.0, "TPM or CPM": 1e6}


def check_counts(selection: Selection) -> Floats:
    """Require whole, non-negative counts and no empty sample. Returns the samples' totals."""
    check_one_rank(selection.features)
    totals, whole = _totals(selection)
    units = _relative_units(selection, totals, whole)
    if units or not whole:
        raise _not_counts(selection, units)
    if not totals.all():
        empty = selection.samples[totals == 0]
        raise InputError(
            f"Found {counted(len(empty), 'empty sample')}, with no reads: {listing(empty)}. "
            "Leave empty samples out with om.pp.filter_samples or mask_obs=."
        )
    return totals


def warn_of_raw_counts(method: str) -> None:
    """Tell a user who gave counts to a method for roughly normal values."""
    warn(
        f"The values look like raw counts, but {method} assumes roughly normal values. Transform "
        "them first, with om.pp.log_cpm (RNA-seq) or om.pp.clr (compositions)."
    )


def relative_total(selection: Selection) -> float | None:
    """What a whole sample adds up to (1, 100 or a million), or None if the values are counts."""
    totals, whole = _totals(selection)
    units = _relative_units(selection, totals, whole)
    if units is None and not whole:
        raise _not_counts(selection, units)
    return _RELATIVE_TOTALS[units] if units else None


def all_features(selection: Selection) -> Selection:
    """The same samples with `mask_var` lifted."""
    if selection.matrix.shape[1] == selection.adata.n_vars:
        return selection
    columns = np.arange(selection.adata.n_vars)
    return replace(selection, matrix=replace(selection.matrix, columns=columns))


def library_sizes(selection: Selection, column: str | None = None) -> Floats:
    """Check the counts, and give each sample's reads from before any filter or `mask_var`.

    `column` must be among the selection's metadata.
    """
    totals = check_counts(all_features(selection))
    if column is not None:
        return depths_from(selection.obs[column], totals)
    obs = annotations(selection.adata.obs)
    if DEPTH_COLUMN in obs:
        return depths_from(obs[DEPTH_COLUMN].iloc[selection.matrix.rows], totals)
    return totals


def depths_from(column: pd.Series, at_least: Floats | float = 1.0) -> Floats:
    """A metadata column as read depths."""
    depths = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    if (bad := ~(np.isfinite(depths) & (depths >= at_least))).any():
        raise InputError(
            f"Column {column.name!r} is not a number of reads, or is below the sample's total, "
            f"for {listing(column.index[bad])}. Correct or delete the column."
        )
    return depths


def counts_at_depth(matrix: Matrix, reads_per_unit: Floats) -> sparse.csc_array:
    """Relative abundances as whole reads, given what a value of 1 is worth in each sample."""
    counts = matrix.csc()
    counts.data = np.rint(counts.data * reads_per_unit[counts.indices])
    counts.eliminate_zeros()
    return counts


def replace_values(
    selection: Selection, values: Array, *, units: str, copy: bool
) -> Container | None:
    """Store a transform of a whole modality as `X`; the old `X` becomes `layers["counts"]`."""
    old = selection.matrix
    keep = selection.layer is None
    refuse_backed(selection, copy)
    if keep and COUNTS_LAYER in selection.adata.layers:
        kept = old.whole(selection.adata.layers[COUNTS_LAYER])
        if not np.array_equal(kept.dense(), old.dense()):
            raise InputError(
                f'X differs from layers["{COUNTS_LAYER}"], so it may be transformed already. '
                f'Start from the counts with layer="{COUNTS_LAYER}", or rename that layer.'
            )
    data, adata = editable(selection.container, selection.mod, copy=copy)
    set_notes(adata, units=units)  # first, as this detaches a view from its parent
    if keep:
        adata.layers[COUNTS_LAYER] = adata.X
    adata.X = values
    return data if copy else None


def refuse_cells(
    selection: Selection, is_bad: Callable[[Floats], Bools], *, fault: str, remedy: str
) -> None:
    """Raise an error that locates the first value for which `is_bad` holds, if there is one."""
    for features, block in selection.matrix.blocks():
        values = block.dense()
        if (bad := is_bad(values)).any():
            row, column = np.argwhere(bad)[0]
            raise InputError(
                f"{fault}: sample {selection.samples[row]!r}, feature "
                f"{selection.features[features][column]!r} is {values[row, column]:g}. {remedy}"
            )


def _totals(selection: Selection) -> tuple[Floats, bool]:
    """Row sums of a finite, non-negative matrix, and whether all its values are whole."""
    totals, whole = np.zeros(selection.matrix.shape[0]), True
    for _, block in selection.matrix.blocks():
        stored = block.stored()
        values = stored.data if sparse.issparse(stored) else stored
        if values.size and not (values.min() >= 0 and np.isfinite(values.max())):
            logs = values.min() < 0 and (values != np.rint(values)).mean() > 0.5
            refuse_cells(
                selection,
                lambda x: ~(np.isfinite(x) & (x >= 0)),
                fault="Counts cannot be negative, infinite or missing",
                remedy=f"These look like logs. {_raw_counts_advice(selection)}"
                if logs
                else "Correct the value; an absent feature has count 0.",
            )
        whole = whole and (values.dtype.kind != "f" or all_whole(values))
        totals += np.asarray(stored.sum(axis=1, dtype=np.float64)).ravel()
    return totals, whole


def _relative_units(selection: Selection, totals: Floats, whole: bool) -> str | None:
    recorded = get_note(selection.adata, "units") if selection.layer is None else None
    for units, total in _RELATIVE_TOTALS.items():
        if totals.max() <= 1.02 * total:
            # Filtering lowers the totals; logs could add up to anything, but not alike.
            closed = np.median(totals) >= 0.9 * total or total == 1
            if recorded == units or (closed and not whole):
                return units
    return None


def _not_counts(selection: Selection, units: str | None) -> InputError:
    if units:
        return InputError(
            f"This needs read counts, but the values look like {units}. "
            f"{_raw_counts_advice(selection)} With each sample's read depth, "
            "om.pp.to_counts converts relative abundances."
        )
    return InputError(
        "This needs read counts, but the values are not whole numbers: they look like logs or "
        f"normalised abundances. {_raw_counts_advice(selection)} Round estimated counts."
    )


def _raw_counts_advice(selection: Selection) -> str:
    if selection.layer != COUNTS_LAYER and COUNTS_LAYER in selection.adata.layers:
        return f'Pass layer="{COUNTS_LAYER}".'
    return "Use the raw counts."
