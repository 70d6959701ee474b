"""Log transforms that make counts fit for methods that assume roughly normal values."""

from dataclasses import replace

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.counts import (
    COUNTS_LAYER,
    library_sizes,
    refuse_cells,
    refuse_empty,
    replace_values,
)
from omistat_containers.errors import check_number, check_size
from omistat_containers.notes import get_note, note_step
from omistat_containers.selection import Container, Selection, as_columns, modality, select
from omistat_containers.units import ValueSummary, units_of
from omistat_methods.common.public import public
from omistat_methods.preprocessing.zeros import PSEUDOCOUNT


@public
def log_cpm(
    data: Container,
    *,
    prior_count: float = 2.0,
    library_size: str | None = None,
    mod: str | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> Container | None:
    """Turn read counts into log₂ counts per million, as edgeR's `cpm(log=TRUE)` does.

    The prior count is scaled to each sample's depth, so a zero has the same value in all samples.
    Estimated counts, such as salmon's, are accepted.

    Parameters
    ----------
    prior_count
        The count added in a sample of average depth.
    library_size
        A metadata column of read depths. By default each sample's total before any filter.

    Returns
    -------
    None, or a copy if `copy`. Sets `X`, and keeps the old `X` in `layers["counts"]`.

    Examples
    --------
    >>> import anndata, numpy as np, omistat as om
    >>> adata = anndata.AnnData(np.array([[0, 100, 900], [0, 400, 1600]]))
    >>> om.pp.log_cpm(adata)
    >>> adata.X.round(1)
    array([[10.4, 16.6, 19.8],
           [10.4, 17.6, 19.6]])
    """
    check_number("prior_count", prior_count, 0, exclusive=True)
    selection = select(data, mod=mod, layer=layer, columns=as_columns(library_size))
    depths = library_sizes(selection, library_size)
    prior = prior_count / depths.mean()
    values = selection.matrix.dense() / depths[:, None]
    values += prior
    values *= 1e6 / (1 + 2 * prior)
    step = f"Counts were transformed to log2 counts per million, with a prior of {prior_count:g}."
    return _store(selection, np.log2(values, out=values), "log2 CPM", step, copy)


@public
def clr(
    data: Container,
    *,
    pseudocount: float | None = None,
    mod: str | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> Container | None:
    """Turn counts or proportions into centred log ratios: natural logs less each sample's mean.

    Parameters
    ----------
    pseudocount
        Added to every value. By default 0.5 for counts that include zeros, and otherwise 0.
        Proportions with zeros need a value, or `om.pp.replace_zeros` first.

    Returns
    -------
    None, or a copy if `copy`. Sets `X`, and keeps the old `X` in `layers["counts"]`.

    Examples
    --------
    >>> import anndata, numpy as np, omistat as om
    >>> adata = anndata.AnnData(np.array([[1, 10, 100], [5, 5, 5]]))
    >>> om.pp.clr(adata)
    >>> adata.X[0, [0, 2]].round(2)
    array([-2.3,  2.3])
    """
    check_number("pseudocount", 0 if pseudocount is None else pseudocount, 0)
    selection = select(data, mod=mod, layer=layer)
    matrix = selection.matrix
    what = "The log ratios of {:,} × {:,}, which are dense,".format(*matrix.shape)
    check_size(
        what, 8 * matrix.shape[0] * matrix.shape[1], "Filter or agglomerate the features first."
    )
    summary = ValueSummary.of(matrix)
    if summary.low < 0 or summary.has_gaps or np.isinf(summary.high):
        _refuse_unusable(selection)
    refuse_empty(selection.samples[summary.totals == 0])
    if pseudocount is None and summary.low == 0 and summary.whole:
        pseudocount = PSEUDOCOUNT
    if summary.low == 0 and not pseudocount:
        refuse_cells(
            selection,
            lambda x: x == 0,
            fault="Zero has no logarithm",
            remedy="Start from the counts, or pass a pseudocount below the smallest value.",
        )
    closed = layer is None and units_of(selection.adata, summary=summary) == "proportions"
    logs = np.add(matrix.dense(), pseudocount or 0)
    np.log(logs, out=logs)
    logs -= logs.mean(axis=1, keepdims=True)
    recorded = get_note(selection.adata, "units") == "proportions"
    if closed and recorded and COUNTS_LAYER in selection.adata.layers:
        selection = replace(selection, layer=COUNTS_LAYER)  # replace_zeros has kept the counts
    added = f", after adding {pseudocount:g}" if pseudocount else ""
    step = f"Values were transformed to centred log ratios{added}."
    return _store(selection, logs, "centred log ratios", step, copy)


def _refuse_unusable(selection: Selection) -> None:
    """Locate a value without a logarithm. Of a sparse matrix, only its block is made dense."""
    for features, block in selection.matrix.blocks():
        stored = block.csc().data
        if not np.all(np.isfinite(stored) & (stored > 0)):
            refuse_cells(
                replace(selection, matrix=selection.matrix.take(features)),
                lambda x: ~(np.isfinite(x) & (x >= 0)),
                fault="Log ratios need values that are not negative, infinite or missing",
                remedy="Start from the counts or proportions.",
            )


def _store(
    selection: Selection, values: Floats, units: str, step: str, copy: bool
) -> Container | None:
    changed = replace_values(selection, values, units=units, copy=copy)
    note_step(modality(selection.container if changed is None else changed, selection.mod), step)
    return changed
