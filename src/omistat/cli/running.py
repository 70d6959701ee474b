"""What every command does around its analysis: check the output folder, connect, save, print."""

import argparse
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from omistat import io
from omistat.cli import terminal
from omistat.cli.options import AnyFunction, keywords, speller
from omistat.reporting import script
from omistat.reporting.results import RESULT_FILES, run_after, write_results
from omistat.reporting.sections import Section, parameter_texts, section_of
from omistat_containers.errors import InputError, gather_warnings, listing, optional_import
from omistat_containers.selection import Container
from omistat_containers.staging import nearest_existing
from omistat_methods.common.method import Method

Options = Mapping[str, Any]
"""The parsed options by keyword, and under "flags" every option that the command has."""

_CONNECTION_SECONDS = 10
_ELSEWHERE = "Choose another --out."
_WITHOUT_EFFECT = ("out", "overwrite", "flags", "scheduler", "n_jobs")


def add_output(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    """Add --out and --overwrite."""
    group = parser.add_argument_group("output")
    group.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        default=default,
        required=default is None,
        help=f"The folder for the results. (default: {default})"
        if default
        else "The folder for results.tsv, result.h5ad (or .h5mu) and report.html.",
    )
    group.add_argument("--overwrite", action="store_true", help="Replace results in that folder.")


def add_scheduler(group: argparse._ActionsContainer, function: AnyFunction) -> None:
    """Add --scheduler, if the function takes an executor."""
    if "executor" in inspect.signature(function).parameters:
        group.add_argument(
            "--scheduler",
            metavar="ADDRESS",
            help="Run on the Dask cluster of this scheduler, such as tcp://127.0.0.1:8786.",
        )


def prepare_output(options: Options, names: Iterable[str] = RESULT_FILES) -> Path:
    """The output folder, checked before any work is done; plots will need no display."""
    folder: Path = options["out"].expanduser()
    place = nearest_existing(folder)
    if not place.is_dir():
        raise InputError(f"{str(place)!r} is a file.", "Give --out a folder.")
    if not os.access(place, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write in {str(place)!r}.", _ELSEWHERE)
    present = [name for name in names if (folder / name).exists()]
    if blocked := [name for name in present if (folder / name).is_dir()]:
        raise InputError(f"{listing(blocked)} in {str(folder)!r} is a folder.", _ELSEWHERE)
    inputs = [path for path in _paths(options) if path.is_file()]
    if own := [name for name in present if any(map((folder / name).samefile, inputs))]:
        raise InputError(f"The results would replace the input {listing(own)}.", _ELSEWHERE)
    if present and not options["overwrite"]:
        raise InputError(
            f"{str(folder)!r} already holds {listing(present, 3)}.",
            "Choose another --out, or add --overwrite.",
        )
    import matplotlib

    matplotlib.use("agg")
    return folder


def call(function: AnyFunction, first: Any, options: Options) -> Any:
    """Call a function with the options that it takes, on the cluster if there is one."""
    stored = {
        name: io.read(options[name]) for name in script.containers(function) if name in options
    }
    with _cluster(options.get("scheduler")) as executor:
        return function(first, **keywords(function, {**options, **stored, **executor}))


def analyse(
    method: Method,
    read: Callable[[Options], Any],
    options: Options,
    then: Callable[[Container], list[str]] = lambda _: [],
) -> None:
    """Read the input, run a method on it, and save and print that run.

    `then` does any further work on the result, and returns findings about it.
    """
    folder = prepare_output(options)
    with gather_warnings() as warnings:
        data = read(options)
        result = call(method.function, data, options)
        data = data if result is None else result
        further = then(data)
    section = section_of(
        run_after(method, data, options),
        view={**keywords(method.contents, options), "label": options.get("name_by")},
        spell=speller(options["flags"]),
        warnings=warnings,
    )
    finish(data, replace(section, findings=[*section.findings, *further]), folder, options)


def finish(data: Container, section: Section, folder: Path, options: Options) -> None:
    """Save the results and print their summary."""
    section = replace(section, parameters={**_given(options), **section.parameters})
    files = write_results(data, section, folder, overwrite=options["overwrite"])
    terminal.show(section)
    terminal.show_warnings(section.warnings)
    print("Wrote", ", ".join(map(str, files.values())))


def _paths(options: Options) -> list[Path]:
    values = [
        v for value in options.values() for v in (value if isinstance(value, list) else [value])
    ]
    return [value.expanduser() for value in values if isinstance(value, Path)]


def _given(options: Options) -> dict[str, str]:
    """The files and the options, of which a run stores only those of its own call."""

    def without_folders(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(without_folders, value))
        return value.name if isinstance(value, Path) else value

    return parameter_texts(
        {
            name: without_folders(value)
            for name, value in options.items()
            if name not in _WITHOUT_EFFECT and not name.startswith("_")
        }
    )


@contextmanager
def _cluster(address: str | None) -> Iterator[dict[str, Any]]:
    if address is None:
        yield {}
        return
    distributed = optional_import("distributed", extra="dask", purpose="--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Check the address and that it is running."
        ) from error
    with client:
        if not client.nthreads():
            terminal.show_warnings([f"The cluster at {address} has no workers yet; waiting."])
            client.wait_for_workers(1)
        yield {"executor": client}
