"""Put several tables on the same samples."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData
from scipy import sparse

from omistat_containers.annotating import joined, metadata_for, refuse_or_drop
from omistat_containers.errors import InputError, listing
from omistat_containers.ids import match, n_matches
from omistat_containers.mudata_notices import quiet_mudata
from omistat_containers.notes import get_note, set_notes
from omistat_containers.readers.tables import new_table
from omistat_containers.selection import Missing, check_unique


def aligned(tables: Mapping[str, AnnData], missing: Missing) -> MuData:
    """Copies of the tables on the samples they share, in the order and spelling of the first."""
    for name, table in tables.items():
        if not isinstance(name, str) or name in ("", ".", "..") or "/" in name:
            raise InputError(f'A modality cannot be named {name!r}. Use text without "/".')
        if not isinstance(table, AnnData):
            raise InputError(f"{name!r} has several modalities itself. Pass them one by one.")
        check_unique(table.obs_names, f"{name!r} sample")
        check_unique(table.var_names, f"{name!r} feature")
    first = next(iter(tables))
    samples = tables[first].obs_names
    positions = {}
    for name, table in tables.items():
        positions[name] = at = match(samples, table.obs_names, f"{first!r} and {name!r}")
        if (at < 0).all():
            raise _unrelated(first, name, tables)
        extra = table.obs_names.delete(at[at >= 0])
        refuse_or_drop(samples[at < 0], f"no {name!r} data", missing)
        refuse_or_drop(extra, f"{name!r} data but no {first!r} data", missing)
    shared = np.all([at >= 0 for at in positions.values()], axis=0)
    if not shared.any():
        raise InputError(f"No sample is in all of {listing(tables)}. Combine fewer tables.")
    copies = {name: tables[name][at[shared]].to_memory(copy=True) for name, at in positions.items()}
    for table in copies.values():
        table.obs_names = samples[shared]
    with quiet_mudata():
        return MuData(copies)


def add_global_metadata(mdata: MuData, metadata: pd.DataFrame, missing: Missing) -> MuData:
    """The MuData with the metadata in its own `obs`, which every modality sees."""
    found, rows = metadata_for(mdata.obs_names, metadata, missing)
    with quiet_mudata():
        mdata = mdata if found.all() else mdata[found].copy()
    mdata.obs = joined(mdata.obs, rows.set_axis(mdata.obs_names))
    return mdata


def _unrelated(first: str, other: str, tables: Mapping[str, AnnData]) -> InputError:
    remedy = "Give the samples the same ids in both."
    for right, wrong in ((first, other), (other, first)):
        if n_matches(tables[right].obs_names, tables[wrong].var_names):
            remedy = f"{wrong!r} looks transposed, as its features match: transpose it."
            break
    return InputError(
        f"{first!r} and {other!r} share no sample ids: {listing(tables[first].obs_names, 3)} "
        f"against {listing(tables[other].obs_names, 3)}. {remedy}"
    )


def stacked(tables: Sequence[AnnData], names: Sequence[str] | None = None) -> AnnData:
    """The samples of several files as one table, with 0 for a taxon that a file does not list."""
    units = {get_note(table, "units") for table in tables}
    if len(units) > 1:
        found = listing(sorted(unit or "other values" for unit in units))
        raise InputError(f"The files hold different units: {found}. Read each kind by itself.")
    obs = pd.concat([table.obs for table in tables])
    if names is not None:
        if any(table.n_obs != 1 for table in tables):
            raise InputError("In {sample: path}, each file must hold one sample. Pass a list.")
        obs.index = pd.Index(names)
    check_unique(obs.index, "sample")
    var = pd.concat([table.var for table in tables])
    var = var[~var.index.duplicated()]
    additive = units <= {"counts", "proportions", "percentages"}
    if not additive and any(table.n_vars < len(var) for table in tables):
        raise InputError("The files list different features. Merge them before reading.")
    blocks = []
    for table in tables:
        values = sparse.coo_matrix(table.X)
        columns = var.index.get_indexer(table.var_names)[values.col]
        blocks.append(
            sparse.csr_matrix((values.data, (values.row, columns)), (table.n_obs, len(var)))
        )
    adata = new_table(sparse.vstack(blocks), obs, var, units=units.pop())
    set_notes(adata, missing_value=get_note(tables[0], "missing_value"))
    return adata
