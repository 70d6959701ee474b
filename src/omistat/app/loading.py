"""The first step: read whenever the files, or the choices on how to read them, change."""

import asyncio
import logging
from typing import Any

from htmltools import TagChild
from shiny import reactive, render, req, ui

from omistat.app import panels, sources, widgets
from omistat.app.forms import READING, FieldError
from omistat.app.sources import Loaded
from omistat.app.visit import Visit
from omistat.reporting.script import Upload


class LoadingStep:
    """Keeps `visit.loaded` current."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        task = reactive.extended_task(self._read)
        choices = {field.name: visit.input[f"read_{field.name}"] for field in READING}
        for name in sources.FILES:
            visit.take_files(name)
        for id in (*sources.FILES, *(f"read_{name}" for name in choices)):
            visit.show_problem(id)

        @reactive.effect
        def start() -> None:
            files = {name: given for name in sources.FILES if (given := visit.files[name]())}
            origin, values = visit.input.origin(), {name: get() for name, get in choices.items()}
            with reactive.isolate():
                task.cancel()
                visit.loaded.set(None)
                visit.problems.set({})
                ui.update_navset("tab", selected="Data")
                task.invoke(origin, files, values)

        @reactive.effect
        def finish() -> None:
            req(task.status() == "success")
            if isinstance(result := task.result(), FieldError):
                visit.problems.set({result.field: str(result)})
            else:
                visit.loaded.set(result)

        @render.ui
        def overview() -> TagChild:
            if (loaded := visit.loaded()) is not None:
                return panels.overview(loaded)
            if task.status() == "running":
                return widgets.progress(("Reading", 0, None))
            return widgets.hint("Upload a table and its metadata, or pick an example.")

    async def _read(
        self, origin: str, files: dict[str, list[Upload]], values: dict[str, Any]
    ) -> Loaded | FieldError | None:
        method = self._visit.methods.get(origin)
        try:
            if method and method.example:
                return await asyncio.to_thread(sources.load, method.example.data)
            return (
                await asyncio.to_thread(sources.read, files, values) if "table" in files else None
            )
        except FieldError as error:
            return FieldError(error.field, self._visit.workspace.without_paths(str(error)))
        except Exception:  # a task's own error would reach neither the visitor nor the log
            logging.getLogger("omistat").exception("Reading failed")
            return FieldError("table", "The files could not be read. Check their formats.")
