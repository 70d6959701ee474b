"""Change a container in place. anndata has no public way; scanpy uses these methods too."""

import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.arrays import Bools
from omistat_containers.mudata_notices import quiet_mudata
from omistat_containers.notes import set_notes
from omistat_containers.selection import Container, Selection, editable, modality


def detached(selection: Selection, *, copy: bool) -> tuple[Container, AnnData]:
    """The container to change and its modality. A view gets data of its own, sparing its parent."""
    data, _ = editable(selection.container, selection.mod, copy=copy)
    if isinstance(data, MuData) and data.is_view:
        with quiet_mudata():
            data._init_as_actual(data.copy())
    adata = modality(data, selection.mod)
    set_notes(adata)  # anndata detaches a view at its first change
    return data, adata


def keep_features(data: Container, adata: AnnData, keep: Bools) -> None:
    """Narrow `adata`, which is `data` or one of its modalities."""
    adata._inplace_subset_var(keep)
    _refresh(data)


def drop_samples(data: Container, samples: pd.Index) -> None:
    """Remove samples from every modality."""
    for table in data.mod.values() if isinstance(data, MuData) else [data]:
        table._inplace_subset_obs(~table.obs_names.isin(samples))
    _refresh(data)


def _refresh(data: Container) -> None:
    if isinstance(data, MuData):
        with quiet_mudata():
            data.update()
