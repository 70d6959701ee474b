"""Add up taxa to a higher rank."""

from typing import Any

from mudata import MuData

from omistat_containers.collapsing import collapse
from omistat_containers.mudata_notices import quiet_mudata
from omistat_containers.selection import (
    Container,
    modality,
    modality_name,
)
from omistat_methods.common.public import public


@public
def agglomerate(data: Container, rank: str, *, mod: str | None = None) -> Any:
    """Add up the features that share a lineage down to a rank.

    Namesakes in different families stay apart, and features that are unclassified at the rank
    are grouped under their lowest known taxon, so every read is kept.

    Parameters
    ----------
    rank
        A rank column of `var`, such as `"genus"`.

    Returns
    -------
    A new container with `obs`, the summed `X` and `layers["counts"]`, and in `var` the lineage
    and `n_features`. The tree and the stored runs, which describe the old features, are left out.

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
    result.obs = data.obs.reindex(result.obs_names)
    return result
