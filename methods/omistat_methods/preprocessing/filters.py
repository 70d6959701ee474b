"""Choose features and samples, and turn relative abundances into counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Array, Bools, Floats, all_whole
from omistat_containers.counts import (
    COUNTS_LAYER,
    DEPTH_COLUMN,
    counts_at_depth,
    depths_from,
    relative_total,
)
from omistat_containers.errors import InputError, check_number
from omistat_containers.matrix import Matrix
from omistat_containers.notes import get_note, set_notes
from omistat_containers.selection import (
    Container,
    Mask,
    Selection,
    editable,
    refuse_backed,
    select,
)
from omistat_containers.subsetting import drop_samples, keep_features
from omistat_methods.common.public import public


@public
def filter_features(
    data: Container,
    *,
    min_prevalence: float = 0.0,
    min_samples: int = 1,
    min_count: float = 0,
    min_abundance: float = 0.0,
    mask_var: Mask = None,
    mod: str | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> Container | None:
    """Keep the features that pass every limit. By default, those that are not always zero.

    Parameters
    ----------
    min_prevalence
        The least share of samples in which the feature is present (not zero or missing).
    min_samples
        The least number of samples in which it is present.
    min_count
        The least total over all samples.
    min_abundance
        The least mean share of a sample's total, from 0 to 1.

    Returns
    -------
    Drops features from the table, or from a copy, which is returned. For counts,
    `obs["omistat_depth"]` first records each sample's reads, unless it already does.

    Examples
    --------
    >>> import omistat as om, pandas as pd
    >>> adata = om.io.read(pd.DataFrame({"a": [5, 2], "b": [0, 4]}, index=["s1", "s2"]))
    >>> om.pp.filter_features(adata, min_prevalence=0.6)
    >>> list(adata.var_names), adata.obs["omistat_depth"].tolist()
    (['a'], [5, 6])
    """
    check_number("min_prevalence", min_prevalence, 0, 1)
    check_number("min_samples", min_samples, 0, whole=True)
    check_number("min_count", min_count, 0)
    check_number("min_abundance", min_abundance, 0, 1)
    whole = select(data, mod=mod, layer=layer)
    if min_prevalence or min_samples > 1 or min_count or min_abundance:
        _refuse_transformed(whole)
    keep = np.zeros(whole.matrix.shape[1], bool)
    keep[select(data, mod=mod, layer=layer, mask_var=mask_var).matrix.columns] = True
    totals, _, is_counts = _sample_sums(whole)
    n_samples = len(totals)
    weights = np.divide(1 / n_samples, totals, out=np.zeros(n_samples), where=totals > 0)
    for features, values in _blocks(whole.matrix):
        present = _sums(values != 0, axis=0)
        keep[features] &= (present >= min_samples) & (present / n_samples >= min_prevalence)
        if min_count:
            keep[features] &= _sums(values, axis=0) >= min_count
        if min_abundance:
            keep[features] &= values.T @ weights >= min_abundance * (1 - 1e-12)
    return _keep(whole, totals if is_counts else None, keep, "feature", copy)


@public
def filter_samples(
    data: Container,
    *,
    min_count: float = 0,
    min_features: int = 1,
    mask_obs: Mask = None,
    mod: str | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> Container | None:
    """Keep the samples that pass every limit. By default, those that are not empty.

    Parameters
    ----------
    min_count
        The least total over the features that the table has now.
    min_features
        The least number of features present (not zero or missing).

    Returns
    -------
    Drops samples from the table, or from a copy, which is returned. A MuData loses them in
    every modality. For counts, `obs["omistat_depth"]` first records each sample's reads.

    Examples
    --------
    >>> import omistat as om, pandas as pd
    >>> adata = om.io.read(pd.DataFrame({"a": [900, 2], "b": [300, 4]}, index=["s1", "s2"]))
    >>> list(om.pp.filter_samples(adata, min_count=1000, copy=True).obs_names)
    ['s1']
    """
    check_number("min_count", min_count, 0)
    check_number("min_features", min_features, 0, whole=True)
    whole = select(data, mod=mod, layer=layer)
    if min_count or min_features > 1:
        _refuse_transformed(whole)
    keep = np.zeros(whole.matrix.shape[0], bool)
    keep[select(data, mod=mod, layer=layer, mask_obs=mask_obs).matrix.rows] = True
    totals, present, is_counts = _sample_sums(whole)
    keep &= (present >= min_features) & ((totals >= min_count) | (min_count == 0))
    return _keep(whole, totals if is_counts else None, keep, "sample", copy)


@public
def to_counts(
    data: Container, depth: str, *, mod: str | None = None, copy: bool = False
) -> Container | None:
    """Turn proportions, percentages or CPM into counts, given each sample's read depth.

    Parameters
    ----------
    depth
        The `obs` column with the number of reads that the relative abundances are shares of.

    Returns
    -------
    `X` becomes share × depth, rounded; `layers["relative"]` keeps the old values, and
    `obs["omistat_depth"]` the depths.

    Examples
    --------
    >>> import omistat as om, pandas as pd
    >>> adata = om.io.read(pd.DataFrame({"a": [0.25], "b": [0.75]}, index=["s1"]))
    >>> adata.obs["reads"] = [200]
    >>> om.pp.to_counts(adata, "reads", copy=True).X.tolist()
    [[50, 150]]
    """
    if not isinstance(depth, str):
        raise InputError("depth must be the name of an obs column. Store the depths in obs first.")
    selection = select(data, mod=mod, columns=[depth])
    total = relative_total(selection)
    if total is None:
        raise InputError("The values are counts already. Leave out to_counts.")
    depths = depths_from(selection.obs[depth])
    refuse_backed(selection, copy)
    reads = sparse.csr_matrix(counts_at_depth(selection.matrix, depths / total), dtype=np.int64)
    counts = reads if sparse.issparse(selection.matrix.take(slice(1)).stored()) else reads.toarray()
    data, adata = editable(data, selection.mod, copy=copy)
    set_notes(adata, units="counts")  # first, as this detaches a view from its parent
    adata.layers["relative"] = adata.X
    adata.X = counts
    # Rounding can lift a total a few reads above the depth.
    adata.obs[DEPTH_COLUMN] = np.maximum(np.rint(depths), _sums(counts, axis=1)).astype(np.int64)
    return data if copy else None


def _blocks(matrix: Matrix) -> Iterator[tuple[slice, Any]]:
    """Runs of features, with zeros for gaps; sparse ones stay sparse."""
    for features, block in matrix.blocks():
        if sparse.issparse(block.source) and block.missing_value is None:
            values = block.csc()
            values.data[np.isnan(values.data)] = 0
            yield features, values
        else:
            dense = block.dense()
            yield features, np.where(np.isnan(dense), 0, dense)


def _sums(values: Any, axis: int) -> Array:
    return np.asarray(values.sum(axis=axis)).ravel()


def _sample_sums(selection: Selection) -> tuple[Floats, Floats, bool]:
    """Each sample's total and number of features present, and whether the values are counts."""
    totals, present = np.zeros((2, selection.matrix.shape[0]))
    is_counts = bool(selection.layer) or get_note(selection.adata, "units") in (None, "counts")
    for _, values in _blocks(selection.matrix):
        totals += _sums(values, axis=1)
        present += _sums(values != 0, axis=1)
        stored = values.data if sparse.issparse(values) else values
        is_counts = is_counts and bool((stored >= 0).all()) and all_whole(stored)
    return totals, present, is_counts and bool(np.isfinite(totals).all())


def _refuse_transformed(selection: Selection) -> None:
    """After a transform nothing is zero and totals are not reads, so limits would mislead."""
    units = None if selection.layer else get_note(selection.adata, "units")
    if units not in (None, "counts") and COUNTS_LAYER in selection.adata.layers:
        raise InputError(
            f'X holds {units}, but the limits are for counts. Pass layer="{COUNTS_LAYER}".'
        )


def _keep(
    selection: Selection, depths: Floats | None, keep: Bools, what: str, copy: bool
) -> Container | None:
    if not keep.any():
        raise InputError(f"No {what} passes the filter. Lower the limits.")
    refuse_backed(selection, copy)
    if depths is None and COUNTS_LAYER in selection.adata.layers:  # X has been transformed
        counts = select(selection.container, mod=selection.mod, layer=COUNTS_LAYER)
        totals, _, is_counts = _sample_sums(counts)
        depths = totals if is_counts else None
    data, adata = editable(selection.container, selection.mod, copy=copy)
    set_notes(adata)  # detaches a view from its parent
    if depths is not None and DEPTH_COLUMN not in adata.obs:
        adata.obs[DEPTH_COLUMN] = depths.astype(np.int64)
    if what == "feature":
        keep_features(data, adata, keep)
    else:
        drop_samples(data, adata.obs_names[~keep])
    return data if copy else None
