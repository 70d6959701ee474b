"""Run each analysis in a process of its own, which Cancel can end at once."""

import asyncio
import json
import logging
import pickle
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from omistat.reporting import script
from omistat.reporting.results import section_after, write_results
from omistat.reporting.sections import Section
from omistat_containers.errors import InputError, gather_warnings

ProgressState = tuple[str, int, int | None]

_CALLS, _OUTCOME = "calls.pickle", "outcome.pickle"
_WORKER = "import sys, omistat.app.jobs as jobs; jobs.work(sys.argv[1])"


@dataclass(frozen=True)
class Outcome:
    """A finished analysis."""

    section: Section
    files: dict[str, Path]
    """The paths of the `table`, the `container` and the `report`."""
    python: str


async def analyse(
    calls: Sequence[script.Call], folder: Path, on_progress: Callable[[ProgressState], None]
) -> Outcome:
    """Make the calls in another process and save the results in an empty folder."""
    (folder / _CALLS).write_bytes(pickle.dumps(calls))
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-c", _WORKER, folder, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert process.stdout is not None
        async for line in process.stdout:
            on_progress(tuple(json.loads(line)))
        status = await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if status:
        raise InputError(
            "The analysis stopped unexpectedly, perhaps for lack of memory. "
            "The terminal that started the app has the details."
        )
    outcome = pickle.loads((folder / _OUTCOME).read_bytes())
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def work(folder_name: str) -> None:
    """The other process's part: progress goes to standard output, the outcome to a file."""
    import matplotlib

    matplotlib.use("agg")
    warnings.simplefilter("ignore")  # those that matter are shown with the results
    logger = logging.getLogger("omistat")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(_ProgressLines(sys.stdout))
    sys.stdout = sys.stderr
    folder = Path(folder_name)
    outcome: Outcome | InputError
    try:
        outcome = _outcome(pickle.loads((folder / _CALLS).read_bytes()), folder)
    except InputError as error:
        outcome = InputError(str(error))
    (folder / _OUTCOME).write_bytes(pickle.dumps(outcome))


class _ProgressLines(logging.StreamHandler):  # type: ignore[type-arg]
    def filter(self, record: logging.LogRecord) -> bool:
        return hasattr(record, "progress")

    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(vars(record)["progress"], default=int)


def _outcome(calls: Sequence[script.Call], folder: Path) -> Outcome:
    *preparation, analysis = calls
    with gather_warnings() as earlier_warnings:
        data = script.run(preparation)
    script.public(analysis.function)(data, **analysis.keywords)
    method = analysis.function.removeprefix("tl.")
    section = section_after(method, data, analysis.keywords, earlier_warnings)
    files = write_results(data, section, folder)
    report = script.Call("report", (script.Data(), "report.html"))
    return Outcome(section, files, script.as_python([*calls, report]))
