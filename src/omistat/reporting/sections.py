"""Gather what a reader needs to know about each stored run: words, pictures and a table."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from omistat import get
from omistat.reporting.contents import Plot, StoredRun, contents
from omistat_containers.arrays import Ints
from omistat_containers.errors import InputError, gather_warnings, unknown
from omistat_containers.selection import Container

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


def sections_of(
    data: Container,
    key: str | None = None,
    mod: str | None = None,
    *,
    earlier_warnings: Sequence[str] = (),
) -> list[Section]:
    """A section for each stored run, or for those under one key.

    `earlier_warnings` are any from preparing the table, which nothing stores.
    """
    runs = get.runs(data, mod=mod)
    if runs.empty:
        raise InputError("There is no run to report. Run an analysis first, with om.tl.")
    if key is not None and key not in set(runs["key"]):
        raise unknown("key", key, runs["key"])
    repeated = runs["title"].duplicated(keep=False)
    found = []
    for row, is_repeated in zip(runs.itertuples(index=False), repeated, strict=True):
        run = StoredRun(data, **row._asdict())
        if key is None and is_repeated:
            place = run.key if run.mod is None else f"{run.key} in {run.mod}"
            run = replace(run, title=f"{run.title} ({place})")
        if key in (None, run.key):
            found.append(_section(run, earlier_warnings))
    return found


def draw(plots: Sequence[Plot]) -> list[Figure]:
    """Draw without showing, and leave the user's open figures alone."""
    from matplotlib import pyplot

    figures, users_own = [], set(pyplot.get_fignums())
    for plot in plots:
        try:
            with pyplot.ioff():
                figure = plot.draw().figure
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


def _section(run: StoredRun, earlier_warnings: Sequence[str]) -> Section:
    with gather_warnings() as later_warnings:  # such as that samples have gone since the run
        findings = run.call(get.findings)
        shown = contents(run)
        figures = draw(shown.plots)
        methods = str(run.call(get.methods_text))
    warnings = [*earlier_warnings, *map(str, run.record["warnings"]), *later_warnings]
    return Section(
        title=run.title,
        question=run.question,
        findings=findings,
        figures=figures,
        table=shown.table,
        order=None
        if shown.sort_by is None
        else np.argsort(shown.sort_by.to_numpy(), kind="stable"),
        legend=shown.legend,
        warnings=list(dict.fromkeys(warnings)),
        parameters=parameter_texts(run.params),
        methods=methods,
    )
