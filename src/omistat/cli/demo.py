"""`omistat demo`: every method on simulated data, in one report."""

import argparse
import gc
import io
import multiprocessing
import signal
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from omistat._methods import METHODS, declared
from omistat.cli import terminal
from omistat.cli.running import Options, add_output, prepare_output
from omistat.reporting import script
from omistat.reporting.document import render
from omistat.reporting.files import write_container, write_table
from omistat.reporting.results import REPORT
from omistat.reporting.sections import Section, sections_of
from omistat_containers.staging import staged
from omistat_methods.common.tasks import usable_cores

_KINDS = ("tsv", "png", "h5ad", "h5mu")
_TITLE = "omistat demo: the methods on simulated data"

_T = TypeVar("_T")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the demo's options."""
    add_output(parser, default="omistat-demo")


def run(options: Options) -> None:
    """Write the report and, for each method, its table, its first plot and its container."""
    names = [method.name for method in METHODS if method.example]
    files = [f"{name}.{kind}" for name in names for kind in _KINDS]
    folder = prepare_output(options, [REPORT, *files])
    print("Analysing simulated data. The first run also compiles omistat's kernels.\n", flush=True)
    done = {}
    with staged(folder, overwrite=options["overwrite"], outdated=files) as stage:
        with closing(_side_by_side(partial(_analyse, stage), names)) as sections:
            for number, (name, section) in enumerate(sections, start=1):
                title = f"[{number}/{len(names)}] {section.title}"
                brief = replace(section, title=title, findings=section.findings[:1])
                terminal.show(brief, with_table=False)
                terminal.show_warnings(section.warnings)
                done[name] = section
        html = render([done[name] for name in names], _TITLE)
        (stage / REPORT).write_text(html, encoding="utf-8")
    print(f"Open {folder / REPORT}. Each method's table, data and a plot are beside it.")


def _side_by_side(work: Callable[[str], _T], names: Sequence[str]) -> Generator[_T]:
    """As they finish. In processes, since each compiles one kernel or draws one plot at a time."""
    if (width := min(usable_cores(), len(names))) == 1:
        yield from map(work, names)
        return
    import matplotlib.pyplot  # noqa: F401  once for all workers, where they are forked

    # Workers inherit a deaf ear for Ctrl-C, which would catch them importing. The pool ends them.
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        pool = multiprocessing.Pool(width, _prepare_worker)
    finally:
        signal.signal(signal.SIGINT, usual)
    with pool:
        yield from pool.imap_unordered(work, names)


def _prepare_worker() -> None:
    import matplotlib

    warnings.simplefilter("ignore")  # those that matter are printed with the findings
    matplotlib.use("agg")
    sys.stderr = io.StringIO()  # progress bars would write over each other, and over the findings
    gc.disable()  # a worker lives for seconds


def _analyse(stage: Path, name: str) -> tuple[str, Section]:
    method = declared(name)
    assert method.example is not None
    data = script.run([method.example.data])
    method.function(data, **method.example.arguments)
    (section,) = sections_of(data, name)
    write_table(section.table, stage / f"{name}.tsv")
    write_container(data, stage / name)
    for figure in section.figures[:1]:
        (stage / f"{name}.png").write_bytes(figure.files["png"])
    return name, section
