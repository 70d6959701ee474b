"""Select the background and the foreground from a MuData, or from one AnnData."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from anndata import AnnData
from mudata import MuData

from omistat_containers.errors import InputError, listing, unknown
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument
from omistat_containers.selection import (
    Container,
    Mask,
    Missing,
    Selection,
    align,
    annotations,
    modality,
    select,
)


def select_tiers(
    data: Container,
    names: tuple[str, str],
    masks: tuple[Mask, Mask],
    *,
    tier: str,
    layer: str | Mapping[str, str] | None,
    mask_obs: Mask,
    columns: list[str],
    missing: Missing,
) -> tuple[Selection, Selection]:
    """The background and the foreground, in that order, on the same samples."""
    if names[0] == names[1]:
        raise InputError(
            f"The background and the foreground are both {names[0]!r}.",
            "Name two tiers.",
            argument="foreground",
        )
    layers = dict(layer) if isinstance(layer, Mapping) else {names[1]: layer}
    for name in layers.keys() - set(names):
        raise unknown("tier for a layer", name, names)
    mods = names if isinstance(data, MuData) else (None, None)
    background_obs, foreground_obs = (annotations(modality(data, mod).obs) for mod in mods)
    from_background = [c for c in columns if c in background_obs and c not in foreground_obs]
    wanted = (from_background, [c for c in columns if c not in from_background])
    if isinstance(mask_obs, str) and mods[0] is not None:
        owners = (background_obs, foreground_obs)
        owner = [mod for mod, obs in zip(mods, owners, strict=True) if mask_obs in obs]
        if len(owner) == 1 and mask_obs not in data.obs:  # it must reach the other tier too
            mask_obs = list(select(data, mod=owner[0], mask_obs=mask_obs).samples)
    selections = []
    for name, mod, mask, own_columns in zip(names, mods, masks, wanted, strict=True):
        selection = select(
            data,
            mod=mod,
            layer=layers.get(name),
            mask_obs=mask_obs,
            mask_var=mask,
            columns=own_columns,
            missing=missing,
        )
        selections.append(selection if mod is not None else _within_tier(selection, tier, name))
    foreground, background = align(selections[1], selections[0])
    return background, foreground


def _within_tier(selection: Selection, tier: str, name: str) -> Selection:
    var = annotations(selection.adata.var)
    if tier not in var:
        raise InputError(
            f"A single table must say which tier each feature is in, and its features have no "
            f"column {tier!r}.",
            ("Name that column with ", Argument("tier"), f": {listing(var.columns)}."),
            "Or give a table, or a modality, for each tier.",
            argument="tier",
        )
    labels = var[tier].astype(str)
    if name not in set(labels):
        raise unknown("tier", name, labels.unique())
    inside = np.asarray(labels == name)[selection.matrix.columns]
    if not inside.any():
        raise InputError(f"The mask leaves no feature of the tier {name!r}.", "Widen it.")
    return replace(selection, matrix=selection.matrix.take(inside))


def as_own_table(selection: Selection, tier: str, name: str) -> Selection:
    """A tier as if the other were not in its container, so that the other cannot set its scale."""
    if selection.mod is not None:
        return selection
    var = annotations(selection.adata.var)
    columns = np.flatnonzero(var[tier].astype(str) == name)
    values = replace(selection.matrix, columns=columns).stored()
    matrix = Matrix.whole(values, selection.matrix.missing_value)
    chosen = matrix.take(np.searchsorted(columns, selection.matrix.columns))
    return replace(selection, container=AnnData(var=var.iloc[columns, :0]), matrix=chosen)
