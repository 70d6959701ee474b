"""Gather what a reader needs to know about each stored run: words, pictures and a table."""

import base64
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from omistat._methods import declared
from omistat._summaries import methods_paragraph
from omistat_containers.arrays import Ints
from omistat_containers.errors import InputError, gather_warnings, unknown
from omistat_containers.messages import Function, Message, Speller, worded
from omistat_containers.runs import Run, stored_runs
from omistat_containers.selection import Container
from omistat_methods.common.method import Plot

_DOTS_PER_INCH, _SCREEN_PIXELS_PER_INCH = 150, 88
_MOST_PARAMETER_CHARACTERS = 200


@dataclass(frozen=True)
class Figure:
    """A drawn plot."""

    caption: str
    png: bytes
    width: int
    """In screen pixels, so that text has one size in every figure."""

    @property
    def uri(self) -> str:
        """The picture itself, as the address of an HTML image."""
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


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

    def top(self, n_rows: int, n_columns: int) -> pd.DataFrame:
        """The leading rows and columns, with the ids, if there are any, as the first column.

        Columns for one of several contrasts go last, where they cannot crowd out the p-values.
        """
        rows = slice(n_rows) if self.order is None else self.order[:n_rows]
        by_contrast = [str(name).endswith("]") for name in self.table.columns]
        part = self.table.iloc[rows, np.argsort(by_contrast, kind="stable")[:n_columns]]
        return part.reset_index(drop=part.index.name is None, allow_duplicates=True)


def sections_of(data: Container, key: str | None = None, mod: str | None = None) -> list[Section]:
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
        section = section_of(run)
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
) -> Section:
    """One run, in an interface's words.

    `view` has options of the method's `contents`. `warnings` are those just given, from reading
    the table on; a run keeps only its own, as Python words them.
    """
    method = declared(run.method)
    with gather_warnings() as later_warnings:  # such as that samples have gone since the run
        findings = [worded(sentence, spell) for sentence in method.findings(run.verified())]
        shown = method.contents(run, **view or {})
        figures = draw(run, shown.plots)
    live = {str(message): message.worded(spell) for message in [*warnings, *later_warnings]}
    return Section(
        title=method.title,
        question=run.question,
        findings=findings,
        figures=figures,
        table=shown.table,
        order=None
        if shown.sort_by is None
        else np.argsort(shown.sort_by.to_numpy(), kind="stable"),
        legend=shown.legend,
        warnings=list(({text: text for text in run.warnings} | live).values()),
        parameters=parameter_texts(run.params),
        methods=methods_paragraph(run),
    )


def draw(run: Run, plots: Sequence[Plot]) -> list[Figure]:
    """Draw without showing, and leave the user's open figures alone."""
    from matplotlib import pyplot

    figures, users_own = [], set(pyplot.get_fignums())
    for plot in plots:
        try:
            with pyplot.ioff():
                figure = run.call(plot.function, **plot.keywords).figure
            picture = io.BytesIO()
            figure.savefig(picture, format="png", dpi=_DOTS_PER_INCH)
            width = round(figure.get_figwidth() * _SCREEN_PIXELS_PER_INCH)
            figures.append(Figure(plot.caption, picture.getvalue(), width))
        except InputError:  # this run has nothing for the plot, such as no factors
            continue
        finally:
            for number in set(pyplot.get_fignums()) - users_own:
                pyplot.close(number)
    return figures


def parameter_texts(parameters: Mapping[str, Any]) -> dict[str, str]:
    """The arguments that have a value, as Python would spell them."""
    most = _MOST_PARAMETER_CHARACTERS
    texts = {name: repr(value) for name, value in parameters.items() if value is not None}
    return {name: text if len(text) <= most else f"{text[:most]}…" for name, text in texts.items()}
