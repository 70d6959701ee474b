"""The `.om` accessor: every `pp`, `tl` and `get` function as a method, so that calls chain."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from anndata import AnnData, register_anndata_namespace
from mudata import MuData, register_mudata_namespace

from omistat import get, pp, tl


class _Accessor:
    _data: AnnData | MuData


class AnnDataAccessor(_Accessor):
    """omistat's `pp`, `tl` and `get` functions, applied to this AnnData."""

    def __init__(self, adata: AnnData) -> None:
        self._data = adata


class MuDataAccessor(_Accessor):
    """omistat's `pp`, `tl` and `get` functions, applied to this MuData."""

    def __init__(self, mdata: MuData) -> None:
        self._data = mdata


def _as_method(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def method(self: _Accessor, /, *args: Any, **kwargs: Any) -> Any:
        result = function(self._data, *args, **kwargs)
        return self._data if result is None else result

    return method


def register() -> None:
    """Add `.om` to AnnData and MuData."""
    for namespace in (pp, tl, get):
        for name, function in inspect.getmembers(namespace, inspect.isfunction):
            setattr(_Accessor, name, _as_method(function))
    register_anndata_namespace("om")(AnnDataAccessor)
    register_mudata_namespace("om")(MuDataAccessor)
