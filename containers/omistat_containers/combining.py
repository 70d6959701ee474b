"""Put several tables on the same samples."""

import os
from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.annotating import add_global_metadata, refuse_or_drop
from omistat_containers.arguments import checked
from omistat_containers.errors import InputError, check_choice, listing, warn
from omistat_containers.ids import match, n_matches
from omistat_containers.mudata_notices import quiet_mudata
from omistat_containers.readers.metadata import read_metadata
from omistat_containers.readers.orientation import matching_axis
from omistat_containers.readers.source import FilePath
from omistat_containers.reading import Annotations, read
from omistat_containers.selection import Missing, check_unique


@checked
def combine(
    tables: Mapping[str, AnnData | pd.DataFrame | FilePath],
    *,
    metadata: Annotations = None,
    missing: Missing = "raise",
) -> MuData:
    """Join tables on the same samples into a MuData, aligned by sample id.

    Parameters
    ----------
    tables
        `{name: table}`, where a table is an AnnData or anything that `read` takes.
    metadata
        A file or DataFrame of sample metadata, for the MuData's `obs`.
    missing
        Whether samples that lack a modality or metadata `"raise"` an error or `"drop"` out.

    Returns
    -------
    A MuData of copies, each with the samples in the order of the first table.

    Examples
    --------
    >>> import omistat as om, pandas as pd
    >>> taxa = pd.DataFrame({"Blautia": [3, 0]}, index=["a", "b"])
    >>> acids = pd.DataFrame({"butyrate": [0.2, 1.5]}, index=["b", "a"])
    >>> om.io.combine({"taxa": taxa, "acids": acids})["acids"].X.ravel().tolist()
    [1.5, 0.2]
    """
    check_choice("missing", missing, ("raise", "drop"))
    if not isinstance(tables, Mapping) or not tables:
        raise InputError('Name the tables to combine, as in {"taxa": counts, "genes": expression}.')
    modalities = {
        name: table if isinstance(table, AnnData) else read(table) for name, table in tables.items()
    }
    first = next(iter(modalities.values()))
    axes = [first.obs_names, first.var_names]
    obs = None if metadata is None else read_metadata(metadata, ids=axes)
    ids = first.obs_names if obs is None else obs.index
    for name, table in modalities.items():
        is_file = isinstance(tables[name], str | os.PathLike) and isinstance(table, AnnData)
        if is_file and matching_axis(table.obs_names, table.var_names, ids) == "columns":
            warn(f"Transposed {name!r}, since the samples' ids match its features.")
            modalities[name] = table.T
    mdata = aligned(modalities, missing)
    return mdata if obs is None else add_global_metadata(mdata, obs, missing)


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
