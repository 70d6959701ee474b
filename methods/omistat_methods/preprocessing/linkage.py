"""Thin markers that are in linkage disequilibrium."""

import numpy as np
from anndata import AnnData

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.errors import InputError, check_number
from omistat_containers.matrix import BLOCK_CELLS, Matrix
from omistat_containers.messages import Argument
from omistat_containers.notes import get_note, note_step, set_notes
from omistat_containers.selection import Container, Mask, annotations, select
from omistat_containers.subsetting import detached, keep_features
from omistat_methods.common.public import public

_BLOCK_WIDTH = 256
_ROUNDING = 1e-5  # of a squared correlation in single precision


@public
def prune_ld(
    data: Container,
    *,
    r2: float = 0.9,
    window: int = 100,
    key_added: str | None = None,
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    copy: bool = False,
) -> Container | None:
    """Remove markers that are constant or nearly copy an earlier one.

    Markers must be in genome order. Going along them, one is kept unless it is too strongly
    correlated with a kept one shortly before it. A missing value counts as its marker's mean.

    Parameters
    ----------
    r2
        The squared correlation from which a marker is removed.
    window
        How many markers back to look.
    key_added
        Remove nothing, and mark the markers to keep in this `var` column, for `mask_background=`
        of `tl.ascend`. Backed and lazy matrices need this.
    mask_obs
        Samples to estimate the correlations from. All samples stay.

    Returns
    -------
    None, or a copy if `copy`.

    Examples
    --------
    >>> import omistat as om
    >>> mdata = om.sim.two_tier(200, 500, 5, genotypes=True)
    >>> om.pp.prune_ld(mdata, r2=0.5, mod="background")
    >>> mdata["background"].n_vars < 500
    True
    """
    check_number("r2", r2, 0.001, 1)
    check_number("window", window, 1, 10_000, whole=True)
    selection = select(data, mod=mod, layer=layer, mask_obs=mask_obs)
    if key_added is None and (selection.adata.isbacked or not selection.matrix.in_memory):
        raise InputError(
            "Markers cannot be removed from a matrix on disk.",
            (
                "Mark them with ",
                Argument("key_added", "pruned"),
                ", and pass ",
                Argument("mask_background", "pruned", of="tl.ascend"),
                ".",
            ),
        )
    if key_added is not None:
        _check_key(selection.adata, key_added)
    keep = _unlinked(selection.matrix, r2, window)
    if not keep.any():
        raise InputError("Every marker is constant or missing in the samples used.", "Check them.")
    data, adata = detached(selection, copy=copy)
    if key_added is None:
        keep_features(data, adata, keep)
    else:
        adata.var = annotations(adata.var).assign(**{key_added: keep})
        set_notes(adata, pruning_columns=sorted({*_own_columns(adata), key_added}))
    note_step(
        adata,
        f"Pruning for linkage disequilibrium (r² below {r2:g} within {window:,} markers) "
        f"{'kept' if key_added is None else 'marked'} {keep.sum():,} of {len(keep):,} markers.",
    )
    return data if copy else None


def _own_columns(adata: AnnData) -> list[str]:
    """The `var` columns that earlier calls wrote, and later ones may replace."""
    columns = get_note(adata, "pruning_columns")
    return [] if columns is None else [str(name) for name in columns]


def _check_key(adata: AnnData, key: str) -> None:
    subject = Argument("key_added", key)
    if not key or "/" in key:
        raise InputError((subject, " cannot name a column."), "Use text without slashes.")
    var = annotations(adata.var)
    if key in var and not (key in _own_columns(adata) and var[key].dtype == bool):
        raise InputError((subject, " would replace a column of var."), "Choose another name.")


def _unlinked(matrix: Matrix, r2: float, window: int) -> Bools:
    """The markers to keep. Only a block and the kept markers just before it are in memory."""
    n_samples, n_markers = matrix.shape
    keep = np.zeros(n_markers, bool)
    recent, places = np.empty((0, n_samples), np.float32), np.empty(0, np.int64)
    for span, block in matrix.blocks(min(BLOCK_CELLS, _BLOCK_WIDTH * n_samples)):
        markers = _unit_rows(block.dense())
        keep[span] = markers.any(axis=1)
        own = np.arange(span.start, span.stop)
        recent, places = np.vstack([recent, markers]), np.append(places, own)
        distance = own[:, None] - places
        linked = ((markers @ recent.T) ** 2 >= r2 - _ROUNDING) & (distance > 0)
        linked &= distance <= window
        for row in np.flatnonzero(linked.any(axis=1)):
            keep[own[row]] = not keep[places[linked[row]]].any()
        needed = keep[places] & (places >= span.stop - window)
        recent, places = recent[needed], places[needed]
    return keep


def _unit_rows(values: Floats) -> Array:
    """Markers × samples, centred and of unit length; 0 for gaps and for constant markers."""
    present = np.isfinite(values)
    values = np.where(present, values, np.nan)
    values -= np.fmin.reduce(values, axis=0)  # exactly 0 where constant
    values[~present] = 0
    values -= values.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    values *= present
    lengths = np.sqrt(np.einsum("ij,ij->j", values, values))
    values /= np.where(lengths > 0, lengths, 1)
    return values.T.astype(np.float32)
