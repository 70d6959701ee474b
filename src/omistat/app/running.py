"""The third step: start, follow and cancel analyses, and show the latest that succeeded."""

import asyncio
import os
import shutil
from dataclasses import replace
from typing import Any

from htmltools import HTML, TagChild
from shiny import reactive, render, req, ui

from omistat.app import forms, jobs, panels, sources, widgets
from omistat.app.choosing import ChoosingStep
from omistat.app.forms import FieldError
from omistat.app.visit import Visit
from omistat_containers.errors import InputError

_POLL_SECONDS = 0.4
_NO_RESULTS = "Nothing yet. Choose the data and a method, then press Run."
_OTHER_DATA = "These results are from before the data changed. Press Run for new ones."

_analyses_at_once = asyncio.Semaphore(max(2, (os.cpu_count() or 1) // 4))


class RunningStep:
    """Serves the Run and Cancel buttons, and the tabs of results."""

    def __init__(self, visit: Visit, choosing: ChoosingStep) -> None:
        self._visit, self._choosing = visit, choosing
        self._product: reactive.Value[jobs.Product | None] = reactive.Value(None)
        self._progress: jobs.ProgressState = ("", 0, None)
        self.task = reactive.extended_task(self._work)
        visit.show_problem("run")
        self._serve_buttons()
        self._serve_results()
        for name in panels.DOWNLOADS:
            self._offer(name)

    def _serve_buttons(self) -> None:
        visit, task = self._visit, self.task

        @reactive.effect
        @reactive.event(visit.input.run)
        def start() -> None:
            req(task.status() != "running", visit.input.method() in visit.methods)
            if (loaded := visit.loaded()) is None:
                visit.problems.set(visit.problems() | {"run": "Give the data first, under 1."})
                return
            method = visit.methods[visit.input.method()]
            values = self._choosing.values(method)
            try:
                job = sources.job(method, values, loaded)
            except FieldError as error:
                is_own = error.field in values
                visit.problems.set(
                    {f"{method.name}_{error.field}" if is_own else "run": str(error)}
                )
                return
            visit.problems.set({})
            task.invoke(job, values)

        @reactive.effect
        @reactive.event(visit.input.present)
        def present_again() -> None:
            product, (name, value) = self._shown(), visit.input.present()
            req(value == "" or value in product.section.choices.get(name, ()))
            view = {**product.job.view, name: value or None}
            task.invoke(replace(product.job, view=view, saved=product.saved), {})

        @reactive.effect
        @reactive.event(visit.input.cancel)
        def cancel() -> None:
            task.cancel()

        @reactive.effect
        def follow() -> None:
            status = task.status()
            ui.update_action_button("run", disabled=status == "running")
            ui.update_action_button("cancel", disabled=status != "running")
            req(status == "success")
            with reactive.isolate():
                self._conclude(task.result())

        @render.ui
        def status() -> TagChild:
            if task.status() == "running":
                reactive.invalidate_later(_POLL_SECONDS)
                return widgets.progress(self._progress)
            return widgets.hint("Cancelled.") if task.status() == "cancelled" else None

    def _serve_results(self) -> None:
        @render.ui
        def heading() -> TagChild:
            if (product := self._product()) is None:
                return widgets.hint(_NO_RESULTS)
            loaded = self._visit.loaded()
            is_current = loaded is not None and loaded.call == product.job.origin
            return panels.heading(product, None if is_current else _OTHER_DATA)

        @render.ui
        def results() -> TagChild:
            return panels.results(product) if (product := self._product()) else None

        @render.ui
        def grid() -> TagChild:
            return HTML(product.table_html) if (product := self._product()) else None

        @render.ui
        def methods() -> TagChild:
            return panels.methods(product) if (product := self._product()) else None

    def _conclude(self, result: jobs.Product | tuple[str, FieldError]) -> None:
        visit = self._visit
        if isinstance(result, tuple):
            name, error = result
            is_hidden = error.field.startswith("read_") and visit.input.origin() in visit.methods
            if visit.input.method() == name and visit.loaded() is not None and not is_hidden:
                visit.problems.set({error.field: str(error)})
            else:
                visit.problems.set({"run": f"{visit.methods[name].title}: {error}"})
            return
        if (old := self._product()) is not None:
            shutil.rmtree(old.saved.path.parent, ignore_errors=True)
        self._product.set(result)
        if result.job.saved is None:
            ui.update_navset("tab", selected="Results")

    async def _work(
        self, job: jobs.Job, values: dict[str, Any]
    ) -> jobs.Product | tuple[str, FieldError]:
        self._progress = ("Waiting for other analyses to finish", 0, None)
        async with _analyses_at_once:
            self._progress = ("Working", 0, None)
            try:
                folder = self._visit.workspace.new_folder()
                return await jobs.analyse(job, folder, self._note_progress)
            except InputError as error:
                message = error.message
        fields = [f for f in forms.fields(self._visit.methods[job.method]) if f.name in values]
        text = self._visit.workspace.without_paths(message.worded(forms.speller(fields)))
        if name := forms.blame(fields, message, values):
            return job.method, FieldError(f"{job.method}_{name}", text)
        name = forms.blame(forms.READING, message, {})
        return job.method, FieldError(f"read_{name}" if name else "run", text)

    def _note_progress(self, state: jobs.ProgressState) -> None:
        self._progress = state

    def _shown(self) -> jobs.Product:
        product = self._product()
        req(product)
        assert product is not None
        return product

    def _offer(self, name: str) -> None:
        def file_name() -> str:
            product = self._shown()
            return f"{product.section.stem}-{product.files[name].name}"

        @self._visit.output(id=f"save_{name}")
        @render.download_button(filename=file_name)
        def save() -> Any:
            with self._shown().files[name].open("rb") as file:
                yield from iter(lambda: file.read(2**20), b"")
