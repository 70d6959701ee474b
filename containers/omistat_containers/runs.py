"""Find and read the runs stored in a container. `run_writer` describes the slots."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData
from scipy import sparse

from omistat_containers.errors import InputError, check_size, listing, warn
from omistat_containers.messages import Argument, Function
from omistat_containers.selection import Container, modality

if TYPE_CHECKING:
    import xarray as xr

SCHEMA = 2
SAMPLE, FEATURE, OTHER_FEATURE = "sample", "feature", "other_feature"


_RECORD = {"version", "question", "params", "samples", "features", "warnings"}

_T = TypeVar("_T")


@dataclass(frozen=True)
class Variable(Generic[_T]):
    """Something that runs store, with the type that reading it gives.

    A method declares each once, as in `PVALUE: Variable[Floats] = Variable("pvalue", FEATURE)`.
    """

    name: str
    dim: str | None = None
    """The first dimension. None for a scalar."""
    others: tuple[str, ...] = ()
    """The further dimensions."""
    flattens: bool = False
    """Whether a single column is stored without its dimension. It is still read with it."""

    @property
    def dims(self) -> tuple[str, ...]:
        """All dimensions."""
        return () if self.dim is None else (self.dim, *self.others)


@dataclass(frozen=True)
class Run:
    """A stored run, on the samples and features that its container has now."""

    adata: AnnData
    key: str
    mod: str | None = None
    mdata: MuData | None = None
    label: str | None = None
    """The `var` column by which the reader wants features named."""

    def call(self, function: Callable[..., _T], **keywords: Any) -> _T:
        """Apply a public getter or plot to this run."""
        data = self.adata if self.mdata is None else self.mdata
        return function(data, key=self.key, mod=self.mod, **keywords)

    @property
    def record(self) -> Mapping[str, Any]:
        """The run's entry in `uns`."""
        return self.adata.uns[self.key]

    @property
    def method(self) -> str:
        """The method's name."""
        return str(self.record["method"])

    @property
    def schema(self) -> int:
        """1 for a run of omistat 0.1, whose default procedures were others."""
        return int(self.record["schema"])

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

    def __contains__(self, variable: Variable[Any] | str) -> bool:
        return _name(variable) in self.layout

    @overload
    def __getitem__(self, variable: Variable[_T]) -> _T: ...
    @overload
    def __getitem__(self, variable: str) -> Any: ...
    def __getitem__(self, variable: Variable[Any] | str) -> Any:
        """A Python scalar, an array (text as objects) or a sparse matrix. Not a copy.

        A plain name is for code that walks `layout`.
        """
        values = self._read(_name(variable))
        is_flat = isinstance(variable, Variable) and variable.flattens and values.ndim == 1
        return values[:, None] if is_flat else values

    def _read(self, name: str) -> Any:
        place = self.layout[name]
        slot, key, dims = place["slot"], place["key"], place["dims"]
        try:
            values = getattr(self.adata, slot)[key]
            if slot == "uns" or len(dims) == 1:
                values = values[name]
        except (KeyError, IndexError):
            raise self._broken(f"has lost {name!r} from {slot}[{key!r}]") from None
        if hasattr(values, "compute"):
            values = values.compute()
        if sparse.issparse(values):
            return values
        values = np.asarray(values)
        if not dims:
            return values.item()
        return values.astype(object) if values.dtype.kind in "UT" else values

    def frame(self, dim: str, names: Iterable[Variable[Any] | str] | None = None) -> pd.DataFrame:
        """A copy of the variables along one dimension, all of them unless named."""
        if names is None:
            along = [name for name, place in self.layout.items() if place["dims"] == [dim]]
            names = [name for name in along if name != dim]
        columns = {name: self[name] for name in map(_name, names)}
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
        details = {"schema": self.schema, "params": self.record["params"]}
        return xr.Dataset(variables, coords, attrs | details | {"warnings": self.warnings})

    def verified(self) -> Self:
        """The run, if this release can read it. Warns if its samples have changed."""
        if not self.record.keys() >= _RECORD:
            raise self._broken("has lost part of its record")
        if self.schema > SCHEMA:
            raise InputError(
                f"The run {self.key!r} was saved by omistat {self.record['version']}, which is "
                "newer than this one.",
                "Upgrade omistat.",
            )
        self._refuse_if_rearranged()
        if change := self.sample_change():
            warn(change)
        return self

    def _refuse_if_rearranged(self) -> None:
        if "shape" in self.record:
            has_grown = (self.adata.shape > self.record["shape"]).any()
        else:
            has_status = self.layout.get("status", {}).get("dims") == [FEATURE]
            has_grown = has_status and (self["status"] != "masked").sum() > len(self.features)
        first = self.record["features"][:1]
        if any(name not in self.adata.var_names and name in self.adata.obs_names for name in first):
            raise InputError(
                f"The object was transposed after the run {self.key!r}.",
                "Transpose it back, so that samples are rows.",
            )
        if has_grown:
            raise self._broken("is in an object with more samples or features than it had")

    def _broken(self, fault: str) -> InputError:
        return InputError(
            f"The run {self.key!r} {fault}, as happens when objects are concatenated.",
            "Run the analysis again.",
        )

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


def _name(variable: Variable[Any] | str) -> str:
    return variable if isinstance(variable, str) else variable.name


def is_run(entry: object) -> bool:
    """Whether an entry of `uns` is a run's record."""
    return isinstance(entry, Mapping) and {"method", "schema", "layout"} <= entry.keys()


def stored_runs(data: Container, mod: str | None = None) -> list[Run]:
    """Every run in a container, or in one of its modalities, sorted by key."""
    mods = list(data.mod) if isinstance(data, MuData) and mod is None else [mod]
    return [
        Run(adata, key, name, None if name is None else data)
        for name in mods
        for adata in [modality(data, name)]
        for key in sorted(key for key, entry in adata.uns.items() if is_run(entry))
    ]


def read_run(
    data: Container,
    key: str | None,
    *,
    mod: str | None,
    methods: Collection[str] | None = None,
    label: str | None = None,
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
            f"There is no {kind}{'' if key is None else f' under the key {key!r}'}.",
            f"Stored keys: {listing((run.key for run in runs), 30)}."
            if runs
            else ("Run the analysis first, with ", Function("tl"), "."),
        )
    if len(found) > 1:
        keys = dict.fromkeys(run.key for run in found)
        argument, choices = ("key", keys) if len(keys) > 1 else ("mod", [run.mod for run in found])
        raise InputError(
            (f"Say which {kind} with ", Argument(argument), f": {listing(choices, 30)}."),
            argument=argument,
        )
    return replace(found[0], label=label).verified()
