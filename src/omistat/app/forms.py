"""The choices that the app offers for each method, and the calls that they stand for."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from omistat.reporting.messages import mentioned, respell
from omistat.reporting.script import Call, Data, public
from omistat_containers.errors import InputError
from omistat_containers.taxonomy import RANKS

Kind = Literal[
    "column", "columns", "level", "modality", "choice", "choices", "number", "switch", "ids", "file"
]


@dataclass(frozen=True)
class Field:
    """One argument of a public function. Its default is the function's own."""

    name: str
    label: str
    kind: Kind
    required: bool = False
    advanced: bool = False
    choices: Mapping[str, str] | None = None
    """Labels by value, for a `choice` of one or `choices` of several."""
    of: str | None = None
    """The field that names the column, for a `level`."""


@dataclass(frozen=True)
class Form:
    """One method."""

    title: str
    purpose: str
    fields: tuple[Field, ...]


_MOD = Field("mod", "Table to analyse", "modality", required=True)
_TEST = Field("test", "Variable to test", "column", required=True)
_REFERENCE = Field("reference", "Reference level", "level", of="test")
_ADJUST = Field("adjust", "Adjust for", "columns")
_FDR = Field("fdr", "False discovery rate", "number")
_PREVALENCE = Field(
    "min_prevalence", "Least share of samples with a taxon", "number", advanced=True
)
_MISSING = Field(
    "missing",
    "Samples with a gap in these columns",
    "choice",
    choices={"raise": "Stop and name them", "drop": "Leave them out"},
)
_MODE = Field(
    "mode",
    "Procedure",
    "choice",
    advanced=True,
    choices={"robust": "Robust (calibrated)", "published": "As published"},
)
_METADATA = Field("metadata", "Metadata", "file")
_SEED = Field("rng", "Random seed", "number", advanced=True)

NUMBERED = "numbered"
"""The choice of `samples` that stands for `row_ids=False`."""

READING = (
    Field(
        "rank",
        "Taxonomic rank",
        "choice",
        choices={"": "As in the table"} | {rank: rank.capitalize() for rank in RANKS[2:-1]},
    ),
    Field(
        "samples",
        "Samples are in",
        "choice",
        choices={
            "": "Automatic",
            "rows": "Rows",
            "columns": "Columns",
            NUMBERED: "Rows, without ids",
        },
    ),
    Field("missing", "Samples absent from a file", "choice", choices=_MISSING.choices),
    Field(
        "decimal", "Decimal mark", "choice", choices={"": "Automatic", ".": "Point", ",": "Comma"}
    ),
)
"""The choices for `io.read`."""

FORMS = {
    "caft": Form(
        "CAFT: differential abundance",
        "Which taxa differ with a variable? Needs read counts.",
        (
            *(_MOD, _TEST, _REFERENCE, _ADJUST, _FDR, _MISSING, _PREVALENCE, _MODE),
            Field("subject", "Subject, for repeated measures", "column", advanced=True),
            Field("intervals", "Confidence intervals", "switch", advanced=True),
            Field("n_boot", "Bootstrap replicates", "number", advanced=True),
            _SEED,
        ),
    ),
    "survbal": Form(
        "SurvBal with MiRKAT-S: survival",
        "Which balance of taxa predicts the time to an event? Needs read counts.",
        (
            _MOD,
            Field("time", "Follow-up time", "column", required=True),
            Field("event", "Event indicator", "column", required=True),
            Field("event_value", "Value that means an event", "level", of="event"),
            Field("censor_value", "Value that means censored", "level", advanced=True, of="event"),
            _ADJUST,
            Field(
                "model",
                "Model",
                "choice",
                choices={
                    "cox": "Cox",
                    "weibull": "Weibull",
                    "exponential": "Exponential",
                    "lognormal": "Log-normal",
                    "loglogistic": "Log-logistic",
                    "fine_gray": "Fine-Gray (competing risks)",
                },
            ),
            *(_MISSING, _PREVALENCE),
            Field(
                "zeros",
                "Replace zeros by",
                "choice",
                advanced=True,
                choices={
                    "gbm": "Bayesian-multiplicative estimates",
                    "pseudocount": "A pseudocount",
                },
            ),
            Field(
                "selection",
                "Size of the balance",
                "choice",
                advanced=True,
                choices={
                    "min_decrement": "Until the gain is small",
                    "min_pvalue": "Smallest p-value",
                    "cv": "By cross-validation",
                },
            ),
            Field("n_permutations", "Permutations", "number", advanced=True),
            Field("cv", "Cross-validation folds", "number", advanced=True),
            Field("community_test", "Test the whole community (MiRKAT-S)", "switch", advanced=True),
            Field(
                "kernels",
                "Distances for MiRKAT-S",
                "choices",
                advanced=True,
                choices={
                    "bray_curtis": "Bray-Curtis",
                    "jaccard": "Jaccard",
                    "aitchison": "Aitchison",
                    "unweighted_unifrac": "Unweighted UniFrac (needs a tree)",
                    "weighted_unifrac": "Weighted UniFrac (needs a tree)",
                },
            ),
            _SEED,
        ),
    ),
    "famt": Form(
        "FAMT: expression with hidden factors",
        "Which genes differ with a variable, allowing for hidden batch effects?",
        (
            *(_MOD, _TEST, _REFERENCE, _ADJUST),
            Field(
                "transform",
                "Transform first",
                "choice",
                choices={
                    "": "None: values are on a log scale",
                    "log_cpm": "Log counts per million (RNA-seq)",
                    "clr": "Centred log-ratios (microbiome)",
                },
            ),
            Field("impute", "Fill gaps in the table from similar features", "switch"),
            *(_FDR, _MISSING, _MODE),
            Field("n_factors", "Hidden factors (empty: estimate)", "number", advanced=True),
            _SEED,
        ),
    ),
    "ascend": Form(
        "ASCEND: causal ancestry",
        "Which genes act on which? Needs two tables, such as expression and genotypes.",
        (
            Field("foreground", "Features to order (expression)", "modality", required=True),
            Field("background", "Features that come first (genotypes)", "modality", required=True),
            Field("mask_var", "Only these features, one per line", "ids"),
            *(_ADJUST, _MISSING, _MODE),
            Field("alpha", "Significance level", "number", advanced=True),
        ),
    ),
    "topics": Form(
        "Topics: communities in counts",
        "Which communities or genomes are the samples mixed from? Needs counts.",
        (_MOD, Field("n_topics", "Topics (empty: choose from the data)", "number"), _SEED),
    ),
}


class FieldError(InputError):
    """A problem that belongs beside one field."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def default(function: str, field: Field) -> Any:
    """The value that a public function takes if the field is left alone."""
    parameter = inspect.signature(public(function)).parameters.get(field.name)
    return None if parameter is None or parameter.default is parameter.empty else parameter.default


def arguments(function: str, fields: Sequence[Field], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that differ from the function's defaults. Only those of `fields` are read."""
    chosen = {}
    for field in fields:
        value = _argument(field, values.get(field.name))
        if value is None and field.required:
            raise FieldError(field.name, "Choose one from the list.")
        if value is not None and value != default(function, field):
            chosen[field.name] = value
    return chosen


def fields(method: str, *, multimodal: bool) -> list[Field]:
    """A form's fields; a single table needs no choice of table."""
    return [field for field in FORMS[method].fields if multimodal or field is not _MOD]


def calls(method: str, values: Mapping[str, Any], *, multimodal: bool) -> list[Call]:
    """The calls for a filled form, the analysis last."""
    if method == "ascend" and not multimodal:
        raise FieldError("background", "Add the second table first, under “More files”.")
    keywords = arguments(f"tl.{method}", fields(method, multimodal=multimodal), values)
    if "reference" in keywords:
        keywords["reference"] = {keywords["test"]: keywords["reference"]}
    steps = [keywords.pop("transform", None), keywords.pop("impute", None) and "impute_knn"]
    where = {"mod": keywords["mod"]} if "mod" in keywords else {}
    preparation = [Call(f"pp.{step}", (Data(),), where) for step in steps if step]
    return [*preparation, Call(f"tl.{method}", (Data(),), keywords)]


def blame(fields: Sequence[Field], message: str, values: Mapping[str, Any]) -> str | None:
    """The field whose argument an error mentions, or else whose chosen value it quotes."""
    names = [field.name for field in fields]
    for name in mentioned(message):
        if name in names:
            return name
    for name in names:
        chosen = values.get(name)
        texts = chosen if isinstance(chosen, tuple | list) else [chosen]
        if any(isinstance(text, str) and text and repr(text) in message for text in texts):
            return name
    return None


def with_labels(fields: Sequence[Field], message: str) -> str:
    """A message that names fields and their choices as the page does."""
    by_name = {field.name: field for field in (_METADATA, *fields)}

    def spell(name: str, value: str | None) -> str | None:
        if name == "row_ids":
            name, value = "samples", NUMBERED
        if (field := by_name.get(name)) is None:
            return None
        choice = "" if value is None else f": {(field.choices or {}).get(value, value)}"
        return f"“{field.label}{choice}”"

    return respell(message, spell)


def _argument(field: Field, value: Any) -> Any:
    """What the browser sent, as a plain value of the field's kind, or None if it is empty."""
    if value is None or value in ("", (), []):
        return None
    match field.kind, value:
        case "columns", tuple() | list():
            return list(map(str, value))
        case "ids", str():
            return list(filter(None, map(str.strip, value.splitlines()))) or None
        case "choice", str() if value in (field.choices or ()):
            return value
        case "choices", tuple() | list() if set(map(str, value)) <= set(field.choices or ()):
            return tuple(value)
        case ("number", int() | float()) | ("switch", bool()):
            return value
        case "column" | "level" | "modality", str():
            return value
    raise FieldError(field.name, "This value cannot be used. Choose another.")
