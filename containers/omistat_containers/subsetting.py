"""Subset a container in place. anndata has no public way; scanpy uses these methods too."""

import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.arrays import Bools
from omistat_containers.mudata_notices import quiet_mudata
from omistat_containers.selection import Container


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
