"""Turn a visitor's files, or the choice of an example, into a container."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat import io
from omistat.app import forms
from omistat.app.forms import FieldError
from omistat.reporting import script
from omistat.reporting.script import Upload
from omistat_containers.errors import InputError, gather_warnings
from omistat_containers.selection import Container
from omistat_methods.common.calls import Call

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
    return Source(data, calls, list(dict.fromkeys(w.worded(forms.speller(())) for w in warnings)))


def read(files: Mapping[str, Upload], values: Mapping[str, Any]) -> Source:
    """Read the files. An error belongs to the file or the choice that it blames."""
    choices = forms.arguments(io.read, forms.READING, values)
    if choices.get("samples") == forms.NUMBERED:
        del choices["samples"]
        choices["row_ids"] = False
    try:
        return load([_reading(files, choices)])
    except InputError as error:
        message = error.message
    named = [name for name, upload in files.items() if upload.path == message.file]
    choice = forms.blame(forms.READING, message, values)
    place = named[0] if named else f"read_{choice}" if choice else "table"
    raise FieldError(place, message.worded(forms.speller(())))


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
