"""Getters that serve the runs of every method."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from omistat._methods import declared
from omistat_containers.errors import counted
from omistat_containers.messages import Sentence, from_json, worded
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
def findings(
    data: Container, key: str | None = None, *, label: str | None = None, mod: str | None = None
) -> list[str]:
    """What a run found, in plain sentences, the main finding first."""
    return [worded(line) for line in sentences(read_run(data, key, mod=mod, label=label))]


@public
def summary(
    data: Container, key: str | None = None, *, label: str | None = None, mod: str | None = None
) -> str:
    """A run in a few readable lines.

    Parameters
    ----------
    key
        The key of the run. By default every stored run is summarised.
    """
    if key is None and (stored := stored_runs(data, mod)):
        return Text("\n\n".join(_summary(replace(run, label=label).verified()) for run in stored))
    return Text(_summary(read_run(data, key, mod=mod, label=label)))


@public
def methods_text(data: Container, key: str | None = None, *, mod: str | None = None) -> str:
    """A paragraph on the whole analysis, for a paper's methods section, and what to cite."""
    return Text(methods_paragraph(read_run(data, key, mod=mod)))


def methods_paragraph(run: Run) -> str:
    """How the table was read and prepared, what the method did, and the citation."""
    method = declared(run.method)
    procedure = run.record.get("procedure") or method.procedure(run)
    software = f"The analysis, of {_size(run)}, used omistat {run.record['version']}."
    return f"{' '.join([*run.record.get('steps', ()), procedure, software])}\n\n{method.citation}"


def sentences(run: Run) -> list[Sentence]:
    """The findings as stored. They are worded afresh for a label, and for schema 1."""
    if "findings" in run.record and run.label is None:
        return from_json(run.record["findings"])
    fresh = list(declared(run.method).findings(run))
    if run.adata.n_vars < (used := len(run.record["features"])):
        left = f"Only {run.adata.n_vars:,} of the run's {used:,} features are left"
        return [f"{left}, and these findings count those alone.", *fresh]
    return fresh


def _size(run: Run) -> str:
    samples, features = len(run.record["samples"]), len(run.record["features"])
    return f"{counted(samples, 'sample')} and {counted(features, 'feature')}"


def _summary(run: Run) -> str:
    place = f"key {run.key!r}" + (f" in {run.mod!r}" if run.mod else "")
    size = _size(run).replace(" and", ",")
    warnings = [*run.warnings, *filter(None, [run.sample_change()])]
    lines = [*map(worded, sentences(run)), *(f"Warning: {message}" for message in warnings)]
    return "\n  ".join([f"{declared(run.method).title} ({place}; {size})", *lines])
