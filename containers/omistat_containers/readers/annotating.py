"""Join metadata and taxonomy to a table by id."""

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.arrays import Bools
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.ids import match, original_ids
from omistat_containers.mudata_notices import quiet_mudata
from omistat_containers.readers.tables import storable
from omistat_containers.selection import Missing, drop_or_raise
from omistat_containers.taxonomy import RANKS, with_ranks


def metadata_for(
    samples: pd.Index, metadata: pd.DataFrame, missing: Missing
) -> tuple[Bools, pd.DataFrame]:
    """Which samples have metadata, and their rows."""
    positions = match(samples, metadata.index, "the table and the metadata")
    found = positions >= 0
    if not found.any():
        raise InputError(
            f"The table and the metadata share no sample ids: {listing(samples, 3)} against "
            f"{listing(metadata.index, 3)}.",
            "Put the table's ids in the metadata's first column.",
        )
    if not found.all():
        drop_or_raise("no metadata", samples[~found], missing)
    rows = storable(metadata.iloc[positions[found]])
    return found, rows.set_axis(original_ids(samples[found], rows.index))


def add_metadata(adata: AnnData, metadata: pd.DataFrame, missing: Missing) -> AnnData:
    """The table with the metadata in `obs`, in place of columns of the same names."""
    found, rows = metadata_for(adata.obs_names, metadata, missing)
    adata = adata if found.all() else adata[found].copy()
    adata.obs_names = rows.index
    adata.obs = joined(adata.obs, rows)
    return adata


def add_global_metadata(mdata: MuData, metadata: pd.DataFrame, missing: Missing) -> MuData:
    """The MuData with the metadata in its own `obs`, which every modality sees."""
    found, rows = metadata_for(mdata.obs_names, metadata, missing)
    with quiet_mudata():
        mdata = mdata if found.all() else mdata[found].copy()
    mdata.obs = joined(mdata.obs, rows.set_axis(mdata.obs_names))
    return mdata


def add_taxonomy(adata: AnnData, taxonomy: pd.DataFrame) -> None:
    """Put a table of feature annotations in `var`, in place of the taxonomy that is there."""
    positions = match(adata.var_names, taxonomy.index, "the table and the taxonomy")
    if (lacking := positions < 0).all():
        raise InputError(
            f"The table and the taxonomy share no feature ids: {listing(adata.var_names, 3)} "
            f"against {listing(taxonomy.index, 3)}.",
            "Use the taxonomy made for this table.",
        )
    if lacking.any():
        warn(
            f"The taxonomy lacks {counted(int(lacking.sum()), 'feature')}, kept as unclassified: "
            f"{listing(adata.var_names[lacking])}."
        )
    rows = taxonomy.reset_index(drop=True).reindex(positions).set_axis(adata.var_names)
    own = adata.var.loc[:, ~np.isin(adata.var.columns, RANKS)]
    adata.var = joined(own, storable(with_ranks(rows)))


def joined(own: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The columns of both, row by row, with the new ones first and winning."""
    return pd.concat([new, own.loc[:, ~own.columns.isin(new.columns)].set_axis(new.index)], axis=1)
