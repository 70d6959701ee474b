"""What the steps of one visitor's page share: their files, the data and the problems."""

from htmltools import TagChild
from shiny import Inputs, Outputs, reactive, render

from omistat.app import forms, widgets
from omistat.app.sources import Loaded
from omistat.app.uploads import VisitorFolder
from omistat.reporting.script import Upload
from omistat_containers.errors import InputError


class Visit:
    """One visitor."""

    def __init__(self, input: Inputs, output: Outputs) -> None:
        self.input, self.output = input, output
        self.methods = forms.offered()
        self.workspace = VisitorFolder()
        self.loaded: reactive.Value[Loaded | None] = reactive.Value(None)
        self.problems: reactive.Value[dict[str, str]] = reactive.Value({})
        self.files: dict[str, reactive.Value[list[Upload]]] = {}
        """By the id of their input."""

    def show_problem(self, id: str) -> None:
        """Serve the place beside an input."""

        @self.output(id=f"problem_{id}", suspend_when_hidden=False)
        @render.ui
        def problem() -> TagChild:
            return widgets.problem(self.problems().get(id))

    def take_files(self, id: str) -> None:
        """Serve a file input: keep what arrives, list it, and remove a file on request."""
        files = self.files[id] = reactive.Value([])

        def keep(kept: list[Upload]) -> None:
            for file in {*files()} - {*kept}:
                file.path.unlink()
            files.set(kept)

        @reactive.effect
        @reactive.event(self.input[id])
        def receive() -> None:
            try:
                keep(self.workspace.adopt(self.input[id]()))
            except InputError as error:
                self.problems.set({id: str(error)})

        @reactive.effect
        @reactive.event(self.input[f"remove_{id}"])
        def remove() -> None:
            keep([file for file in files() if file.path.name != self.input[f"remove_{id}"]()])

        @self.output(id=f"files_{id}", suspend_when_hidden=False)
        @render.ui
        def names() -> TagChild:
            return widgets.file_list(id, [file.path.name for file in files()])
