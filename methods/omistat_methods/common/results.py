"""Getters that serve the runs of every method."""

from typing import TYPE_CHECKING

import pandas as pd

from omistat_containers.errors import InputError, counted
from omistat_containers.runs import Run, read_run, stored_runs
from omistat_containers.selection import Container
from omistat_methods.common.docstrings import shared_parameters
from omistat_methods.common.method import METHODS, Method

if TYPE_CHECKING:
    import xarray as xr


class Text(str):
    """Text that a terminal or notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


@shared_parameters
def runs(data: Container, *, mod: str | None = None) -> pd.DataFrame:
    """The stored runs: a row each, with `key`, `mod`, `method`, `title` and `question`."""
    rows = [
        (run.key, run.mod, run.method, _method(run).title, run.question)
        for run in stored_runs(data, mod)
    ]
    return pd.DataFrame(rows, columns=["key", "mod", "method", "title", "question"], dtype=object)


@shared_parameters
def dataset(data: Container, key: str | None = None, *, mod: str | None = None) -> "xr.Dataset":
    """Everything that a run stored, as an `xarray.Dataset`.

    Its attributes are `method`, `question`, `version`, `schema`, `params` (JSON) and `warnings`.
    """
    return read_run(data, key, mod=mod).dataset()


@shared_parameters
def findings(data: Container, key: str | None = None, *, mod: str | None = None) -> list[str]:
    """What a run found, in plain sentences, the main finding first."""
    run = read_run(data, key, mod=mod)
    return _method(run).findings(run)


@shared_parameters
def summary(data: Container, key: str | None = None, *, mod: str | None = None) -> str:
    """A run in a few readable lines.

    Parameters
    ----------
    key
        The key of the run. By default every stored run is summarised.
    """
    if key is None and (stored := stored_runs(data, mod)):
        return Text("\n\n".join(summary(data, run.key, mod=run.mod) for run in stored))
    return Text(_summary(read_run(data, key, mod=mod)))


@shared_parameters
def methods_text(data: Container, key: str | None = None, *, mod: str | None = None) -> str:
    """A paragraph on what a run did, for a paper's methods section, and what to cite."""
    run = read_run(data, key, mod=mod)
    method = _method(run)
    software = f"The analysis used omistat {run.record['version']}."
    return Text(f"{method.procedure(run)} {software}\n\n{method.citation}")


def _method(run: Run) -> Method:
    if run.method not in METHODS:
        raise InputError(f"The run {run.key!r} is of {run.method!r}, a newer method. Upgrade.")
    return METHODS[run.method]


def _summary(run: Run) -> str:
    method = _method(run)
    place = f"key {run.key!r}" + (f" in {run.mod!r}" if run.mod else "")
    size = f"{counted(len(run.samples), 'sample')}, {counted(len(run.features), 'feature')}"
    warnings = [*run.warnings, *filter(None, [run.sample_change()])]
    lines = [*method.findings(run), *(f"Warning: {message}" for message in warnings)]
    return "\n  ".join([f"{method.title} ({place}; {size})", *lines])
