"""The app's page and the pieces that the server fills it with. htmltools escapes all text."""

from collections.abc import Iterable, Mapping
from importlib import resources
from typing import Any

import pandas as pd
from htmltools import HTML, Tag, TagChild, TagList, tags
from shiny import ui

from omistat.app import forms, sources, uploads
from omistat.app.jobs import ProgressState
from omistat.app.sources import Source
from omistat.reporting.document import cell_text
from omistat.reporting.sections import Section
from omistat_containers.errors import counted
from omistat_containers.taxonomy import rank_columns
from omistat_methods.common.method import Field, Method

UPLOAD = "upload"
MOST_LEVELS = 50

_DOWNLOADS = {
    "table": "Download the table",
    "container": "Download data and results",
    "report": "Download the report",
}


def page(max_upload_mb: float) -> Tag:
    """Everything that does not depend on the data."""
    files = [_file_input(name, max_upload_mb) for name in sources.FILES]
    offered = forms.offered()
    origins = {UPLOAD: "My own files"} | {
        name: f"Example: {m.example.description}" for name, m in offered.items() if m.example
    }
    reading = [
        TagList(
            ui.input_select(f"read_{field.name}", field.label, dict(field.labels)),
            ui.output_ui(f"problem_read_{field.name}"),
        )
        for field in forms.READING
    ]
    sidebar = ui.sidebar(
        tags.h2("1. Data"),
        ui.input_select("origin", "Data to analyse", origins),
        ui.panel_conditional(
            f"input.origin == '{UPLOAD}'",
            *files[:2],
            tags.details(
                tags.summary("More files, and how to read them"),
                *files[2:],
                *reading,
                tags.a("Remove all files and start again", href=""),
                id="more_files",
            ),
        ),
        tags.h2("2. Analysis"),
        ui.input_select("method", "Method", {name: m.title for name, m in offered.items()}),
        ui.output_ui("form"),
        tags.div(
            ui.output_ui("problem_run"),
            ui.output_ui("status"),
            tags.div(
                ui.input_action_button("run", "Run", class_="btn-primary"),
                ui.input_action_button("cancel", "Cancel", disabled=True),
                class_="actions",
            ),
            class_="controls",
        ),
        width=380,
        open="always",
    )
    tabs = ui.navset_underline(
        ui.nav_panel("Data", ui.output_ui("overview")),
        ui.nav_panel("Results", ui.output_ui("results")),
        ui.nav_panel("Table", ui.output_ui("legend"), ui.output_data_frame("grid")),
        ui.nav_panel("Methods and Python", ui.output_ui("methods")),
        id="tab",
    )
    head = tags.head(
        tags.link(rel="icon", href="data:,"),
        tags.style(_asset("app.css")),
        tags.script(_asset("app.js")),
    )
    return ui.page_sidebar(sidebar, head, tabs, title="omistat", lang="en")


def problem(message: str | None) -> TagChild:
    """An error, to sit beside its input."""
    return tags.div(message, class_="problem", role="alert") if message else None


def hint(text: str) -> Tag:
    """A quiet remark."""
    return tags.p(text, class_="hint")


def form(method: Method, source: Source | None, preset: Mapping[str, Any]) -> TagList:
    """The inputs of one method, with the columns of the data to choose from."""
    assert method.form is not None
    purpose = hint(method.form.purpose)
    if source is None:
        return TagList(purpose)
    inputs: dict[bool, list[TagChild]] = {False: [], True: []}
    for field in forms.fields(method, multimodal=source.multimodal):
        inputs[field.advanced] += [
            _input(method, field, preset, source),
            ui.output_ui(f"problem_{method.name}_{field.name}"),
        ]
    more = tags.details(tags.summary("More options"), *inputs[True], id="more_options")
    return TagList(purpose, *inputs[False], more)


def level_choices(values: pd.Series | None) -> dict[str, str]:
    """The levels of a column that has few."""
    levels = [] if values is None else values.dropna().astype("category").cat.categories
    names = [f"{level:g}" if isinstance(level, float) else str(level) for level in levels]
    return {"": "Automatic"} | {name: name for name in names if len(names) <= MOST_LEVELS}


def progress(state: ProgressState) -> TagList:
    """A bar, which only moves back and forth while the total is unknown."""
    label, done, total = state
    if not total:
        return TagList(tags.progress(), hint(f"{label}…"))
    return TagList(tags.progress(value=done, max=total), hint(f"{label}: {done / total:.0%}"))


def overview(source: Source) -> TagList:
    """What was read: sizes, a corner of each table and the metadata's columns."""
    parts: list[TagChild] = [tags.p(text, class_="warning") for text in source.warnings]
    for name, table in source.tables.items():
        size = f"{counted(table.n_obs, 'sample')} and {counted(table.n_vars, 'feature')}"
        parts.append(tags.h3(f"{name}: {size}" if name else size))
        if ranks := list(rank_columns(table)):
            parts.append(tags.p(f"Taxonomy: {', '.join(ranks)}."))
        if table.X is not None:
            corner = table[:5, :6].to_df()
            rows = [[str(i), *(f"{x:.10g}" for x in row)] for i, *row in corner.itertuples()]
            parts.append(_table(["Sample", *corner.columns], rows))
    parts.append(tags.h3("Metadata"))
    if columns := source.columns:
        rows = [[name, *_describe(values)] for name, values in columns.items()]
        parts.append(_table(["Column", "Read as", "Values", "Missing"], rows))
    else:
        parts.append(tags.p("None yet. Add a metadata file to choose its columns."))
    return TagList(*parts)


def results(section: Section) -> TagList:
    """The findings, the downloads and the plots."""
    figures = [
        tags.figure(
            tags.img(src=figure.uri, alt=figure.caption),
            tags.figcaption(figure.caption),
            style=f"--width: {figure.width}px",
        )
        for figure in section.figures
    ]
    downloads = [ui.download_button(f"save_{name}", text) for name, text in _DOWNLOADS.items()]
    return TagList(
        tags.h3(section.title),
        hint(section.question),
        tags.div(*map(tags.p, section.findings), class_="finding"),
        *(tags.p(text, class_="warning") for text in section.warnings),
        tags.div(*downloads, class_="actions"),
        tags.div(*figures, class_="figures"),
    )


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """A table for the grid, with three significant digits and plain text."""

    def column(values: pd.Series) -> pd.Series:
        if values.dtype.kind == "f":
            return values.map(lambda value: float(f"{value:.3g}"))
        return values if values.dtype.kind in "iu" else values.astype(object).map(cell_text)

    return pd.DataFrame({str(name): column(values) for name, values in table.items()})


def methods(section: Section, python: str) -> TagList:
    """The methods paragraph, and the script that repeats the run."""
    return TagList(
        tags.h3("Methods"),
        *map(tags.p, section.methods.split("\n\n")),
        tags.h3("Python that repeats this run"),
        tags.pre(python, id="python"),
        tags.button("Copy", id="copy_python", type="button", class_="btn btn-outline-secondary"),
    )


def _file_input(name: str, max_upload_mb: float) -> Tag:
    return tags.div(
        ui.input_file(name, sources.FILES[name]),
        tags.div(uploads.too_large(max_upload_mb), class_="problem too-large", hidden=True),
        ui.output_ui(f"problem_{name}"),
        data_max_bytes=int(max_upload_mb * 1e6),
    )


def _input(method: Method, field: Field, preset: Mapping[str, Any], source: Source) -> Tag:
    id = f"{method.name}_{field.name}"
    value = preset.get(field.name, forms.default(method.function, field))
    match field.kind:
        case "number":
            return ui.input_numeric(id, field.label, value, step="any")  # type: ignore[arg-type]
        case "switch":
            return ui.input_checkbox(id, field.label, bool(value))
        case "ids":
            return ui.input_text_area(id, field.label)
        case "columns":
            return ui.input_checkbox_group(id, field.label, list(source.columns), selected=value)
        case "choices":
            options = dict(field.labels)
            return ui.input_checkbox_group(id, field.label, options, selected=list(value))
        case "choice":
            choices = dict(field.labels)
        case "level":
            choices = level_choices(source.columns.get(preset.get(field.of or "", "")))
        case _:
            names = list(source.columns if field.kind == "column" else source.tables)
            choices = {"": "Choose…" if field.required else "None"} | {n: n for n in names if n}
    return ui.input_select(id, field.label, choices, selected=value)


def _describe(values: pd.Series) -> list[str]:
    gaps = f"{values.isna().sum():,}"
    if values.dtype.kind in "iuf" and values.nunique() > 2:
        return ["numbers", f"{values.min():.6g} to {values.max():.6g}", gaps]
    counts = values.value_counts()
    counts = counts[counts > 0]
    shown = ", ".join(f"{level} ({count:,})" for level, count in counts.iloc[:5].items())
    return [counted(len(counts), "group"), shown + (", …" if len(counts) > 5 else ""), gaps]


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> Tag:
    head = tags.thead(tags.tr(*(tags.th(str(name), scope="col") for name in header)))
    body = tags.tbody(*(tags.tr(*map(tags.td, row)) for row in rows))
    return tags.div(tags.table(head, body, class_="table table-sm"), class_="table-responsive")


def _asset(name: str) -> HTML:
    return HTML(resources.files(__package__).joinpath(name).read_text(encoding="utf-8"))
