"""Recognise a file's format by its content, and hand it to its reader."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from omistat_containers.readers import stored
from omistat_containers.readers.delimited import Grid, read_grid
from omistat_containers.readers.excel import as_text
from omistat_containers.readers.source import Source
from omistat_containers.selection import Container

Format: TypeAlias = Literal["table", "h5ad", "h5mu", "zarr"]

READERS: dict[str, Callable[[Source], Container | Grid]] = {
    "table": lambda source: read_grid(as_text(source)),
    "h5ad": stored.read_hdf5,
    "h5mu": stored.read_hdf5,
    "zarr": stored.read_zarr,
}


def recognise(source: Source) -> str:
    """The format of a file."""
    if source.path.is_dir():
        return "zarr"
    if source.head.startswith((b"\x89HDF", b"MuData")):
        return "h5ad"
    return "table"
