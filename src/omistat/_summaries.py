"""Getters that serve the runs of every method."""

from typing import TYPE_CHECKING

import pandas as pd

from omistat._methods import declared
from omistat_containers.errors import counted
from omistat_containers.messages import worded
from omistat_containers.runs import Run, read_run, stored_runs
from omistat_containers.selection import Container
from omistat_methods.common.public import public

if TYPE_CHECKING:
    import xarray as xr


class Text(str):
    """Text that a terminal or notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


@public
def runs(data: Container, *, mod: str | None = None) -> pd.DataFrame:
    """The stored runs: a row each, with `key`, `mod`, `method`, `title` and `question`."""
    rows = [
        (run.key, run.mod, run.method, declared(run.method).title, run.question)
        for run in stored_runs(data, mod)
    ]
    return pd.DataFrame(rows, columns=["key", "mod", "method", "title", "question"], dtype=object)


@public
def dataset(data: Container, key: str | None = None, *, mod: str | None = None) -> "xr.Dataset":
    """Everything that a run stored, as an `xarray.Dataset`.

    Its attributes are `method`, `question`, `version`, `schema`, `params` (JSON) and `warnings`.
    """
    return read_run(data, key, mod=mod).dataset()


@public
def findings(data: Container, key: str | None = None, *, mod: str | None = None) -> list[str]:
    """What a run found, in plain sentences, the main finding first."""
    run = read_run(data, key, mod=mod)
    return _findings(run)


@public
def summary(data: Container, key: str | None = None, *, mod: str | None = None) -> str:
    """A run in a few readable lines.

    Parameters
    ----------
    key
        The key of the run. By default every stored run is summarised.
    """
    if key is None and (stored := stored_runs(data, mod)):
        return Text("\n\n".join(_summary(run.verified()) for run in stored))
    return Text(_summary(read_run(data, key, mod=mod)))


@public
def methods_text(data: Container, key: str | None = None, *, mod: str | None = None) -> str:
    """A paragraph on what a run did, for a paper's methods section, and what to cite."""
    return Text(methods_paragraph(read_run(data, key, mod=mod)))


def methods_paragraph(run: Run) -> str:
    """What was done, and the citation."""
    method = declared(run.method)
    software = f"The analysis used omistat {run.record['version']}."
    return f"{method.procedure(run)} {software}\n\n{method.citation}"


def _findings(run: Run) -> list[str]:
    return [worded(sentence) for sentence in declared(run.method).findings(run)]


def _summary(run: Run) -> str:
    place = f"key {run.key!r}" + (f" in {run.mod!r}" if run.mod else "")
    size = f"{counted(len(run.samples), 'sample')}, {counted(len(run.features), 'feature')}"
    warnings = [*run.warnings, *filter(None, [run.sample_change()])]
    lines = [*_findings(run), *(f"Warning: {message}" for message in warnings)]
    return "\n  ".join([f"{declared(run.method).title} ({place}; {size})", *lines])
