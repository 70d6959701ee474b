"""Turn a visitor's files, or the choice of an example, into a container."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat.app import forms
from omistat.app.forms import FieldError
from omistat.reporting import script
from omistat.reporting.script import Call, Upload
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
        data = script.run(calls)
    return Source(data, calls, list(dict.fromkeys(warnings)))


def read(files: Mapping[str, Upload], values: Mapping[str, Any]) -> Source:
    """Read the files. An error belongs to the first whose addition causes it, or to a choice."""
    choices = forms.arguments("io.read", forms.READING, values)
    if choices.get("samples") == forms.NUMBERED:
        del choices["samples"]
        choices["row_ids"] = False
    try:
        return load([_reading(files, choices)])
    except InputError as error:
        message = str(error)
    culprit = _file_at_fault(files, choices, message) or "read_rank"
    raise FieldError(culprit, forms.with_labels(forms.READING, message))


def _file_at_fault(
    files: Mapping[str, Upload], choices: Mapping[str, Any], message: str
) -> str | None:
    # The rank is left out, as it may rest on a taxonomy that comes later.
    unranked = {name: value for name, value in choices.items() if name != "rank"}
    given = [name for name in FILES if name in files]
    for count, name in enumerate(given, start=1):
        try:
            load([_reading({earlier: files[earlier] for earlier in given[:count]}, unranked)])
        except InputError as error:
            if str(error) == message:
                return name
    return None


def _reading(files: Mapping[str, Upload], choices: Mapping[str, Any]) -> Call:
    extras = {name: files[name] for name in ("metadata", "taxonomy", "tree") if name in files}
    keywords = {**extras, **choices}
    first = Call("io.read", (files["table"],), keywords)
    if "second" not in files:
        return first

    def only(*names: str) -> dict[str, Any]:
        return {name: keywords[name] for name in names if name in keywords}

    shared = only("metadata", "samples", "row_ids", "missing", "decimal")
    second = Call("io.read", (files["second"],), shared)
    return Call("io.combine", ({"table": first, "second table": second},), only("missing"))
