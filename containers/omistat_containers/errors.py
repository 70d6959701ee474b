"""Errors and warnings for users, and the checks of plain arguments that raise them."""

import difflib
import importlib
import inspect
import math
import numbers
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import SupportsIndex

MAX_ARRAY_BYTES = 16 * 2**30

_gathered_warnings: ContextVar[list[str]] = ContextVar("gathered_warnings")


class InputError(ValueError):
    """The data or an argument cannot be used. The message names the cause and the remedy."""


class AnalysisWarning(UserWarning):
    """Something that affects how a result should be read. Runs store these."""


def warn(message: str) -> None:
    """Warn at the user's own line, and keep the message for the run in progress."""
    _gathered_warnings.get([]).append(message)
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("omistat", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, AnalysisWarning, stacklevel=level)


@contextmanager
def gather_warnings() -> Iterator[list[str]]:
    """Collect the messages that this thread passes to `warn`. Outer collectors get them too."""
    messages: list[str] = []
    token = _gathered_warnings.set(messages)
    try:
        yield messages
    finally:
        _gathered_warnings.reset(token)
        _gathered_warnings.get([]).extend(messages)


def listing(items: Iterable[object], most: int = 5) -> str:
    """Quote the first few items for a message, and count the rest."""
    items = list(items)
    shown = ", ".join(repr(str(item)) for item in items[:most]) or "none"
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(number: SupportsIndex, noun: str, plural: str | None = None) -> str:
    """A number with its noun: "1 sample", "2 samples"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def unknown(what: str, value: object, choices: Iterable[object]) -> InputError:
    """The error for a name that is not among the choices, with the closest ones first."""
    names = [str(choice) for choice in choices]
    close = difflib.get_close_matches(str(value), names[:10_000])
    ordered = dict.fromkeys([*close, *names])
    return InputError(f"Unknown {what} {value!r}. Choose from: {listing(ordered, most=30)}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Require an argument to be one of the choices."""
    if value not in list(choices):
        raise unknown(name, value, choices)


def check_number(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    whole: bool = False,
    exclusive: bool = False,
) -> None:
    """Require a finite number between two limits, which `exclusive` rules out."""
    if isinstance(value, numbers.Integral if whole else numbers.Real):
        number = float(value)
        inside = low < number < high if exclusive else low <= number <= high
        if inside and math.isfinite(number) and not isinstance(value, bool):
            return
    words = ("above", "below") if exclusive else ("at least", "at most")
    limits = [f" {w} {x:,}" for w, x in zip(words, (low, high), strict=True) if math.isfinite(x)]
    kind = "a whole number" if whole else "a number"
    raise InputError(f"{name} must be {kind}{' and'.join(limits)}, not {value!r}.")


def check_size(what: str, n_bytes: float, remedy: str) -> None:
    """Refuse to allocate an array beyond the limit."""
    if n_bytes > MAX_ARRAY_BYTES:
        raise InputError(
            f"{what} would take {n_bytes / 2**30:,.0f} GiB; the limit is "
            f"{MAX_ARRAY_BYTES // 2**30} GiB. {remedy}"
        )


def optional_import(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{purpose} needs {module}. In the omistat folder, run: pip install ".[{extra}]"'
        ) from error
