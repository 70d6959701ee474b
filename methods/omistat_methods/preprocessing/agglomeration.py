"""Add up taxa to a higher rank."""

from copy import deepcopy
from typing import TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.arrays import Array
from omistat_containers.collapsing import collapse
from omistat_containers.errors import listing, warn
from omistat_containers.mudata_notices import quiet_mudata
from omistat_containers.selection import (
    modality,
    modality_name,
)
from omistat_methods.common.public import public

_Data = TypeVar("_Data", AnnData, MuData)


@public
def agglomerate(data: _Data, rank: str, *, mod: str | None = None) -> _Data:
    """Add up the features that share a lineage down to a rank.

    Namesakes in different families stay apart, and features that are unclassified at the rank
    are grouped under their lowest known taxon, so every read is kept.

    Parameters
    ----------
    rank
        A rank column of `var`, such as `"genus"`.

    Returns
    -------
    A new container with the summed `X` and `layers["counts"]`, and in `var` the lineage and
    `n_features`. In the tree each taxon takes the tip of its most abundant member. The table's
    stored runs, which describe the old features, are left out; `obs`, `obsm` and the rest of `uns`
    stay. So do a MuData's own `var` columns and `varm`, with gaps for the new taxa.

    Examples
    --------
    >>> import omistat as om, pandas as pd
    >>> counts = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, index=["s1", "s2"])
    >>> genera = pd.DataFrame({"Genus": ["Blautia", "Blautia"]}, index=["a", "b"])
    >>> om.pp.agglomerate(om.io.read(counts, taxonomy=genera), "genus").to_df()
        Blautia
    s1        4
    s2        6
    """
    collapsed = collapse(modality(data, mod), rank)
    if not isinstance(data, MuData):
        return collapsed
    chosen = modality_name(data, mod)
    tables = {name: collapsed if name == chosen else t.copy() for name, t in data.mod.items()}
    with quiet_mudata():
        result = MuData(tables)
        result = (
            result if result.obs_names.equals(data.obs_names) else result[data.obs_names].copy()
        )
    result.obs = data.obs.copy()
    result.uns = deepcopy(dict(data.uns))
    for slot in ("obsm", "obsp"):
        for key in getattr(data, slot).keys() - data.mod.keys():  # those are mudata's own masks
            getattr(result, slot)[key] = getattr(data, slot)[key].copy()
    _keep_feature_notes(data, result, str(chosen))
    return result


def _keep_feature_notes(old: MuData, new: MuData, chosen: str) -> None:
    """Carry over the MuData's own `var` columns and `varm`. The new taxa get gaps."""
    places = np.full(new.n_vars, -1)
    for name in old.mod.keys() - {chosen}:
        places[_positions(new, name)] = _positions(old, name)

    def moved(frame: pd.DataFrame) -> pd.DataFrame:
        kinds = {"b": "boolean", "O": "category"}  # which can be saved with gaps
        nullable = frame.astype({c: kinds.get(t.kind, t) for c, t in frame.dtypes.items()})
        return nullable.reset_index(drop=True).reindex(places).set_axis(new.var_names)

    own = [c for c in old.var if c not in new.var and not str(c).startswith(f"{chosen}:")]
    new.var[own] = moved(old.var[own])
    lost = list(old.varp)
    for key in old.varm.keys() - old.mod.keys():
        if isinstance(values := old.varm[key], pd.DataFrame):
            new.varm[key] = moved(values)
        elif isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            new.varm[key] = np.where(places >= 0, values[places].T, np.nan).T
        else:
            lost.append(key)
    if lost:
        warn(f"Left out {listing(sorted(lost))}, which cannot follow the features' merging.")


def _positions(data: MuData, mod: str) -> Array:
    """Where a modality's features lie among all. `varmap` counts from 1, with 0 for the others."""
    return np.argsort(np.ravel(data.varmap[mod]))[data.n_vars - data.mod[mod].n_vars :]
