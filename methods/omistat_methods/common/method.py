"""What a method declares about itself, for summaries, the report, the command line and the app."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from omistat_containers.messages import Sentence
from omistat_containers.runs import FEATURE, SAMPLE, Run
from omistat_methods.common.calls import Call


@dataclass(frozen=True)
class Plot:
    """A `pl` function to draw for a run. It is skipped if it raises an InputError."""

    function: Callable[..., Any]
    caption: str
    keywords: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Contents:
    """What to show of one run."""

    table: pd.DataFrame
    legend: str
    plots: Sequence[Plot] = ()
    sort_by: pd.Series | None = None
    """A value per row; readers see the smallest first."""
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For options of `Method.contents`, the values that this run allows. The app lists them."""
    findings: Sequence[Sentence] = ()
    """On the part that such an option chose. They lead those on the whole run."""


def stored_columns(run: Run) -> Contents:
    """The columns that a run stored by feature, or else by sample."""
    for dim in (FEATURE, SAMPLE):
        if not (table := run.frame(dim)).columns.empty:
            return Contents(table, f"A row per {dim}.")
    return Contents(pd.DataFrame(), "")


@dataclass(frozen=True)
class Command:
    """The help of `omistat <name>`. Its options come from the function's signature."""

    summary: str
    usage: str
    examples: Sequence[str]


FieldKind = Literal[
    "column",
    "columns",
    "level",
    "modality",
    "choice",
    "choices",
    "number",
    "switch",
    "ids",
    "text",
    "file",
    "files",
]


@dataclass(frozen=True)
class Field:
    """One argument in the app. Its default and its `Literal` choices are the function's own."""

    name: str
    label: str
    kind: FieldKind
    required: bool = False
    advanced: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    """Words for the values of a `choice` of one or `choices` of several."""
    of: str | None = None
    """The field that names the column, for a `level`."""


MOD = Field("mod", "Table to analyse", "modality", required=True)
TEST = Field("test", "Variable to test", "column", required=True)
REFERENCE = Field("reference", "Reference level", "level", of="test")
ADJUST = Field("adjust", "Adjust for", "columns")
SUBJECT = Field("subject", "Subject, for repeated measures", "column", advanced=True)
COHORT = Field("cohort", "Cohort or study, to pool over", "column", advanced=True)
FDR = Field("fdr", "False discovery rate", "number")
PREVALENCE = Field("min_prevalence", "Least share of samples with a taxon", "number", advanced=True)
MISSING = Field(
    "missing",
    "Samples with a gap in these columns",
    "choice",
    labels={"raise": "Stop and name them", "drop": "Leave them out"},
)
MODE = Field(
    "mode",
    "Procedure",
    "choice",
    advanced=True,
    labels={"robust": "Robust (calibrated)", "published": "As published"},
)
SEED = Field("rng", "Random seed", "number", advanced=True)


@dataclass(frozen=True)
class Form:
    """A method in the app."""

    purpose: str
    fields: Sequence[Field]


@dataclass(frozen=True)
class Example:
    """A simulated study for the demo and the app, and the arguments that suit it."""

    description: str
    data: Call
    arguments: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Method:
    """One kind of stored run, and the public function that makes it."""

    name: str
    """What runs store as their method. It is also the default key, and the command."""
    function: Callable[..., Any]
    title: str
    citation: str
    findings: Callable[[Run], Sequence[Sentence]]
    """A few plain sentences on a run, the main finding first."""
    procedure: Callable[[Run], str]
    """What was done, as a paper's methods section would say it."""
    contents: Callable[..., Contents] = stored_columns
    """A run's main table and plots. Its keyword-only parameters, documented as a public
    function's are, become options of the command and may be fields of the form."""
    command: Command | None = None
    form: Form | None = None
    example: Example | None = None
    takes: Literal["table", "reads", "table_or_reads"] = "table"
    """A function that takes reads is in `om.io` and returns the container; the rest are `om.tl`."""
    tables: tuple[str, ...] = ()
    """The arguments that name the modalities of a method on two tables, in the command's order."""
    host: str = "mod"
    """The argument that names the modality in which the run is stored."""
    prepares: bool = False
    """Whether the command and the form offer to transform and impute first."""
    one_sample: bool = False
    """Whether a call without `test` tests means against 0, which the command wants spelled out."""

    @property
    def call_name(self) -> str:
        """The function as users reach it from `om`."""
        return f"{'io' if self.takes == 'reads' else 'tl'}.{self.function.__name__}"
