"""The parts of the page that the server fills. htmltools escapes all text."""

from collections.abc import Iterable, Sequence

import pandas as pd
from htmltools import HTML, Tag, TagChild, TagList, tags
from shiny import ui

from omistat.app import forms
from omistat.app.jobs import BINS, Product
from omistat.app.sources import Loaded
from omistat.app.widgets import hint
from omistat_containers.errors import counted
from omistat_containers.taxonomy import rank_columns
from omistat_methods.common.method import Field, Method

DOWNLOADS = {
    "table": "Download the table",
    "container": "Download data and results",
    "report": "Download the report",
    BINS: "Download each genome's reads",
}

_VIEWS = {"pair": ("Comparison", "All together"), "label": ("Name features by", "Automatic")}


def form(method: Method, inputs: Sequence[tuple[Field, TagChild]]) -> TagList:
    """One method's purpose and inputs."""
    assert method.form is not None
    advanced = [shown for field, shown in inputs if field.advanced]
    return TagList(
        hint(method.form.purpose),
        *(shown for field, shown in inputs if not field.advanced),
        tags.details(tags.summary("More options"), *advanced, id="more_options")
        if advanced
        else None,
    )


def features(typed: str) -> TagList:
    """Where features of one table become variables for the analysis of another."""
    label = "Features to offer as variables, as table:feature, one per line"
    box = ui.input_text_area("variables", label, typed, update_on="blur")
    return TagList(box, ui.output_ui("problem_features"))


def overview(loaded: Loaded) -> TagList:
    """What was read: sizes, a corner of each table and the metadata's columns."""
    parts: list[TagChild] = [tags.p(text, class_="warning") for text in loaded.warnings]
    for name, table in loaded.tables.items():
        size = f"{counted(table.n_obs, 'sample')} and {counted(table.n_vars, 'feature')}"
        parts.append(tags.h3(f"{name}: {size}" if name else size))
        if ranks := list(rank_columns(table)):
            parts.append(tags.p(f"Taxonomy: {', '.join(ranks)}."))
        if table.X is not None:
            corner = table[:5, :6].to_df()
            rows = [[str(i), *(f"{x:.10g}" for x in row)] for i, *row in corner.itertuples()]
            parts.append(_table(["Sample", *corner.columns], rows))
    parts.append(tags.h3("Metadata"))
    if columns := loaded.columns:
        rows = [[name, *_describe(values)] for name, values in columns.items()]
        parts.append(_table(["Column", "Read as", "Values", "Missing"], rows))
    else:
        parts.append(tags.p("None yet. Add a metadata file to choose its columns."))
    return TagList(*parts)


def heading(product: Product, notice: str | None) -> TagList:
    """What stands above every tab of results: the question, and other ways to present it."""
    section, views = product.section, []
    for name, values in section.choices.items():
        label, blank = _VIEWS.get(name, (name.capitalize(), "None"))
        options = [
            tags.option(value or blank, value=value, selected=value == product.job.view.get(name))
            for value in ("", *values)
        ]
        select = tags.select(*options, id=f"view_{name}", data_view=name, class_="form-select")
        views.append(tags.label(label, select))
    return TagList(
        tags.p(notice, class_="warning") if notice else None,
        tags.h3(section.title),
        hint(section.question),
        tags.div(*views, class_="views"),
    )


def results(product: Product) -> TagList:
    """The findings, the downloads and the plots."""
    downloads = [ui.download_button(f"save_{name}", DOWNLOADS[name]) for name in product.files]
    return TagList(
        tags.div(*map(tags.p, product.section.findings), class_="finding"),
        *(tags.p(text, class_="warning") for text in product.section.warnings),
        tags.div(*downloads, class_="actions"),
        HTML(product.figures_html),
    )


def methods(product: Product) -> TagList:
    """The methods paragraph, and the script that repeats the run."""
    return TagList(
        tags.h3("Methods"),
        *map(tags.p, product.section.methods.split("\n\n")),
        tags.h3("Python that repeats this run"),
        tags.pre(product.python, id="python"),
        tags.button("Copy", id="copy_python", type="button", class_="btn btn-outline-secondary"),
    )


def _describe(values: pd.Series) -> list[str]:
    gaps = f"{values.isna().sum():,}"
    is_numeric = values.dtype.kind in "iuf"
    if is_numeric and not forms.is_coded(values):
        return ["numbers", f"{values.min():.6g} to {values.max():.6g}", gaps]
    counts = values.value_counts(sort=not is_numeric)
    counts = counts[counts > 0].sort_index() if is_numeric else counts[counts > 0]
    shown = ", ".join(f"{level} ({count:,})" for level, count in counts.iloc[:5].items())
    is_trend = is_numeric and len(counts) > 2
    kind = "numbers, fitted as a trend" if is_trend else counted(len(counts), "group")
    return [kind, shown + (", …" if len(counts) > 5 else ""), gaps]


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> Tag:
    head = tags.thead(tags.tr(*(tags.th(str(name), scope="col") for name in header)))
    body = tags.tbody(*(tags.tr(*map(tags.td, row)) for row in rows))
    return tags.div(tags.table(head, body, class_="table table-sm"), class_="table-responsive")
