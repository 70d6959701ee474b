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
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import SupportsIndex

from omistat_containers.messages import Argument, Message, Sentence

MAX_ARRAY_BYTES = 16 * 2**30

_gathered_warnings: ContextVar[list[Message]] = ContextVar("gathered_warnings")


class InputError(ValueError):
    """The data or an argument cannot be used.

    Its `message` holds the `cause`, the `remedies`, and the `argument`, `file` or metadata
    `column` at fault.
    """

    def __init__(
        self,
        cause: Sentence,
        *remedies: Sentence,
        argument: str | None = None,
        file: Path | None = None,
        column: str | None = None,
    ) -> None:
        super().__init__(cause, *remedies)
        self.message = Message(cause, remedies, argument, file, column)

    def __str__(self) -> str:
        return str(self.message)


class AnalysisWarning(UserWarning):
    """Something that affects how a result should be read. Runs store these."""


@contextmanager
def blaming(*, argument: str | None = None, file: Path | None = None) -> Iterator[None]:
    """Name the argument or file at fault in errors from code that cannot know them."""
    try:
        yield
    except InputError as error:
        old = error.message
        error.message = replace(old, argument=old.argument or argument, file=old.file or file)
        raise


def warn(cause: Sentence, *remedies: Sentence) -> None:
    """Warn at the user's own line, and keep the message for the run in progress."""
    message = Message(cause, remedies)
    _gathered_warnings.get([]).append(message)
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("omistat", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(str(message), AnalysisWarning, stacklevel=level)


@contextmanager
def gather_warnings() -> Iterator[list[Message]]:
    """Collect the messages that this thread passes to `warn`. Outer collectors get them too."""
    messages: list[Message] = []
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


def unknown(
    what: str | Argument,
    value: object,
    choices: Iterable[object],
    *remedies: Sentence,
    column: str | None = None,
) -> InputError:
    """The error for a name that is not among the choices, with the closest ones first."""
    names = [str(choice) for choice in choices]
    close = difflib.get_close_matches(str(value), names[:10_000])
    ordered = dict.fromkeys([*close, *names])
    return InputError(
        ("Unknown ", what, f" {value!r}."),
        f"Choose from: {listing(ordered, most=30)}.",
        *remedies,
        argument=what.name if isinstance(what, Argument) else None,
        column=column,
    )


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Require an argument to be one of the choices."""
    if value not in list(choices):
        raise unknown(Argument(name, bare=True), value, choices)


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
    need = f" must be {kind}{' and'.join(limits)}, not {value!r}."
    raise InputError((Argument(name, bare=True), need), argument=name)


def check_size(what: str, n_bytes: float, *remedies: Sentence) -> None:
    """Refuse to allocate an array beyond the limit."""
    if n_bytes > MAX_ARRAY_BYTES:
        raise InputError(
            f"{what} would take {n_bytes / 2**30:,.0f} GiB; the limit is "
            f"{MAX_ARRAY_BYTES // 2**30} GiB.",
            *remedies,
        )


def optional_import(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {module}.", f'In the omistat folder, run: pip install ".[{extra}]"'
        ) from error
