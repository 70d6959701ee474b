"""Run each analysis in a process of its own, which Cancel can end at once."""

import asyncio
import json
import logging
import pickle
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omistat._methods import declared
from omistat.app import forms
from omistat.reporting import script
from omistat.reporting.results import run_after, write_results
from omistat.reporting.sections import Section, section_of
from omistat_containers.errors import InputError, gather_warnings
from omistat_methods.common.calls import Call, Data

ProgressState = tuple[str, int, int | None]

_JOB, _OUTCOME = "job.pickle", "outcome.pickle"
_WORKER = "import sys, omistat.app.jobs as jobs; jobs.work(sys.argv[1])"


@dataclass(frozen=True)
class Job:
    """An analysis to run."""

    method: str
    calls: Sequence[Call]
    """From reading the data to the method's own call."""
    view: Mapping[str, Any]


@dataclass(frozen=True)
class Product:
    """A finished analysis."""

    section: Section
    files: dict[str, Path]
    """The paths of the `table`, the `container` and the `report`."""
    python: str


async def analyse(job: Job, folder: Path, on_progress: Callable[[ProgressState], None]) -> Product:
    """Make the calls in another process and save the results in an empty folder."""
    (folder / _JOB).write_bytes(pickle.dumps(job))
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
    outcome: Product | InputError
    try:
        outcome = _outcome(pickle.loads((folder / _JOB).read_bytes()), folder)
    except InputError as error:
        outcome = error
    (folder / _OUTCOME).write_bytes(pickle.dumps(outcome))


class _ProgressLines(logging.StreamHandler):  # type: ignore[type-arg]
    def filter(self, record: logging.LogRecord) -> bool:
        return hasattr(record, "progress")

    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(vars(record)["progress"], default=int)


def _outcome(job: Job, folder: Path) -> Product:
    method = declared(job.method)
    with gather_warnings() as given:
        data = script.run(job.calls)
    run, spell = (
        run_after(method, data, job.calls[-1].keywords),
        forms.speller(forms.fields(method)),
    )
    section = section_of(run, view=job.view, spell=spell, warnings=given)
    files = write_results(data, section, folder)
    report = Call("report", (Data(), "report.html"))
    return Product(section, files, script.as_python([*job.calls, report]))
