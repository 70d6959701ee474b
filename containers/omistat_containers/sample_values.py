"""What `"modality:name"` can name besides metadata: a feature, or a run's value by sample."""

from collections.abc import Iterator

import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Array
from omistat_containers.errors import InputError, listing
from omistat_containers.matrix import Matrix
from omistat_containers.runs import SAMPLE, Run, stored_runs
from omistat_containers.selection import check_unique


def sample_values(adata: AnnData, name: str) -> pd.Series | None:
    """A feature's values in `X`, or else a run's, such as a topic's share. None if unknown.

    Where several runs have the name, it is written `"key:name"`.
    """
    if adata.X is not None and name in adata.var_names:
        check_unique(adata.var_names[adata.var_names == name], "feature")
        values = Matrix.of(adata).take(adata.var_names == name).dense()
        return pd.Series(values[:, 0], adata.obs_names, copy=True)
    found: dict[str, Array] = {}
    for run in stored_runs(adata):
        for own, values in _by_sample(run):
            if name in (own, f"{run.key}:{own}"):
                found.setdefault(f"{run.key}:{own}", values)
    if len(found) > 1:
        raise InputError(
            f"Several stored runs have {name!r}.", f"Add the run's key: {listing(found)}."
        )
    return pd.Series(*found.values(), adata.obs_names, copy=True) if found else None


def sample_value_names(adata: AnnData) -> list[str]:
    """The names that `sample_values` knows, those of runs first."""
    return [*(name for run in stored_runs(adata) for name, _ in _by_sample(run)), *adata.var_names]


def _by_sample(run: Run) -> Iterator[tuple[str, Array]]:
    """Each column by sample. Of two arrays with the same labels, the run's main one comes first."""
    for name, place in run.layout.items():
        if place["slot"] != "obsm" or place["key"] not in run.adata.obsm:
            continue
        if place["dims"] == [SAMPLE]:
            yield name, run[name]
        elif len(place["dims"]) == 2 and (labels := run.labels(place["dims"][1])) is not None:
            yield from zip(map(str, labels), run[name].T, strict=True)
