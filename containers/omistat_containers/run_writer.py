"""Store a run under one key, in slots that survive slicing and h5ad, h5mu and zarr files.

A method hands over values for its declared `Variable`s. Their dimensions decide the slot:

- `(FEATURE,)` and `(SAMPLE,)`: a column of the DataFrame `varm[key]` or `obsm[key]`.
- `(FEATURE, ...)` and `(SAMPLE, ...)`: an array in `varm` or `obsm`.
- `(FEATURE, OTHER_FEATURE)`: a sparse matrix in `varp`. `(SAMPLE, FEATURE)`: a layer.
- Anything else, scalars included: `uns[key][name]`. A variable named like its one dimension
  labels that dimension, and variables that share one dimension form a table.

The first array in a slot without columns takes `key` itself; the others take `key__name`.
"""

import functools
import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from pathlib import PurePath
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from omistat_containers.arrays import Array, Bools, Ints
from omistat_containers.errors import InputError, gather_warnings, warn
from omistat_containers.messages import Argument, Message, Sentence, as_json
from omistat_containers.notes import NOTES_KEY, get_note, steps_so_far
from omistat_containers.runs import FEATURE, OTHER_FEATURE, SAMPLE, SCHEMA, Run, Variable, is_run
from omistat_containers.selection import Container, Selection, editable
from omistat_containers.version import __version__

Variables = Mapping[Variable[Any], Any]

_P = ParamSpec("_P")
_R = TypeVar("_R")

_NOT_PARAMS = ("copy", "n_jobs", "executor")  # they cannot change a result
_MOST_PARAM_VALUES = 1000
_call: ContextVar[tuple[dict[str, Any], list[Message]]] = ContextVar("call")


def records_call(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Let `write_run` store the arguments of `function` and the warnings that it gave."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def recorded(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        _, *arguments = bound.arguments.items()
        params = {name: value for name, value in arguments if name not in _NOT_PARAMS}
        if params.get("key_added") is not None:
            _check_key(params["key_added"])
        with gather_warnings() as warnings:
            token = _call.set((params, warnings))
            try:
                return function(*args, **kwargs)
            finally:
                _call.reset(token)

    return recorded


def write_run(
    selection: Selection,
    variables: Variables,
    *,
    method: str,
    question: str,
    key: str | None,
    copy: bool,
    findings: Callable[[Run], Iterable[Sentence]],
    procedure: Callable[[Run], str],
    params: Mapping[str, Any] | None = None,
    tested: Bools | None = None,
) -> Container | None:
    """Store a finished run, from inside a function under `records_call`.

    `variables` cover the selected samples, and the selected features or only those of them that
    are `tested`. The others get NaN, 0 or False, and the `status` "masked". `question` says in
    words what was tested; `params` are stored beside the call's own. The `findings` and the
    `procedure` are stored too, so that no later change to the object alters them. Returns what a
    `tl` function does.
    """
    key = method if key is None else key
    arguments, warnings = _call.get()
    from_reading = get_note(selection.adata, "warnings")
    texts = map(str, [*([] if from_reading is None else from_reading), *warnings])
    entries, values, layout = _arrange(selection, variables, key, tested)
    record = {
        "method": method,
        "schema": SCHEMA,
        "version": __version__,
        "question": question,
        "params": json.dumps(_plain({**(params or {}), **arguments}), ensure_ascii=False),
        "layout": json.dumps(layout),
        "samples": selection.samples.to_numpy(object, copy=True),
        "features": selection.features.to_numpy(object, copy=True),
        "shape": np.array(selection.adata.shape),
        "steps": np.array(steps_so_far(selection.adata), object),
        "warnings": np.array(list(dict.fromkeys(texts)), object),
    }
    assert not record.keys() & values.keys(), "a variable takes a reserved name"
    entries["uns", key] = record | values
    old = _replaced_entries(selection.adata, key, entries)
    data, adata = editable(selection.container, selection.mod, copy=copy)
    for (slot, name), value in entries.items():
        getattr(adata, slot)[name] = value
    for slot, name in old - entries.keys():
        getattr(adata, slot).pop(name, None)
    run = Run(adata, key, selection.mod, None if selection.mod is None else data)
    adata.uns[key] = {**run.record, "findings": as_json(findings(run)), "procedure": procedure(run)}
    return data if copy else None


def _check_key(key: object) -> None:
    if not isinstance(key, str) or key in ("", ".", "..", NOTES_KEY) or {"/", "\\"} & set(key):
        raise InputError(
            (Argument("key_added", key), " cannot name a result in a saved file."),
            f"Use text without slashes, other than {NOTES_KEY!r}.",
            argument="key_added",
        )


def _arrange(
    selection: Selection, variables: Variables, key: str, tested: Bools | None
) -> tuple[dict[tuple[str, str], Any], dict[str, Any], dict[str, Any]]:
    """Entries of the aligned slots, values for `uns[key]`, and where each variable went."""
    adata, matrix = selection.adata, selection.matrix
    everything = matrix.columns, adata.n_vars
    narrowed = everything if tested is None else (matrix.columns[tested], adata.n_vars)
    columns: dict[str, dict[str, Any]] = {"obsm": {}, "varm": {}}
    layout: dict[str, Any] = {}
    arrays, in_uns = [], {}
    for variable, values in variables.items():
        name, dims = variable.name, variable.dims
        if variable.flattens and values.shape[1] == 1:
            dims, values = dims[:1], values[:, 0]
        slot = _slot(dims)
        axes = [
            (matrix.rows, adata.n_obs)
            if dim == SAMPLE
            else (everything if size == len(matrix.columns) else narrowed)
            for dim, size in zip(dims, np.shape(values), strict=True)
            if dim in (SAMPLE, FEATURE, OTHER_FEATURE)
        ]
        layout[name] = {"dims": dims, "slot": slot, "key": key}
        if slot == "uns":
            in_uns[name] = _storable(values) if dims else np.asarray(values).item()
        elif len(dims) == 1:
            columns[slot][name] = _column(name, values, *axes[0])
        else:
            arrays.append((slot, name, _widen(values, axes)))
    index = {"obsm": adata.obs_names, "varm": adata.var_names}
    entries = {
        (slot, key): pd.DataFrame(frame, index=index[slot])
        for slot, frame in columns.items()
        if frame
    }
    for slot, name, values in arrays:
        layout[name]["key"] = f"{key}__{name}" if (slot, key) in entries else key
        entries[slot, layout[name]["key"]] = values
    return entries, in_uns, layout


def _slot(dims: tuple[str, ...]) -> str:
    special = {(FEATURE, OTHER_FEATURE): "varp", (SAMPLE, FEATURE): "layers"}
    if dims in special:
        return special[dims]
    assert not {SAMPLE, FEATURE} & set(dims[1:]), "samples or features must come first"
    return {SAMPLE: "obsm", FEATURE: "varm"}.get(dims[0], "uns") if dims else "uns"


def _storable(values: Any) -> Array:
    array = np.asarray(values)
    return array.astype(object) if array.dtype.kind in "UT" else array


def _column(name: str, values: Any, positions: Ints, size: int) -> Any:
    if not isinstance(values, pd.Categorical) and np.asarray(values).dtype.kind in "biuf":
        return _widen(values, [(positions, size)])
    text = pd.Categorical(values)  # plain strings with gaps cannot be saved
    categories, codes = list(text.categories), np.full(size, -1)
    if name == "status" and len(positions) < size:
        codes[:] = len(categories)
        categories.append("masked")
    codes[positions] = text.codes
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))


def _widen(values: Any, axes: list[tuple[Ints, int]]) -> Any:
    """Put the selected samples or features in their places along the leading axes."""
    if sparse.issparse(values):
        cells = values.tocoo()
        places, shape = [cells.row, cells.col], list(cells.shape)
        for axis, (positions, size) in enumerate(axes):
            places[axis], shape[axis] = positions[places[axis]], size
        return sparse.csr_matrix((cells.data, tuple(places)), shape=tuple(shape))
    values = np.asarray(values)
    if all(np.array_equal(positions, np.arange(size)) for positions, size in axes):
        return values
    full_shape = (*(size for _, size in axes), *values.shape[len(axes) :])
    full = np.full(full_shape, np.nan if values.dtype.kind == "f" else 0, values.dtype)
    full[np.ix_(*(positions for positions, _ in axes))] = values
    return full


def _replaced_entries(
    adata: AnnData, key: str, entries: Mapping[tuple[str, str], Any]
) -> set[tuple[str, str]]:
    """The entries of the run that this one replaces. Anything else in the way is refused."""
    old = Run(adata, key) if is_run(adata.uns.get(key)) else None
    owned = old.entries() if old else set()
    for slot, name in entries.keys() - owned:
        if name in getattr(adata, slot):
            raise InputError(
                f"{slot}[{name!r}] exists and is not part of a run stored as {key!r}.",
                ("Choose another ", Argument("key_added", bare=True), "."),
                "Deleting that entry also makes room.",
                argument="key_added",
            )
    new = entries["uns", key]
    if old and (old.method, old.question) != (new["method"], new["question"]):
        warn(
            f"Replacing the run {key!r} ({old.question}) with another ({new['question']}).",
            ("Give each a ", Argument("key_added", bare=True), " to keep both."),
        )
    return owned


def _plain(value: Any) -> Any:
    """An argument as JSON can hold it; large or live objects are only named."""
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, str) and len(value) <= _MOST_PARAM_VALUES:
        return value
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, PurePath):
        return value.name
    if isinstance(value, Mapping) and len(value) <= _MOST_PARAM_VALUES:
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple) and len(value) <= _MOST_PARAM_VALUES:
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | pd.Index) and value.size <= _MOST_PARAM_VALUES:
        return _plain(value.tolist())
    return f"<{type(value).__name__}>"
