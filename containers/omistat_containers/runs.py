"""Find and read the runs stored in a container. `run_writer` describes the slots."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData
from scipy import sparse

from omistat_containers.errors import InputError, check_size, listing, warn
from omistat_containers.selection import Container, modality

if TYPE_CHECKING:
    import xarray as xr

SCHEMA = 1
SAMPLE, FEATURE, OTHER_FEATURE = "sample", "feature", "other_feature"


@dataclass(frozen=True)
class Run:
    """A stored run, on the samples and features that its container has now."""

    adata: AnnData
    key: str
    mod: str | None = None

    @property
    def record(self) -> Mapping[str, Any]:
        """The run's entry in `uns`."""
        return self.adata.uns[self.key]

    @property
    def method(self) -> str:
        """The method's name."""
        return str(self.record["method"])

    @property
    def question(self) -> str:
        """What was tested, in words."""
        return str(self.record["question"])

    @cached_property
    def params(self) -> dict[str, Any]:
        """The arguments of the call."""
        return json.loads(self.record["params"])

    @property
    def warnings(self) -> list[str]:
        """The warnings given during the run."""
        return [str(message) for message in self.record["warnings"]]

    @property
    def samples(self) -> pd.Index:
        """The samples used."""
        return pd.Index(self.record["samples"], dtype=object)

    @property
    def features(self) -> pd.Index:
        """The features used."""
        return pd.Index(self.record["features"], dtype=object)

    @cached_property
    def layout(self) -> dict[str, dict[str, Any]]:
        """Each variable's `dims`, `slot` and `key`."""
        return json.loads(self.record["layout"])

    def entries(self) -> set[tuple[str, str]]:
        """The slot and key of everything that belongs to the run."""
        places = {(place["slot"], place["key"]) for place in self.layout.values()}
        return places | {("uns", self.key)}

    def __contains__(self, name: str) -> bool:
        return name in self.layout

    def __getitem__(self, name: str) -> Any:
        """A Python scalar, an array (text as objects) or a sparse matrix. Not a copy."""
        place = self.layout[name]
        slot, key, dims = place["slot"], place["key"], place["dims"]
        if key not in getattr(self.adata, slot):
            raise InputError(
                f"The run {self.key!r} has lost {slot}[{key!r}], as happens when objects are "
                "concatenated. Run the analysis again."
            )
        values = getattr(self.adata, slot)[key]
        if slot == "uns" or len(dims) == 1:
            values = values[name]
        if hasattr(values, "compute"):
            values = values.compute()
        if sparse.issparse(values):
            return values
        values = np.asarray(values)
        if not dims:
            return values.item()
        return values.astype(object) if values.dtype.kind in "UT" else values

    def frame(self, dim: str, names: Iterable[str] | None = None) -> pd.DataFrame:
        """A copy of the variables along one dimension, all of them unless named."""
        if names is None:
            along = [name for name, place in self.layout.items() if place["dims"] == [dim]]
            names = [name for name in along if name != dim]
        columns = {name: self[name] for name in names}
        return pd.DataFrame(columns, index=self.labels(dim), copy=True)

    def labels(self, dim: str) -> pd.Index | None:
        """The coordinate of a dimension, if it has one."""
        if dim in (SAMPLE, FEATURE, OTHER_FEATURE):
            names = self.adata.obs_names if dim == SAMPLE else self.adata.var_names
            return pd.Index(names.to_numpy(object), name=dim)
        return pd.Index(self[dim], name=dim) if dim in self else None

    def dataset(self) -> "xr.Dataset":
        """A copy of every variable, with named dimensions and coordinates."""
        import xarray as xr

        variables = {}
        for name, place in self.layout.items():
            values = self[name]
            if sparse.issparse(values):
                n_bytes = values.shape[0] * values.shape[1] * values.dtype.itemsize
                check_size(f"{name!r} as an array", n_bytes, "Slice the features first.")
                values = values.toarray()
            variables[name] = (place["dims"], np.array(values))
        dims = {dim for place in self.layout.values() for dim in place["dims"]}
        aligned = dims & {SAMPLE, FEATURE, OTHER_FEATURE}
        coords = {dim: np.asarray(self.labels(dim), object) for dim in sorted(aligned)}
        attrs = {name: str(self.record[name]) for name in ("method", "question", "version")}
        details = {"schema": int(self.record["schema"]), "params": self.record["params"]}
        return xr.Dataset(variables, coords, attrs | details | {"warnings": self.warnings})

    def sample_change(self) -> str | None:
        """A sentence on samples that were used but are gone, if there are any."""
        gone = self.samples[~self.samples.isin(self.adata.obs_names)]
        if gone.empty:
            return None
        return (
            f"The samples changed after the run {self.key!r}: it used {len(self.samples):,}, of "
            f"which {len(gone):,} are gone ({listing(gone, 3)}). The results describe the "
            "original samples; run the analysis again for these."
        )


def is_run(entry: object) -> bool:
    """Whether an entry of `uns` is a run's record."""
    return isinstance(entry, Mapping) and {"method", "schema", "layout"} <= entry.keys()


def stored_runs(data: Container, mod: str | None = None) -> list[Run]:
    """Every run in a container, or in one of its modalities, sorted by key."""
    mods = list(data.mod) if isinstance(data, MuData) and mod is None else [mod]
    return [
        Run(adata, key, name)
        for name in mods
        for adata in [modality(data, name)]
        for key in sorted(key for key, entry in adata.uns.items() if is_run(entry))
    ]


def read_run(
    data: Container, key: str | None, *, mod: str | None, methods: Collection[str] | None = None
) -> Run:
    """The run under `key`, made by one of `methods`. Warns if its samples have changed.

    Without a key: the only such run, or else the only one under its method's default key.
    """
    runs = [run for run in stored_runs(data, mod) if methods is None or run.method in methods]
    found = [run for run in runs if key in (None, run.key)]
    if key is None and len(found) > 1:
        found = [run for run in found if run.key == run.method] or found
    kind = "run" if methods is None else f"{' or '.join(methods)} run"
    if not found:
        raise InputError(
            f"There is no {kind}{'' if key is None else f' under the key {key!r}'}. "
            + (f"Stored keys: {listing((run.key for run in runs), 30)}." if runs else "")
            + ("" if runs else "Run the analysis first, with om.tl.")
        )
    if len(found) > 1:
        keys = dict.fromkeys(run.key for run in found)
        argument, choices = ("key", keys) if len(keys) > 1 else ("mod", [run.mod for run in found])
        raise InputError(f"Say which {kind} with {argument}=: {listing(choices, 30)}.")
    (run,) = found
    if run.record["schema"] > SCHEMA:
        raise InputError(
            f"The run {run.key!r} was saved by omistat {run.record['version']}, which is newer "
            "than this one. Upgrade omistat."
        )
    if change := run.sample_change():
        warn(change)
    return run
