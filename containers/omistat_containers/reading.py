"""Read users' tables into AnnData and MuData."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.annotating import add_metadata, add_taxonomy
from omistat_containers.collapsing import collapse
from omistat_containers.combining import add_global_metadata, aligned
from omistat_containers.errors import InputError, check_choice
from omistat_containers.readers.delimited import Grid
from omistat_containers.readers.formats import READERS, Format, recognise
from omistat_containers.readers.frames import frame_grid
from omistat_containers.readers.metadata import read_metadata
from omistat_containers.readers.orientation import Axis, sample_axis
from omistat_containers.readers.source import Decimal, FilePath, opened
from omistat_containers.selection import Container, Missing
from omistat_containers.taxonomy import with_ranks

__all__ = ["combine", "read"]


def read(
    path: FilePath | pd.DataFrame | Container,
    *,
    metadata: FilePath | pd.DataFrame | None = None,
    taxonomy: FilePath | pd.DataFrame | None = None,
    rank: str | None = None,
    label: str | None = None,
    format: Format | None = None,
    samples: Axis | None = None,
    missing: Missing = "raise",
    decimal: Decimal | None = None,
    encoding: str | None = None,
) -> Any:
    """Read a table, with its metadata and taxonomy, into an AnnData with samples in rows."""
    check_choice("missing", missing, ("raise", "drop"))
    text: dict[str, Any] = {"decimal": decimal, "encoding": encoding}
    if isinstance(path, pd.DataFrame):
        found = frame_grid(path).table(samples_in_rows=samples != "columns")
    elif isinstance(path, AnnData | MuData):
        found = path.copy()
    else:
        with opened(path, **text) as source:
            found = READERS[format or recognise(source)](source)
    axes = (
        (found.rows.index, found.columns)
        if isinstance(found, Grid)
        else (found.obs_names, found.var_names)
    )
    obs = None if metadata is None else read_metadata(metadata, ids=axes, **text)
    if isinstance(found, Grid):
        axis = samples or sample_axis(found, None if obs is None else obs.index, None)
        found = found.table(samples_in_rows=axis == "rows")
    if isinstance(found, MuData):
        return found if obs is None else add_global_metadata(found, obs, missing)
    if obs is not None:
        found = add_metadata(found, obs, missing)
    if taxonomy is not None:
        add_taxonomy(found, read_metadata(taxonomy, **text))
    found.var = with_ranks(found.var)
    return found if rank is None else collapse(found, rank)


def combine(
    tables: Mapping[str, AnnData | pd.DataFrame | FilePath],
    *,
    metadata: FilePath | pd.DataFrame | None = None,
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
    mdata = aligned(modalities, missing)
    if metadata is None:
        return mdata
    return add_global_metadata(mdata, read_metadata(metadata, ids=[mdata.obs_names]), missing)
