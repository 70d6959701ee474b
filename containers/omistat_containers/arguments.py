"""Check a public function's arguments against its signature, so that no body repeats the types.

Limits on values, such as an FDR below 1, belong to each method's options.
"""

import functools
import inspect
import numbers
import os
import reprlib
import types
from collections.abc import Callable, Iterator, KeysView, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np
import pandas as pd

from omistat_containers.errors import InputError, unknown
from omistat_containers.messages import Argument, Function, Sentence

_P = ParamSpec("_P")
_R = TypeVar("_R")

_MISFIT = object()
_ORDERED = (list, tuple, range, KeysView, pd.Index, pd.Series, pd.api.extensions.ExtensionArray)
_NAMES = {
    bool: ("True or False", "True or False"),
    int: ("a whole number", "whole numbers"),
    float: ("a number", "numbers"),
    str: ("text", "texts"),
    os.PathLike: ("a path", "paths"),
    Path: ("a path", "paths"),
    np.ndarray: ("an array", "arrays"),
    Mapping: ("a dict", "dicts"),
    type(None): ("None", "None"),
}


class CallError(InputError, TypeError):
    """A call that does not fit the function's signature."""


def checked(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Refuse arguments of another type than their annotation, and give the others its plain form.

    NumPy scalars become Python's, and an array, Index or Series given for a sequence a list.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def checking(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        for name in kwargs.keys() - signature.parameters.keys():
            message = unknown("argument", name, signature.parameters).message
            raise CallError(message.cause, *message.remedies)
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise CallError(f"{function.__name__}: {error}.", "Give arguments by name.") from None
        for name, value in bound.arguments.items():
            bound.arguments[name] = _conforming(name, value, signature.parameters[name].annotation)
        return function(*bound.args, **bound.kwargs)

    return checking


def members(annotation: Any) -> Iterator[Any]:
    """The alternatives of a union, or the annotation itself."""
    if get_origin(annotation) in (Union, types.UnionType):
        for member in get_args(annotation):
            yield from members(member)
    else:
        yield annotation


def literal_values(annotation: Any) -> list[Any]:
    """The values that the `Literal`s in an annotation allow, also as items of a sequence."""
    values: list[Any] = []
    for member in members(annotation):
        if get_origin(member) is Literal:
            values += get_args(member)
        elif get_origin(member) is Sequence:
            values += literal_values(get_args(member)[0])
    return list(dict.fromkeys(values))


def _conforming(name: str, value: Any, annotation: Any) -> Any:
    if (plain := _fit(value, annotation)) is not _MISFIT:
        return plain
    subject, kinds = Argument(name, bare=True), list(members(annotation))
    choices = literal_values(annotation)
    if isinstance(value, str) and choices and not {int, float} & {*kinds}:
        raise unknown(subject, value, choices)
    names = [getattr(kind, "__name__", "") for kind in kinds]
    remedies: list[Sentence] = []
    if "AnnData" in names:
        remedies = [(Function("io.read"), " makes an AnnData from a file or a DataFrame.")]
    elif isinstance(value, set | frozenset):
        remedies = ["A set has no order: pass a list."]
    elif str in kinds and isinstance(value, numbers.Integral):
        remedies = ["Names are text: give a numbered column a name in quotes."]
    elif name == "reference":
        remedies = [("Name the column too, as in ", Argument(name, {"group": "control"}), ".")]
    allowed = " or ".join(dict.fromkeys(map(_described, kinds)))
    is_plain = type(value).__module__ == "builtins"
    given = reprlib.repr(value) if is_plain else type(value).__name__
    raise InputError((subject, f" must be {allowed}, not {given}."), *remedies, argument=name)


def _fit(value: Any, annotation: Any) -> Any:
    """The value as the first alternative that takes it. Classes go first, as they copy nothing."""
    for kind in sorted(members(annotation), key=lambda kind: _class_of(kind) is Sequence):
        if (plain := _fit_one(value, kind)) is not _MISFIT:
            return plain
    return _MISFIT


def _class_of(annotation: Any) -> Any:
    return get_origin(annotation) or annotation


def _fit_one(value: Any, annotation: Any) -> Any:
    kind, inner = _class_of(annotation), get_args(annotation)
    if isinstance(value, np.generic):
        value = value.item()
    if kind is Literal:
        by_text = {str(choice).lower(): choice for choice in inner}  # R's "BH" is our "bh"
        return by_text.get(value.lower(), _MISFIT) if isinstance(value, str) else _MISFIT
    if kind is Sequence:
        if isinstance(value, np.ndarray):
            value = value.tolist()
        if not isinstance(value, _ORDERED):
            return _MISFIT
        items = [_fit(item, inner[0]) for item in value]
        if any(item is _MISFIT for item in items):
            return _MISFIT
        return tuple(items) if isinstance(value, tuple) else items
    if kind is Mapping and isinstance(value, Mapping):
        pairs = [(_fit(key, inner[0]), _fit(item, inner[1])) for key, item in value.items()]
        return _MISFIT if any(x is _MISFIT for pair in pairs for x in pair) else dict(pairs)
    if kind in (int, float):
        fits = isinstance(value, numbers.Integral if kind is int else numbers.Real)
        return value if fits and not isinstance(value, bool) else _MISFIT
    if kind is Path and isinstance(value, os.PathLike):
        return Path(value)
    # Text stands for a class that is imported only when needed; its user checks the value.
    is_class = isinstance(kind, type) and kind is not Any and kind is not inspect.Parameter.empty
    return value if not is_class or isinstance(value, kind) else _MISFIT


def _described(annotation: Any, *, plural: bool = False) -> str:
    kind = _class_of(annotation)
    if kind is Literal:
        return " or ".join(map(repr, get_args(annotation)))
    if kind is Sequence:
        items = [item for item in members(get_args(annotation)[0]) if item is not Any]
        names = dict.fromkeys(_described(item, plural=True) for item in items)
        return f"a list of {' or '.join(names)}" if names else "a list"
    name = getattr(kind, "__name__", str(kind))
    return _NAMES.get(kind, (f"{'an' if name[0] in 'AEIOU' else 'a'} {name}", f"{name}s"))[plural]
