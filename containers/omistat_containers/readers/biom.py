"""BIOM 1.0 (JSON) and 2.1 (HDF5)."""

import json
from typing import Any

import h5py
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError, optional_import
from omistat_containers.ids import as_ids
from omistat_containers.readers.cells import tidy
from omistat_containers.readers.column_types import typed_columns
from omistat_containers.readers.source import TableFile, library_at_work
from omistat_containers.readers.stored import check_hdf5_size
from omistat_containers.readers.tables import new_table
from omistat_containers.selection import check_unique


@library_at_work()
def read_biom(source: TableFile) -> AnnData:
    """A BIOM table, kept sparse."""
    biom = optional_import("biom", extra="formats", purpose="Reading BIOM files")
    if source.head.startswith(b"\x89HDF"):
        with h5py.File(source.plain) as file:
            check_hdf5_size(file)
            for axis in ("sample", "observation"):
                check_unique(pd.Index(file[f"{axis}/ids"].asstr()[:]), axis)
            table = biom.Table.from_hdf5(file)
    else:
        with source.text() as stream:
            content = json.load(stream)
        if not {"rows", "columns", "data"} <= content.keys():
            raise InputError("This JSON file is no BIOM table.", "Save the table as BIOM or CSV.")
        for axis, key in (("sample", "columns"), ("observation", "rows")):
            check_unique(as_ids(entry["id"] for entry in content[key]), axis)
        table = biom.Table.from_json(content)
    table.matrix_data.check_format()
    obs, var = (_annotations(table, axis) for axis in ("sample", "observation"))
    return new_table(table.matrix_data.T, obs, var)


def _annotations(table: Any, axis: str) -> pd.DataFrame:
    ids = as_ids(table.ids(axis).tolist())
    if (described := table.metadata(axis=axis)) is None:
        return pd.DataFrame(index=ids)
    records = [
        {name: _text(value) for name, value in (record or {}).items()} for record in described
    ]
    text = pd.DataFrame(records, index=ids, dtype=object)
    return typed_columns(text.where(text.notna(), ""), ".")


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return "; ".join(map(tidy, value))
    return "" if value is None else tidy(value)
