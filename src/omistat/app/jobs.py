"""Run each analysis in a process of its own, which Cancel can end at once."""

import asyncio
import json
import logging
import pickle
import shutil
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anndata as ad
import mudata as md

from omistat._methods import declared
from omistat.app import forms
from omistat.reporting import document, script
from omistat.reporting.results import run_after, write_results
from omistat.reporting.sections import Section, section_of
from omistat_containers.errors import InputError, gather_warnings
from omistat_containers.messages import Message
from omistat_methods.common.calls import Call, Data

ProgressState = tuple[str, int, int | None]

BINS = "bins"

_JOB, _PRODUCT = "job.pickle", "product.pickle"
_WORKER = "import sys, omistat.app.jobs as jobs; jobs.work(sys.argv[1])"


@dataclass(frozen=True)
class Saved:
    """An analysed container, and the warnings given on the way."""

    path: Path
    warnings: Sequence[Message]


@dataclass(frozen=True)
class Job:
    """An analysis to run, or only to present in another way if it is `saved` already."""

    method: str
    origin: Call
    """What made the data that the page showed."""
    calls: Sequence[Call]
    """From reading the data to the method's own call."""
    view: Mapping[str, Any]
    reads_to_bin: Sequence[script.Upload] = ()
    saved: Saved | None = None


@dataclass(frozen=True)
class Product:
    """A finished job."""

    job: Job
    saved: Saved
    section: Section
    figures_html: str
    table_html: str
    files: dict[str, Path]
    """The paths of the `table`, the `container`, the `report` and perhaps the `bins`."""
    python: str


async def analyse(job: Job, folder: Path, on_progress: Callable[[ProgressState], None]) -> Product:
    """Do a job in another process. Its files go in an empty folder, which a failure removes."""
    try:
        (folder / _JOB).write_bytes(pickle.dumps(job))
        if await _run_worker(folder, on_progress):
            raise InputError(
                "The analysis stopped unexpectedly, perhaps for lack of memory or disk space.",
                "The terminal that started the app has the details.",
            )
        product = pickle.loads((folder / _PRODUCT).read_bytes())
        if isinstance(product, InputError):
            raise product
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return product


async def _run_worker(folder: Path, on_progress: Callable[[ProgressState], None]) -> int:
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-c", _WORKER, folder, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert process.stdout is not None
        async for line in process.stdout:
            on_progress(tuple(json.loads(line)))
        return await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


def work(folder_name: str) -> None:
    """The other process's part: progress goes to standard output, the product to a file."""
    import matplotlib

    matplotlib.use("agg")
    warnings.simplefilter("ignore")  # those that matter are shown with the results
    logger = logging.getLogger("omistat")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(_ProgressLines(sys.stdout))
    sys.stdout = sys.stderr
    folder = Path(folder_name)
    product: Product | InputError
    try:
        product = _product(pickle.loads((folder / _JOB).read_bytes()), folder)
    except InputError as error:
        product = error
    (folder / _PRODUCT).write_bytes(pickle.dumps(product))


class _ProgressLines(logging.StreamHandler):  # type: ignore[type-arg]
    def filter(self, record: logging.LogRecord) -> bool:
        return hasattr(record, "progress")

    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(vars(record)["progress"], default=int)


def _product(job: Job, folder: Path) -> Product:
    method = declared(job.method)
    with gather_warnings() as given:
        if job.saved is None:
            data = script.run(job.calls)
        else:
            given += job.saved.warnings
            data = (md.read_h5mu if job.saved.path.suffix == ".h5mu" else ad.read_h5ad)(
                job.saved.path
            )
    section = section_of(
        run_after(method, data, job.calls[-1].keywords),
        view=job.view,
        spell=forms.speller(forms.fields(method)),
        warnings=given,
        suffixes=("png", "svg", "pdf"),
    )
    files, last = write_results(data, section, folder, as_shown=True), []
    if job.reads_to_bin:
        last = [Call("io.bin_reads", (Data(), list(job.reads_to_bin), BINS))]
        script.public("io.bin_reads")(data, [u.path for u in job.reads_to_bin], folder / BINS)
        files[BINS] = Path(shutil.make_archive(str(folder / BINS), "tar", folder, BINS))
    view = {name: value for name, value in job.view.items() if value is not None}
    python = script.as_python([*job.calls, *last, Call("report", (Data(), "report.html"), view)])
    parts = document.figures_html(section), document.table_html(section)
    return Product(job, Saved(files["container"], given), section, *parts, files, python)
