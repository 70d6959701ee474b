"""Gather what a reader needs to know about each stored run: words, pictures and a table."""

import inspect
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from omistat._methods import declared
from omistat._summaries import methods_paragraph, sentences
from omistat.reporting.figures import Figure, draw
from omistat_containers.arrays import Ints
from omistat_containers.errors import InputError, gather_warnings, unknown
from omistat_containers.messages import Function, Message, Speller, worded
from omistat_containers.runs import FEATURE, Run, stored_runs
from omistat_containers.selection import Container, annotations, obs_column
from omistat_containers.taxonomy import RANKS, feature_labels, rank_columns

_MOST_PARAMETER_CHARACTERS, _MOST_STEM_CHARACTERS = 200, 60


@dataclass(frozen=True)
class Section:
    """One run as the report, the terminal and the app show it."""

    title: str
    question: str
    findings: list[str]
    figures: list[Figure]
    table: pd.DataFrame
    order: Ints | None
    """The rows of the table as a reader should meet them."""
    legend: str
    warnings: list[str]
    parameters: Mapping[str, str]
    methods: str
    stem: str = "omistat"
    """For the names of files that a reader saves."""
    names: Sequence[str] | None = None
    """For each row, what people call the feature, if its id does not say."""
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The other ways to present the run: values by option."""

    def arranged(self, n_rows: int | None = None, n_columns: int | None = None) -> pd.DataFrame:
        """The table in reading order, with the ids, if there are any, as the first column.

        Effects for several contrasts follow the joint q-value, and the taxonomy goes last.
        """
        rows = slice(n_rows) if self.order is None else self.order[:n_rows]
        columns = np.argsort(_column_places(self.table), kind="stable")[:n_columns]
        part = self.table.iloc[rows, columns]
        if self.names is not None:
            part.insert(0, "name", np.asarray(self.names, object)[rows], allow_duplicates=True)
        return part.reset_index(drop=part.index.name is None, allow_duplicates=True)


def sections_of(
    data: Container,
    key: str | None = None,
    mod: str | None = None,
    view: Mapping[str, Any] | None = None,
) -> list[Section]:
    """A section for each stored run, or for those under one key."""
    runs = stored_runs(data, mod)
    if not runs:
        advice = "Run an analysis first, with ", Function("tl"), "."
        raise InputError("There is no run to report.", advice)
    if key is not None:
        if key not in (keys := [run.key for run in runs]):
            raise unknown("key", key, keys)
        runs = [run for run in runs if run.key == key]
    sections, times = [], Counter(run.method for run in runs)
    for run in runs:
        section = section_of(run, view=view)
        place = run.key if run.mod is None else f"{run.key} in {run.mod}"
        is_repeated = times[run.method] > 1
        sections.append(replace(section, title=section.title + f" ({place})" * is_repeated))
    return sections


def section_of(
    run: Run,
    *,
    view: Mapping[str, Any] | None = None,
    spell: Speller = str,
    warnings: Sequence[Message] = (),
    suffixes: Sequence[str] = ("png", "svg"),
) -> Section:
    """One run, in an interface's words.

    `view` has a `label` for the features and options for the method's `contents`. `warnings` are
    those just given, from reading the table on; a run keeps only its own, as Python words them.
    """
    method, view = declared(run.method), {k: v for k, v in (view or {}).items() if v is not None}
    run = replace(run, label=view.get("label"))
    options = taken_by(method.contents, view)
    if "group" in options:  # a plot that fails is left out, which would hide a wrong name
        obs_column(run.mdata or run.adata, run.mod, options["group"])
    with gather_warnings() as later_warnings:  # such as that samples have gone since the run
        shown = method.contents(run.verified(), **options)
        names = _names(run, shown.table)
        label = {"label": run.label} if run.label else {}
        plots = [
            replace(p, keywords={**taken_by(p.function, label), **p.keywords}) for p in shown.plots
        ]
        figures = draw(run, plots, suffixes)
    live = {str(message): message.worded(spell) for message in [*warnings, *later_warnings]}
    said = [*shown.findings, *(line for line in sentences(run) if line not in shown.findings)]
    stem = re.sub(r"\W+", "-", f"{run.key} {options.get('pair', run.question)}")
    return Section(
        title=method.title,
        question=run.question,
        findings=[worded(sentence, spell) for sentence in said],
        figures=figures,
        table=shown.table,
        order=None
        if shown.sort_by is None
        else np.argsort(shown.sort_by.to_numpy(), kind="stable"),
        legend=shown.legend,
        warnings=list(({text: text for text in run.warnings} | live).values()),
        parameters=parameter_texts(run.params),
        methods=methods_paragraph(run),
        stem=stem[:_MOST_STEM_CHARACTERS].strip("-"),
        names=names,
        choices={**shown.choices, **_label_choices(run, shown.table)},
    )


def parameter_texts(parameters: Mapping[str, Any]) -> dict[str, str]:
    """The arguments that have a value, as Python would spell them."""
    most = _MOST_PARAMETER_CHARACTERS
    texts = {name: repr(value) for name, value in parameters.items() if value is not None}
    return {name: text if len(text) <= most else f"{text[:most]}…" for name, text in texts.items()}


def taken_by(function: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the keywords that a function has."""
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in keywords.items() if name in parameters}


def _column_places(table: pd.DataFrame) -> list[int]:
    names = list(map(str, table.columns))
    by_contrast = [name for name in names if name.endswith("]")]
    if not by_contrast:
        return [name in RANKS for name in names]
    effect = by_contrast[0].partition("[")[0]
    places = {"pvalue": 0, "qvalue": 0, "significant": 2} | dict.fromkeys(RANKS, 5)
    places |= {name: 1 if name.startswith(f"{effect}[") else 4 for name in by_contrast}
    return [places.get(name, 3) for name in names]


def _names(run: Run, table: pd.DataFrame) -> list[str] | None:
    if table.index.name != FEATURE or not (run.label or rank_columns(run.adata).size):
        return None
    names = feature_labels(run.adata, run.adata.var_names.get_indexer(table.index), run.label)
    return None if list(names) == list(table.index) else list(names)


def _label_choices(run: Run, table: pd.DataFrame) -> dict[str, list[str]]:
    kinds = annotations(run.adata.var).dtypes
    texts = [str(name) for name, dtype in kinds.items() if dtype.kind == "O"]
    return {"label": texts} if texts and table.index.name == FEATURE else {}
