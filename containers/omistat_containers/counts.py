"""Check that a matrix holds what a method needs, and know each sample's sequencing depth."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument, Code, Function, Sentence
from omistat_containers.selection import Container, Selection, annotations, refuse_backed
from omistat_containers.subsetting import detached
from omistat_containers.taxonomy import check_one_rank
from omistat_containers.units import (
    COUNTS,
    ESTIMATED_COUNTS,
    RELATIVE_TOTALS,
    ValueSummary,
    note_units,
    units_of,
)

DEPTH_COLUMN = "omistat_depth"
"""The `obs` column in which filters keep each sample's reads from before filtering."""
KEPT_COLUMN = "omistat_kept"
"""The reads that they left. The depths describe the matrix only while these are its totals."""

COUNTS_LAYER = "counts"


def check_counts(selection: Selection, *, estimated: bool = False) -> Floats:
    """Require whole counts, or also `estimated` ones, and no empty sample. Returns the totals."""
    check_one_rank(selection.features)
    units, summary = _units(selection)
    if units != COUNTS and not (estimated and units == ESTIMATED_COUNTS):
        raise _not_counts(selection, units)
    refuse_empty(selection.samples[summary.totals == 0])
    return summary.totals


def refuse_empty(samples: pd.Index) -> None:
    """Refuse samples without reads, if there are any."""
    if len(samples):
        raise InputError(
            f"Found {counted(len(samples), 'empty sample')}, with no reads: {listing(samples)}.",
            ("Leave them out with ", Argument("min_reads", 1, of="io.read"), "."),
            (Function("pp.filter_samples"), " removes them from a table that is read already."),
        )


def relative_total(selection: Selection) -> float | None:
    """What a whole sample adds up to (1, 100 or a million), or None for counts, even estimated."""
    units, _ = _units(selection)
    if units in (COUNTS, ESTIMATED_COUNTS):
        return None
    if units not in RELATIVE_TOTALS:
        raise _not_counts(selection, units)
    return RELATIVE_TOTALS[units]


def all_features(selection: Selection) -> Selection:
    """The same samples with `mask_var` lifted."""
    if selection.matrix.shape[1] == selection.adata.n_vars:
        return selection
    columns = np.arange(selection.adata.n_vars)
    return replace(selection, matrix=replace(selection.matrix, columns=columns))


def library_sizes(selection: Selection, column: str | None = None) -> Floats:
    """Check the counts, which may be estimated, and give each sample's reads before any filter.

    `column` must be among the selection's metadata.
    """
    totals = check_counts(all_features(selection), estimated=True)
    if column is not None:
        return depths_from(selection.obs[column], totals)
    return recorded_depths(selection, totals)


def recorded_depths(selection: Selection, totals: Floats) -> Floats:
    """The depths that a filter recorded, if the matrix is still the one it left; else `totals`.

    Samples without a record, such as those of an unfiltered cohort, have their totals.
    """
    obs = annotations(selection.adata.obs)
    if DEPTH_COLUMN not in obs:
        return totals
    record = obs.reindex(columns=[DEPTH_COLUMN, KEPT_COLUMN]).iloc[selection.matrix.rows]
    depths, kept = record.to_numpy(float, na_value=np.nan).T
    known = ~np.isnan(depths)
    if np.allclose(kept[known], totals[known], rtol=1e-6, atol=0):
        return np.where(known, np.maximum(depths, totals), totals)
    if not np.allclose(depths[known], totals[known], rtol=1e-6, atol=0):
        warn(
            "Took each sample's present total as its depth, since the counts are no longer those "
            f"for which {DEPTH_COLUMN!r} was recorded.",
            (
                "If features were only removed, keep the recorded depths with ",
                Argument("library_size", DEPTH_COLUMN),
                ".",
            ),
        )
    return totals


def record_depths(adata: AnnData, depths: Floats, kept: Floats) -> None:
    """Store each sample's depth, with the total that the matrix now has."""
    for name, reads in ((DEPTH_COLUMN, depths), (KEPT_COLUMN, kept)):
        adata.obs[name] = reads.astype(np.int64) if (reads % 1 == 0).all() else reads


def depths_from(column: pd.Series, at_least: Floats | float = 1.0) -> Floats:
    """A metadata column as read depths."""
    depths = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    if (bad := ~(np.isfinite(depths) & (depths >= at_least * (1 - 1e-9)))).any():
        raise InputError(
            f"Column {column.name!r} is not a number of reads, or is below the sample's total, "
            f"for {listing(column.index[bad])}.",
            "Correct the column, or choose another.",
            column=str(column.name),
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
    keep = selection.layer is None
    refuse_backed(selection, copy)
    if keep and layer_differs(selection, COUNTS_LAYER):
        raise InputError(
            f"X differs from the layer {COUNTS_LAYER!r}, so it may be transformed already.",
            ("Start from the counts with ", Argument("layer", COUNTS_LAYER), "."),
            "Or rename that layer.",
        )
    data, adata = detached(selection, copy=copy)
    if keep:
        adata.layers[COUNTS_LAYER] = adata.X
    adata.X = values
    note_units(adata, units)
    return data if copy else None


def layer_differs(selection: Selection, layer: str) -> bool:
    """Whether storing the whole selected matrix as a layer would lose other values."""
    if layer not in selection.adata.layers:
        return False
    other = Matrix.of(selection.adata, layer)
    pairs = zip(selection.matrix.blocks(), other.blocks(), strict=True)
    return not all(np.array_equal(a.dense(), b.dense(), equal_nan=True) for (_, a), (_, b) in pairs)


def refuse_cells(
    selection: Selection,
    is_bad: Callable[[Floats], Bools],
    *,
    fault: str,
    remedy: Sentence,
) -> None:
    """Raise an error that locates the first value for which `is_bad` holds, if there is one."""
    for features, block in selection.matrix.blocks():
        values = block.dense()
        if (bad := is_bad(values)).any():
            row, column = np.argwhere(bad)[0]
            raise InputError(
                f"{fault}: sample {selection.samples[row]!r}, feature "
                f"{selection.features[features][column]!r} is {values[row, column]:g}.",
                remedy,
            )


def _units(selection: Selection) -> tuple[str | None, ValueSummary]:
    """The units of a matrix that must be finite and not negative."""
    summary = ValueSummary.of(selection.matrix)
    if summary.low < 0 or np.isinf(summary.high):
        are_logs = summary.low < 0 and not summary.whole
        refuse_cells(
            selection,
            lambda x: (x < 0) | np.isinf(x),
            fault="These look like logs. " * are_logs + "Counts cannot be negative or infinite",
            remedy=_raw_counts_advice(selection) if are_logs else "Correct the value.",
        )
    if summary.has_gaps:
        n_gaps = sum(np.isnan(block.dense()).sum() for _, block in selection.matrix.blocks())
        refuse_cells(
            selection,
            np.isnan,
            fault=f"Counts cannot be missing, but the table has {counted(n_gaps, 'blank')}",
            remedy=(
                "If a blank means none, read it as 0 with ",
                Argument("blanks", "zero", of="io.read"),
                ".",
            ),
        )
    units = units_of(selection.adata, selection.layer, summary)
    return COUNTS if units == "genotypes" else units, summary


def _not_counts(selection: Selection, units: str | None) -> InputError:
    remedies = [_raw_counts_advice(selection)]
    if units in RELATIVE_TOTALS:
        looks = f"look like {units}"
        remedies.append(
            ("With each sample's read depth, ", Function("pp.to_counts"), " converts them.")
        )
    elif units == ESTIMATED_COUNTS:
        looks = "are not whole numbers"
        remedies.append(("Round estimated counts, as with ", Code("X.round()"), "."))
    else:
        looks = "are not whole numbers: they look like logs or normalised abundances"
    return InputError(f"This needs read counts, but the values {looks}.", *remedies)


def _raw_counts_advice(selection: Selection) -> Sentence:
    if selection.layer != COUNTS_LAYER and COUNTS_LAYER in selection.adata.layers:
        return "Pass ", Argument("layer", COUNTS_LAYER), "."
    return "Use the raw counts."
