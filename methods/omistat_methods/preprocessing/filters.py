"""Choose features and samples, and turn relative abundances into counts."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.counts import (
    COUNTS_LAYER,
    counts_at_depth,
    depths_from,
    layer_differs,
    record_depths,
    recorded_depths,
    relative_total,
)
from omistat_containers.errors import InputError, check_number, counted
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument
from omistat_containers.notes import note_step
from omistat_containers.selection import Container, Mask, Selection, refuse_backed, select
from omistat_containers.subsetting import detached, drop_samples, keep_features
from omistat_containers.units import (
    ADDITIVE,
    COUNTS,
    ESTIMATED_COUNTS,
    ValueSummary,
    note_units,
    units_of,
)
from omistat_methods.common.public import public

_RELATIVE_LAYER = "relative"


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
    `obs["omistat_depth"]` keeps each sample's reads from before the first filter, for as long as
    its total stays the one in `obs["omistat_kept"]`.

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
    has_limits = bool(min_prevalence or min_samples > 1 or min_count or min_abundance)
    totals, units = _totals(whole, has_limits)
    keep = np.zeros(whole.matrix.shape[1], bool)
    keep[select(data, mod=mod, layer=layer, mask_var=mask_var).matrix.columns] = True
    n_samples = len(totals)
    weights = np.divide(1 / n_samples, totals, out=np.zeros(n_samples), where=totals > 0)
    for features, values in _blocks(whole.matrix):
        present = _sums(values != 0, axis=0)
        keep[features] &= (present >= min_samples) & (present / n_samples >= min_prevalence)
        if min_count:
            keep[features] &= _sums(values, axis=0) >= min_count
        if min_abundance:
            keep[features] &= values.T @ weights >= min_abundance * (1 - 1e-12)
    rules = {
        "were on a given list": mask_var is not None,
        f"were present in at least {counted(min_samples, 'sample')}": min_samples > has_limits,
        f"were present in at least {100 * min_prevalence:g}% of the samples": min_prevalence,
        f"had a total of at least {min_count:,g}": min_count,
        f"had a mean share of at least {100 * min_abundance:g}%": min_abundance,
    }
    return _keep(whole, totals, units, keep, "feature", rules, copy)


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
    every modality. For counts, `obs["omistat_depth"]` has each sample's reads.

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
    totals, units = _totals(whole, bool(min_count or min_features > 1))
    keep = np.zeros(whole.matrix.shape[0], bool)
    keep[select(data, mod=mod, layer=layer, mask_obs=mask_obs).matrix.rows] = True
    present = sum(_sums(values != 0, axis=1) for _, values in _blocks(whole.matrix))
    keep &= (present >= min_features) & ((totals >= min_count) | (min_count == 0))
    rules = {
        "were on a given list": mask_obs is not None,
        f"had at least {counted(min_features, 'feature')}": min_features > (min_count > 0),
        f"had a total of at least {min_count:,g}": min_count,
    }
    return _keep(whole, totals, units, keep, "sample", rules, copy)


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
    selection = select(data, mod=mod, columns=[depth])
    total = relative_total(selection)
    if total is None:
        raise InputError("The values are counts already.", "Use them as they are.")
    if layer_differs(selection, _RELATIVE_LAYER):
        raise InputError(
            f"The old values would replace the layer {_RELATIVE_LAYER!r}.", "Rename that layer."
        )
    depths = depths_from(selection.obs[depth])
    refuse_backed(selection, copy)
    reads = sparse.csr_matrix(counts_at_depth(selection.matrix, depths / total), dtype=np.int64)
    counts = reads if sparse.issparse(selection.matrix.take(slice(1)).stored()) else reads.toarray()
    data, adata = detached(selection, copy=copy)
    adata.layers[_RELATIVE_LAYER] = adata.X
    adata.X = counts
    note_units(adata, COUNTS)
    kept = _sums(counts, axis=1)  # rounding can lift these a few reads above the depths
    record_depths(adata, np.maximum(np.rint(depths), kept), kept)
    note_step(adata, f"Relative abundances were turned into counts at the depths in {depth}.")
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


def _totals(selection: Selection, has_limits: bool = False) -> tuple[Floats, str | None]:
    """Each sample's total, and the units. After a transform, limits on counts would mislead."""
    summary = ValueSummary.of(selection.matrix)
    units = units_of(selection.adata, selection.layer, summary)
    is_original = selection.layer is not None or units in (COUNTS, ESTIMATED_COUNTS)
    if has_limits and not is_original and layer_differs(selection, COUNTS_LAYER):
        raise InputError(
            f"X holds {units or 'transformed values'}, but the limits are for counts.",
            ("Pass ", Argument("layer", COUNTS_LAYER), "."),
        )
    return summary.totals, units


def _keep(
    selection: Selection,
    totals: Floats,
    units: str | None,
    keep: Bools,
    what: Literal["sample", "feature"],
    rules: Mapping[str, object],
    copy: bool,
) -> Container | None:
    """Apply a filter, and record the depths and the `rules` that were in force."""
    if not keep.any():
        raise InputError(f"No {what} passes the filter.", "Lower the limits.")
    refuse_backed(selection, copy)
    record = _depths_and_kept(selection, totals, units, keep if what == "feature" else None)
    data, adata = detached(selection, copy=copy)
    if record is not None:
        record_depths(adata, *record)
    if what == "feature":
        keep_features(data, adata, keep)
    else:
        drop_samples(data, adata.obs_names[~keep])
    if selection.layer is None and units in ADDITIVE:
        note_units(adata, units)  # the totals may no longer show them
    if applied := " and ".join(rule for rule, is_used in rules.items() if is_used):
        kept = f"the {keep.sum():,} that {applied} were kept"
        note_step(adata, f"Of {counted(len(keep), what)}, {kept}.")
    return data if copy else None


def _depths_and_kept(
    selection: Selection, totals: Floats, units: str | None, features: Bools | None
) -> tuple[Floats, Floats] | None:
    """Each sample's reads before any filter, and in the `features` that stay. None if no counts."""
    if units not in (COUNTS, ESTIMATED_COUNTS) and COUNTS_LAYER in selection.adata.layers:
        selection = select(selection.container, mod=selection.mod, layer=COUNTS_LAYER)
        totals, units = _totals(selection)
    if units not in (COUNTS, ESTIMATED_COUNTS):
        return None
    kept = totals if features is None else ValueSummary.of(selection.matrix.take(features)).totals
    return recorded_depths(selection, totals), kept
