"""One visitor's session. All state lives in these objects, so no visitor sees another's."""

import asyncio
import logging
import os
from pathlib import Path
from typing import Any

from htmltools import TagChild
from shiny import Inputs, Outputs, Session, reactive, render, req, ui

from omistat.app import forms, jobs, page, sources
from omistat.app.forms import FieldError
from omistat.app.sources import Source
from omistat.app.uploads import Workspace
from omistat.reporting.script import Upload
from omistat_containers.errors import InputError
from omistat_methods.common.method import Field, Method

_MOST_ROWS, _MOST_COLUMNS = 20_000, 60
_POLL_SECONDS = 0.4
_NO_RESULTS = "Nothing yet. Choose the data and a method, then press Run."

_analyses_at_once = asyncio.Semaphore(max(2, (os.cpu_count() or 1) // 4))


def server(input: Inputs, output: Outputs, session: Session) -> None:
    """Wire up a new visitor's page."""
    visit = _Visit(input, output)
    session.on_ended(visit.end)
    visit.serve_data()
    visit.serve_forms()
    visit.serve_runs()
    visit.serve_results()


class _Visit:
    def __init__(self, input: Inputs, output: Outputs) -> None:
        self.input, self.output = input, output
        self.methods = forms.offered()
        self.examples = {name: m.example for name, m in self.methods.items() if m.example}
        self.workspace = Workspace()
        self.source: reactive.Value[Source | None] = reactive.Value(None)
        self.outcome: reactive.Value[jobs.Product | None] = reactive.Value(None)
        self.problems: reactive.Value[dict[str, str]] = reactive.Value({})
        self.progress: jobs.ProgressState = ("", 0, None)
        self.reading = reactive.extended_task(self._read)
        self.analysis = reactive.extended_task(self._analyse)

    def end(self) -> None:
        self.analysis.cancel()
        self.workspace.close()

    def serve_data(self) -> None:
        """Read whenever the files or the choice of data change."""
        files: reactive.Value[dict[str, Upload]] = reactive.Value({})
        for name in sources.FILES:
            self._receive(name, files)
        choices = {field.name: self.input[f"read_{field.name}"] for field in forms.READING}
        for name in (*sources.FILES, *(f"read_{name}" for name in choices), "run"):
            self._show_problem(name)

        @reactive.effect
        @reactive.event(self.input.origin, files, *choices.values())
        def start_reading() -> None:
            self.analysis.cancel()
            self.reading.cancel()
            self.source.set(None)
            self.outcome.set(None)
            self.problems.set({})
            origin = self.input.origin()
            if origin in self.examples:
                ui.update_select("method", selected=origin)
            ui.update_navset("tab", selected="Data")
            self.reading.invoke(origin, files(), {name: get() for name, get in choices.items()})

        @reactive.effect
        def finish_reading() -> None:
            req(self.reading.status() == "success")
            if isinstance(result := self.reading.result(), FieldError):
                self.problems.set({result.field: str(result)})
            else:
                self.source.set(result)

        @render.ui
        def overview() -> TagChild:
            if (source := self.source()) is not None:
                return page.overview(source)
            if self.reading.status() == "running":
                return page.progress(("Reading", 0, None))
            return page.hint("Upload a table and its metadata, or pick an example.")

    def serve_forms(self) -> None:
        """Show the chosen method's inputs."""

        @render.ui
        def form() -> TagChild:
            method = self.input.method()
            req(method in self.methods)
            with reactive.isolate():
                is_example = self.input.origin() == method
            preset = self.examples[method].arguments if is_example else {}
            return page.form(self.methods[method], self.source(), preset)

        for method, declaration in self.methods.items():
            for field in forms.fields(declaration):
                self._show_problem(f"{method}_{field.name}")
                if field.kind == "level":
                    self._list_levels(method, field)

    def serve_runs(self) -> None:
        """Start, follow and cancel analyses."""

        @reactive.effect
        @reactive.event(self.input.run)
        def start() -> None:
            req(self.analysis.status() != "running", self.input.method() in self.methods)
            if (source := self.source()) is None:
                self.problems.set(self.problems() | {"run": "Give the data first, under 1."})
                return
            method = self.methods[self.input.method()]
            ids = {field.name: f"{method.name}_{field.name}" for field in forms.fields(method)}
            values = {name: self.input[id]() for name, id in ids.items() if id in self.input}
            try:
                calls, view = forms.calls(method, values, multimodal=source.multimodal)
            except FieldError as error:
                self.problems.set({ids[error.field]: str(error)})
                return
            self.problems.set({})
            self.outcome.set(None)
            self.analysis.invoke(
                method, values, jobs.Job(method.name, [*source.calls, *calls], view)
            )

        @reactive.effect
        @reactive.event(self.input.cancel)
        def cancel() -> None:
            self.analysis.cancel()

        @reactive.effect
        def follow() -> None:
            status = self.analysis.status()
            ui.update_action_button("run", disabled=status == "running")
            ui.update_action_button("cancel", disabled=status != "running")
            req(status == "success")
            if isinstance(result := self.analysis.result(), FieldError):
                self.problems.set({result.field: str(result)})
            else:
                self.outcome.set(result)
                ui.update_navset("tab", selected="Results")

        @render.ui
        def status() -> TagChild:
            if self.analysis.status() == "running":
                reactive.invalidate_later(_POLL_SECONDS)
                return page.progress(self.progress)
            return page.hint("Cancelled.") if self.analysis.status() == "cancelled" else None

    def serve_results(self) -> None:
        """Show and hand over the latest outcome."""

        @render.ui
        def results() -> TagChild:
            outcome = self.outcome()
            return page.results(outcome.section) if outcome else page.hint(_NO_RESULTS)

        @render.ui
        def methods() -> TagChild:
            outcome = self.outcome()
            if outcome is None:
                return page.hint(_NO_RESULTS)
            return page.methods(outcome.section, outcome.python)

        @render.ui
        def legend() -> TagChild:
            if (outcome := self.outcome()) is None:
                return page.hint(_NO_RESULTS)
            n_rows, n_columns = outcome.section.table.shape
            is_cut = n_rows > _MOST_ROWS or n_columns > _MOST_COLUMNS
            note = " Only a part is shown; the download has it all." if is_cut else ""
            return page.hint(outcome.section.legend + note)

        @render.data_frame
        def grid() -> render.DataGrid[Any]:
            table = self._outcome().section.top(_MOST_ROWS, _MOST_COLUMNS)
            return render.DataGrid(page.readable(table), filters=True, width="100%", height="75vh")

        for name in ("table", "container", "report"):
            self._offer(name)

    async def _read(
        self, origin: str, files: dict[str, Upload], choices: dict[str, Any]
    ) -> Source | FieldError | None:
        try:
            if origin in self.examples:
                return await asyncio.to_thread(sources.load, [self.examples[origin].data])
            if "table" not in files:
                return None
            return await asyncio.to_thread(sources.read, files, choices)
        except FieldError as error:
            return FieldError(error.field, self.workspace.without_paths(str(error)))
        except Exception:  # a task's own error would reach neither the visitor nor the log
            logging.getLogger("omistat").exception("Reading failed")
            return FieldError("table", "The files could not be read. Check their formats.")

    async def _analyse(
        self, method: Method, values: dict[str, Any], job: jobs.Job
    ) -> jobs.Product | FieldError:
        self.progress = ("Waiting for other analyses to finish", 0, None)
        async with _analyses_at_once:
            self.progress = ("Working", 0, None)
            try:
                folder = self.workspace.fresh_folder("run")
                return await jobs.analyse(job, folder, self._note_progress)
            except InputError as error:
                message = error.message
        fields = [field for field in forms.fields(method) if field.name in values]
        name = forms.blame(fields, message, values)
        text = self.workspace.without_paths(message.worded(forms.speller(fields)))
        return FieldError(f"{method.name}_{name}" if name else "run", text)

    def _note_progress(self, state: jobs.ProgressState) -> None:
        self.progress = state

    def _outcome(self) -> jobs.Product:
        outcome = self.outcome()
        req(outcome)
        assert outcome is not None
        return outcome

    def _receive(self, name: str, files: reactive.Value[dict[str, Upload]]) -> None:
        @reactive.effect
        @reactive.event(self.input[name])
        def receive() -> None:
            try:
                files.set(files() | {name: self.workspace.adopt(name, self.input[name]()[0])})
            except InputError as error:
                self.problems.set({name: str(error)})

    def _show_problem(self, name: str) -> None:
        @self.output(id=f"problem_{name}", suspend_when_hidden=False)
        @render.ui
        def problem() -> TagChild:
            return page.problem(self.problems().get(name))

    def _list_levels(self, method: str, field: Field) -> None:
        @reactive.effect
        def list_levels() -> None:
            source, column = self.source(), self.input[f"{method}_{field.of}"]()
            if source is not None and self.input.method() == method:
                choices = page.level_choices(source.columns.get(column))
                ui.update_select(f"{method}_{field.name}", choices=choices)

    def _offer(self, name: str) -> None:
        @self.output(id=f"save_{name}")
        @render.download_button()
        def save() -> str:
            path: Path = self._outcome().files[name]
            return str(path)
