"""Turn a visitor's files, or the choice of an example, into a container."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat.app import script
from omistat.app.forms import FieldError
from omistat.app.script import Call, Upload
from omistat_containers.errors import InputError, gather_warnings
from omistat_containers.selection import Container

FILES = {
    "table": "Table of counts or expression",
    "metadata": "Metadata, a row per sample",
    "taxonomy": "Taxonomy",
    "tree": "Tree",
    "second": "Second table (genotypes, for ASCEND)",
}


@dataclass(frozen=True)
class Source:
    """A container, how it was made and what was doubtful."""

    data: Container
    calls: list[Call]
    warnings: list[str]

    @property
    def tables(self) -> dict[str, AnnData]:
        """The modalities by name, or the one table."""
        return dict(self.data.mod) if self.multimodal else {"": self.data}

    @property
    def multimodal(self) -> bool:
        """Whether this is a MuData."""
        return isinstance(self.data, MuData)

    @property
    def columns(self) -> dict[str, pd.Series]:
        """The metadata that an analysis can name."""
        frames = [*(table.obs for table in self.tables.values()), self.data.obs]
        copies = tuple(f"{name}:" for name in self.tables if name)
        return {
            str(name): values
            for frame in frames
            for name, values in frame.items()
            if not str(name).startswith(copies)
        }


def load(calls: list[Call]) -> Source:
    """Make the calls."""
    with gather_warnings() as warnings:
        return Source(script.run(calls), calls, list(dict.fromkeys(warnings)))


def read(files: Mapping[str, Upload], choices: Mapping[str, str]) -> Source:
    """Read the files. An error names the first one whose addition causes it."""
    try:
        return load([_reading(files, choices)])
    except InputError as error:
        message = str(error)
    given = [name for name in FILES if name in files]
    for count, name in enumerate(given, start=1):
        try:
            load([_reading({earlier: files[earlier] for earlier in given[:count]}, {})])
        except InputError as error:
            if str(error) == message:
                raise FieldError(name, message) from error
    raise FieldError(next(iter(choices), "table"), message)


def _reading(files: Mapping[str, Upload], choices: Mapping[str, str]) -> Call:
    extras = {name: files[name] for name in ("metadata", "taxonomy", "tree") if name in files}
    first = Call("io.read", (files["table"],), {**extras, **choices})
    if "second" not in files:
        return first
    metadata = {"metadata": files["metadata"]} if "metadata" in files else {}
    second = Call("io.read", (files["second"],), metadata)
    return Call("io.combine", ({"table": first, "second table": second},))
