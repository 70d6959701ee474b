"""The choices that the app offers for each method, and the calls that they stand for."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from omistat._methods import METHODS
from omistat.reporting.preparation import as_argument, preparation
from omistat_containers.arguments import literal_values
from omistat_containers.errors import InputError
from omistat_containers.messages import Argument, Mention, Message, Speller, mentions
from omistat_containers.taxonomy import RANKS
from omistat_methods.common.calls import Call, Data
from omistat_methods.common.method import MISSING, MOD, Field, Method

_METADATA = Field("metadata", "Metadata", "file")
_PREPARATION = (
    Field(
        "transform",
        "Transform first",
        "choice",
        labels={
            "": "None",
            "log-cpm": "Log counts per million (RNA-seq)",
            "clr": "Centred log-ratios (microbiome)",
        },
    ),
    Field("impute", "Fill gaps in the table from similar features", "switch"),
)

NUMBERED = "numbered"
"""The choice of `samples` that stands for `row_ids=False`."""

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
)
"""The choices for `io.read`."""


class FieldError(InputError):
    """A problem that belongs beside one field."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def offered() -> dict[str, Method]:
    """The methods that have a form, by name."""
    return {method.name: method for method in METHODS if method.form}


def fields(method: Method, *, multimodal: bool = True) -> list[Field]:
    """A form's fields, each with all its choices. A single table needs no choice of table."""
    assert method.form is not None
    declared = [*method.form.fields, *_PREPARATION * method.prepares]
    return [_with_choices(method, field) for field in declared if multimodal or field is not MOD]


def default(function: Callable[..., Any], field: Field) -> Any:
    """The value that a public function takes if the field is left alone."""
    parameter = inspect.signature(function).parameters.get(field.name)
    return None if parameter is None or parameter.default is parameter.empty else parameter.default


def arguments(
    function: Callable[..., Any], fields: Sequence[Field], values: Mapping[str, Any]
) -> dict[str, Any]:
    """The values that differ from the function's defaults. Only those of `fields` are read."""
    chosen = {}
    for field in fields:
        value = _argument(field, values.get(field.name))
        if value is None and field.required:
            raise FieldError(field.name, "Choose one from the list.")
        if value is not None and value != default(function, field):
            chosen[field.name] = value
    return chosen


def calls(
    method: Method, values: Mapping[str, Any], *, multimodal: bool
) -> tuple[list[Call], dict[str, Any]]:
    """The calls for a filled form, the analysis last, and the options of its presentation."""
    if method.tables and not multimodal:
        raise FieldError(method.tables[0], "Add the second table first, under “More files”.")
    chosen = arguments(method.function, fields(method, multimodal=multimodal), values)
    if "reference" in chosen:
        chosen["reference"] = {chosen["test"]: chosen["reference"]}
    steps = preparation(chosen.get("transform"), chosen.get("impute"), chosen.get("mod"))
    keywords, view = (
        {name: value for name, value in chosen.items() if name in inspect.signature(f).parameters}
        for f in (method.function, method.contents)
    )
    return [*steps, Call(method.call_name, (Data(),), keywords)], view


def blame(fields: Sequence[Field], message: Message, values: Mapping[str, Any]) -> str | None:
    """The field whose argument is at fault, or that chose the column at fault."""
    said = [m for part in (message.cause, *message.remedies) for m in mentions(part)]
    choosers = [
        field.name
        for field in fields
        if field.kind in ("column", "columns") and (chosen := values.get(field.name))
        if message.column in (chosen if field.kind == "columns" else [chosen])
    ]
    suspects = [message.argument, *choosers, *(a.name for a in map(as_argument, said) if a)]
    return next((name for name in suspects if name in {field.name for field in fields}), None)


def speller(fields: Sequence[Field]) -> Speller:
    """Names fields and their choices as the page does."""
    by_name = {field.name: field for field in (_METADATA, *READING, *fields)}

    def spell(mention: Mention) -> str | None:
        argument = as_argument(mention)
        if argument and argument.name == "row_ids":
            argument = Argument("samples", NUMBERED)
        if argument is None or (field := by_name.get(argument.name)) is None:
            return None
        if argument.value is ... or argument.value is True:
            return f"“{field.label}”"
        return f"“{field.label}: {field.labels.get(str(argument.value), argument.value)}”"

    return spell


def _with_choices(method: Method, field: Field) -> Field:
    parameter = inspect.signature(method.function).parameters.get(field.name)
    if parameter is None or not (values := literal_values(parameter.annotation)):
        return field
    labels = {"": field.labels.get("", "Automatic")} if parameter.default is None else {}
    labels |= {value: field.labels.get(value, value.capitalize()) for value in values}
    return replace(field, labels=labels)


def _argument(field: Field, value: Any) -> Any:
    """What the browser sent, as a plain value of the field's kind, or None if it is empty."""
    if value is None or value in ("", (), []):
        return None
    match field.kind, value:
        case "columns", tuple() | list():
            return list(map(str, value))
        case "ids", str():
            return list(filter(None, map(str.strip, value.splitlines()))) or None
        case "choice", str() if value in field.labels:
            return value
        case "choices", tuple() | list() if set(map(str, value)) <= set(field.labels):
            return tuple(value)
        case ("number", int() | float()) | ("switch", bool()):
            return value
        case "column" | "level" | "modality", str():
            return value
    raise FieldError(field.name, "This value cannot be used. Choose another.")
