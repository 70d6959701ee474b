"""One visitor's session. All state lives in a `Visit`, so no visitor sees another's."""

from shiny import Inputs, Outputs, Session

from omistat.app.choosing import ChoosingStep
from omistat.app.loading import LoadingStep
from omistat.app.running import RunningStep
from omistat.app.visit import Visit


def server(input: Inputs, output: Outputs, session: Session) -> None:
    """Wire up the three steps of a new visitor's page."""
    visit = Visit(input, output)
    LoadingStep(visit)
    running = RunningStep(visit, ChoosingStep(visit))
    session.on_ended(running.task.cancel)
    session.on_ended(visit.workspace.close)
