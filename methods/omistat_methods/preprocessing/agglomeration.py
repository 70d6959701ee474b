"""Add up taxa to a higher rank."""

from copy import deepcopy
from typing import TypeVar

from anndata import AnnData
from mudata import MuData

from omistat_containers.collapsing import collapse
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
    stay.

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
    return result
