"""The app's page: everything that does not depend on the data."""

from importlib import resources

from htmltools import HTML, Tag, TagList, tags
from shiny import ui

from omistat.app import forms, sources, uploads
from omistat.app.widgets import field_input
from omistat.reporting import document

UPLOAD = "upload"

_LOST = (
    "The connection to the app was lost, and it has deleted your uploads and results. You can "
    "still read what is on this page and save its plots. Reload the page to start again."
)


def page(max_upload_mb: float) -> Tag:
    """The three steps, and the tabs."""
    tabs = ui.navset_underline(
        ui.nav_panel("Data", ui.output_ui("overview")),
        ui.nav_panel("Results", ui.output_ui("results")),
        ui.nav_panel("Table", ui.output_ui("grid")),
        ui.nav_panel("Methods and Python", ui.output_ui("methods")),
        id="tab",
        header=ui.panel_conditional("input.tab != 'Data'", ui.output_ui("heading")),
    )
    head = tags.head(
        tags.link(rel="icon", href="data:,"),
        tags.meta(
            id="limit",
            data_max_bytes=int(max_upload_mb * 1e6),
            data_message=uploads.too_large(max_upload_mb),
        ),
        tags.style(HTML(document.asset("results.css")), _asset("app.css")),
        tags.script(HTML(document.asset("results.js")), type="module"),
        tags.script(_asset("app.js")),
    )
    lost = tags.div(_LOST, id="lost", class_="problem", role="alert", hidden=True)
    sidebar = ui.sidebar(_data_step(), _analysis_step(), width=360, open="always")
    return ui.page_sidebar(sidebar, head, lost, tabs, title="omistat", lang="en")


def _data_step() -> TagList:
    files = [field_input(name, field) for name, field in sources.FILES.items()]
    examples = {
        n: f"Example: {m.example.description}" for n, m in forms.offered().items() if m.example
    }
    more = tags.details(
        tags.summary("More files, and how to read them"),
        *files[2:],
        *(field_input(f"read_{field.name}", field) for field in forms.READING),
        id="more_files",
    )
    return TagList(
        tags.h2("1. Data"),
        ui.input_select("origin", "Data to analyse", {UPLOAD: "My own files"} | examples),
        ui.panel_conditional(f"input.origin == '{UPLOAD}'", tags.div(*files[:2], more, id="files")),
        ui.output_ui("features"),
    )


def _analysis_step() -> TagList:
    buttons = tags.div(
        ui.input_action_button("run", "Run", class_="btn-primary"),
        ui.input_action_button("cancel", "Cancel", disabled=True),
        class_="actions",
    )
    return TagList(
        tags.h2("2. Analysis"),
        ui.input_select("method", "Method", {n: m.title for n, m in forms.offered().items()}),
        ui.output_ui("form"),
        tags.div(ui.output_ui("problem_run"), ui.output_ui("status"), buttons, class_="controls"),
    )


def _asset(name: str) -> HTML:
    return HTML(resources.files(__package__).joinpath(name).read_text(encoding="utf-8"))
