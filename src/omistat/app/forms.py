"""The fields that the app offers, the values that they stand for, and messages in their words."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from omistat._methods import METHODS
from omistat.reporting.preparation import as_argument
from omistat.reporting.script import Upload
from omistat_containers.arguments import literal_values
from omistat_containers.design import as_factor
from omistat_containers.errors import InputError
from omistat_containers.messages import Argument, Mention, Message, Speller, mentions
from omistat_containers.taxonomy import RANKS
from omistat_methods.common.method import MISSING, MOD, Field, Method

MOST_LEVELS = 50
NUMBERED = "numbered"
"""The choice of `samples` that stands for `row_ids=False`."""

METADATA = Field("metadata", "Metadata, a row per sample", "file")
READING = (
    Field(
        "rank",
        "Taxonomic rank",
        "choice",
        labels={"": "As in the table"} | {rank: rank.capitalize() for rank in RANKS[2:-1]},
    ),
    Field(
        "samples",
        "Samples are in",
        "choice",
        labels={
            "": "Automatic",
            "rows": "Rows",
            "columns": "Columns",
            NUMBERED: "Rows, without ids",
        },
    ),
    Field("missing", "Samples absent from a file", "choice", labels=MISSING.labels),
    Field(
        "decimal", "Decimal mark", "choice", labels={"": "Automatic", ".": "Point", ",": "Comma"}
    ),
    Field(
        "encoding",
        "Text encoding",
        "choice",
        labels={
            "": "Automatic (Unicode)",
            "cp1252": "Windows, Western",
            "cp1250": "Windows, Central European",
            "cp1251": "Windows, Cyrillic",
            "gb18030": "Chinese",
            "cp932": "Japanese",
            "cp949": "Korean",
        },
    ),
    Field("blanks", "Blank cells are", "choice", labels={"": "Missing values", "zero": "Zeros"}),
    Field("min_reads", "Leave out samples with fewer reads than", "number"),
    Field("sheet", "Workbook sheet with the table", "text"),
    Field("metadata_sheet", "Workbook sheet with the metadata", "text"),
    Field("taxonomy_sheet", "Workbook sheet with the taxonomy", "text"),
    Field("label", "mothur label", "text"),
    Field("strata", "Keep HUMAnN's rows by species", "switch"),
)
"""The choices for `io.read`."""

_TRANSFORM = Field(
    "transform",
    "Transform first",
    "choice",
    advanced=True,
    labels={
        "": "No",
        "log-cpm": "Log counts per million (RNA-seq)",
        "clr": "Centred log-ratios (microbiome)",
    },
)
_IMPUTE = Field("impute", "Fill gaps in the table from similar features", "switch", advanced=True)
_AS_GROUPS = Field("as_groups", "Numbers that stand for groups", "columns", advanced=True)
_NARROWING = (
    Field("mask_obs", "Samples to leave out, one per line", "ids", advanced=True),
    Field("mask_var", "Only these features, one per line", "ids", advanced=True),
    Field("layer", "Layer of an h5ad file to analyse", "text", advanced=True),
)
_BINS = Field("bins", "Sort the reads into a file for each genome", "switch", advanced=True)


class FieldError(InputError):
    """A problem that belongs beside one field."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def offered() -> dict[str, Method]:
    """The methods that have a form, by name."""
    return {method.name: method for method in METHODS if method.form}


def input_id(method: Method, field: Field) -> str:
    """A field's id in the page."""
    return f"{method.name}_{field.name}"


def fields(method: Method, *, multimodal: bool = True) -> list[Field]:
    """A form's fields, with the choices of its signature. One table needs no choice of table."""
    assert method.form is not None
    parameters = inspect.signature(method.function).parameters
    own = {field.name for field in method.form.fields}
    declared = [
        *(field for field in method.form.fields if multimodal or field is not MOD),
        *[_TRANSFORM, _IMPUTE] * method.prepares,
        *[_AS_GROUPS] * ("reference" in parameters),
        *(f for f in _NARROWING if f.name in parameters.keys() - own),
        *[_BINS] * (method.takes == "table_or_reads"),
    ]
    return [_with_literals(field, parameters.get(field.name)) for field in declared]


def with_data(
    field: Field, columns: Mapping[str, pd.Series], tables: Sequence[str], values: Mapping[str, Any]
) -> Field:
    """A field with the choices that the data give it. `values` are those of the other fields."""
    names: Iterable[str]
    match field.kind:
        case "level":
            column = columns.get(values.get(field.of or "") or "")
            few = column is not None and column.nunique() <= MOST_LEVELS
            names, blank = as_factor(column).cat.categories if few else [], "Automatic"
        case "column" | "modality":
            names = columns if field.kind == "column" else filter(None, tables)
            blank = "Choose…" if field.required else "None"
        case "columns":
            names = [n for n, column in columns.items() if field != _AS_GROUPS or is_coded(column)]
            return replace(field, labels={name: name for name in names})
        case _:
            return field
    return replace(field, labels={"": blank} | {name: name for name in names})


def is_coded(values: pd.Series) -> bool:
    """Whether numbers are few enough to stand for groups."""
    return values.dtype.kind in "iuf" and values.nunique() <= min(MOST_LEVELS, len(values) / 3)


def applicable(method: Method, field: Field, chosen: Any) -> Any:
    """An earlier choice as far as the field still offers it, or else the default."""
    usual = default(method.function, field)
    if chosen is None:
        return usual
    if field.kind in ("columns", "choices"):
        return [value for value in _listed(chosen) if value in field.labels]
    return chosen if not field.labels or chosen in field.labels else usual


def plain(value: Any) -> Any:
    """A value in one form, whether it comes from the browser or from a signature."""
    value = list(value) if isinstance(value, tuple) else value
    return None if value in ("", []) else value


def lines(text: str) -> list[str]:
    """The lines that are not blank."""
    return list(filter(None, map(str.strip, text.splitlines())))


def default(function: Callable[..., Any], field: Field) -> Any:
    """The value that a public function takes if the field is left alone."""
    parameter = inspect.signature(function).parameters.get(field.name)
    value = None if parameter is None or parameter.default is parameter.empty else parameter.default
    return bool(value) if field.kind == "switch" else value


def arguments(
    function: Callable[..., Any], fields: Sequence[Field], values: Mapping[str, Any]
) -> dict[str, Any]:
    """The values that differ from the function's defaults. Only those of `fields` are read."""
    chosen = {}
    for field in fields:
        given, usual = plain(values.get(field.name)), plain(default(function, field))
        if given is None and field.required:
            is_file = field.kind in ("file", "files")
            raise FieldError(field.name, "Add a file." if is_file else "Choose one from the list.")
        if given is None and field.kind == "choices" and usual and field.name in values:
            raise FieldError(field.name, "Tick at least one.")
        if given is not None and (value := _argument(field, given)) not in (usual, []):
            chosen[field.name] = value
    return chosen


def blame(fields: Sequence[Field], message: Message, values: Mapping[str, Any]) -> str | None:
    """The field whose argument is at fault, or that chose the column or file at fault."""
    at_fault = [message.column, message.file and Upload(message.file)]
    choosers = [
        field.name
        for field in fields
        if any(value and value in at_fault for value in _listed(values.get(field.name)))
    ]
    said = [m for part in (message.cause, *message.remedies) for m in mentions(part)]
    suspects = [message.argument, *choosers, *(a.name for a in map(_as_field, said) if a)]
    return next((name for name in suspects if name in {field.name for field in fields}), None)


def speller(fields: Iterable[Field]) -> Speller:
    """Names fields and their choices as the page does."""
    reading = {field.name: field for field in (METADATA, *READING)}
    by_name = reading | {field.name: field for field in fields}

    def spell(mention: Mention) -> str | None:
        if (argument := _as_field(mention)) is None:
            return None
        field = (reading if argument.of == "io.read" else by_name).get(argument.name)
        if (field := field or by_name.get(argument.name)) is None:
            return None
        if argument.value is ... or argument.value is True:
            return f"“{field.label}”"
        words = {"False": "off", "None": "empty", **field.labels}
        shown = ", ".join(words.get(str(value), str(value)) for value in _listed(argument.value))
        return f"“{field.label}: {shown}”"

    return spell


def _as_field(mention: Mention) -> Argument | None:
    match argument := as_argument(mention):
        case Argument("row_ids"):
            return Argument("samples", NUMBERED)
        case Argument("reference", Mapping() as levels):
            return Argument(_AS_GROUPS.name, list(levels))
    return argument


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _with_literals(field: Field, parameter: inspect.Parameter | None) -> Field:
    if field.kind not in ("choice", "choices") or parameter is None:
        return field
    if not (values := literal_values(parameter.annotation)):
        return field
    is_optional = parameter.default is None and field.kind == "choice"
    labels = {"": field.labels.get("", "Automatic")} if is_optional else {}
    labels |= {value: field.labels.get(value, value.capitalize()) for value in values}
    return replace(field, labels=labels)


def _argument(field: Field, value: Any) -> Any:
    """What the browser sent, as a plain value of the field's kind."""
    match field.kind, value:
        case "columns", list():
            return list(map(str, value))
        case "ids", str():
            return lines(value)
        case "choice", str() if value in field.labels:
            return value
        case "choices", list() if set(map(str, value)) <= set(field.labels):
            return value
        case ("number", int() | float()) | ("switch", bool()):
            return value
        case "column" | "level" | "modality" | "text", str():
            return value
        case "file" | "files", [Upload(), *more]:
            return value if more else value[0]
    raise FieldError(field.name, "This value cannot be used. Choose another.")
