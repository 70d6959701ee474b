"""Turn a visitor's files, or the choice of an example, into a container, and a form into a job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat import io
from omistat.app import forms
from omistat.app.forms import FieldError
from omistat.app.jobs import Job
from omistat.reporting import script
from omistat.reporting.preparation import preparation
from omistat.reporting.script import Upload
from omistat.reporting.sections import taken_by
from omistat_containers.errors import InputError, gather_warnings, listing
from omistat_containers.selection import Container, obs_column
from omistat_methods.common.calls import Call, Data
from omistat_methods.common.method import Field, Method
from omistat_methods.kmer_topics.counting.genome_files import SEQUENCE_SUFFIX

FILES = {
    field.name: field
    for field in (
        Field("table", "Table, or a report or reads for each sample", "files"),
        forms.METADATA,
        Field("taxonomy", "Taxonomy", "file"),
        Field("tree", "Tree", "file"),
        Field("second", "Second table (genotypes, metabolites)", "files"),
        Field("sample_map", "Map of each table's sample ids to shared ones", "file"),
    )
}

_COUNTING = "io.count_kmers"


@dataclass(frozen=True)
class Loaded:
    """A container, how it was made and what was doubtful."""

    data: Container
    call: Call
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
            if not str(name).startswith((*copies, "omistat_"))
        }

    def variable(self, name: str) -> pd.Series:
        """The values of a `table:feature`."""
        return obs_column(self.data, next(iter(self.tables)), name)


def load(call: Call) -> Loaded:
    """Make the call."""
    with gather_warnings() as warnings:
        data = script.run([call])
    spell = forms.speller(FILES.values())
    return Loaded(data, call, list(dict.fromkeys(message.worded(spell) for message in warnings)))


def read(files: Mapping[str, Sequence[Upload]], values: Mapping[str, Any]) -> Loaded:
    """Read the files. An error belongs to the file or the choice that it blames."""
    choices = forms.arguments(io.read, forms.READING, values)
    if choices.get("samples") == forms.NUMBERED:
        del choices["samples"]
        choices["row_ids"] = False
    try:
        return load(_reading(files, choices))
    except InputError as error:
        message = error.message
    places = [name for name in files if message.file in [upload.path for upload in files[name]]]
    places += [name for name in files if name == message.argument]
    if message.argument in choices:
        places.insert(0, f"read_{message.argument}")
    raise FieldError([*places, "table"][0], message.worded(forms.speller(FILES.values())))


def job(method: Method, values: Mapping[str, Any], loaded: Loaded) -> Job:
    """What a filled form asks for."""
    if method.tables and not loaded.multimodal:
        raise FieldError(method.tables[0], "Add the second table first, under “More files”.")
    fields = forms.fields(method, multimodal=loaded.multimodal)
    chosen = forms.arguments(method.function, fields, values)
    first_levels = {c: loaded.columns[c].min().item() for c in chosen.get("as_groups", ())}
    tested = {chosen["test"]: chosen["reference"]} if "reference" in chosen else {}
    chosen |= {"reference": first_levels | tested} if first_levels or tested else {}
    chosen |= {
        n: Call("io.read", (chosen[n],)) for n in script.containers(method.function) if n in chosen
    }
    if left_out := chosen.get("mask_obs"):
        samples = loaded.data.obs_names
        if absent := [name for name in left_out if name not in samples]:
            raise FieldError("mask_obs", f"These are not samples of the table: {listing(absent)}.")
        chosen["mask_obs"] = list(samples.drop(left_out))
    keywords, origin = taken_by(method.function, chosen), loaded.call
    reads = origin.arguments[0] if origin.function == _COUNTING else None
    if (method.takes == "reads" or chosen.get("bins")) and not isinstance(reads, list):
        raise FieldError("bins", "This needs reads. Upload FASTQ files in place of a table.")
    if method.takes == "reads":
        calls = [Call(method.call_name, (reads,), {**origin.keywords, **keywords})]
    else:
        steps = preparation(chosen.get("transform"), chosen.get("impute"), chosen.get("mod"))
        calls = [origin, *steps, Call(method.call_name, (Data(),), keywords)]
    to_bin = reads if reads and chosen.get("bins") else ()
    return Job(method.name, origin, calls, taken_by(method.contents, chosen), to_bin)


def _reading(files: Mapping[str, Sequence[Upload]], choices: Mapping[str, Any]) -> Call:
    given = {name: list(found) if len(found) > 1 else found[0] for name, found in files.items()}
    keywords = {**taken_by(io.read, given), **choices}

    def only(*names: str) -> dict[str, Any]:
        return {name: keywords[name] for name in names if name in keywords}

    if all(SEQUENCE_SUFFIX.search(upload.path.name) for upload in files["table"]):
        return Call(_COUNTING, (list(files["table"]),), only("metadata"))
    if "second" not in files:
        return Call("io.read", (given["table"],), keywords)
    # With a map, the metadata are by shared id, and so belong to the pair.
    of_pair = taken_by(io.combine, given) if "sample_map" in given else {}
    keywords = {name: value for name, value in keywords.items() if name not in of_pair}
    shared = only("metadata", "samples", "row_ids", "missing", "decimal", "encoding")
    tables = {
        "table": Call("io.read", (given["table"],), keywords),
        "second table": Call("io.read", (given["second"],), shared),
    }
    return Call("io.combine", (tables,), {**of_pair, "missing": "keep"})
