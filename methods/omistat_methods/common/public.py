"""What wraps every public function, and every `tl` function besides."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal, ParamSpec, TypeVar

from omistat_containers.arguments import checked
from omistat_containers.errors import InputError
from omistat_containers.messages import Argument
from omistat_containers.run_writer import records_call
from omistat_methods.common.blas import single_threaded_blas
from omistat_methods.common.docstrings import shared_parameters
from omistat_methods.common.fonts import with_needed_fonts

Mode = Literal["robust", "published"]

_P = ParamSpec("_P")
_R = TypeVar("_R")


def public(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Check the arguments against the signature, and document the shared ones."""
    is_plot = "ax" in inspect.signature(function).parameters
    return checked(shared_parameters(_legible(function) if is_plot else function))


def _legible(plot: Callable[_P, Any]) -> Callable[_P, Any]:
    return functools.wraps(plot)(lambda *args, **kwargs: with_needed_fonts(plot(*args, **kwargs)))


def tool(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Mark a public function that stores a run: its call is recorded for `write_run`."""
    return public(single_threaded_blas()(records_call(function)))


def only_in(mode: Mode, names: Sequence[str]) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Under `@tool`: refuse, in the other mode, keywords that only `mode` would use."""

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        parameters = inspect.signature(function).parameters

        @functools.wraps(function)
        def refusing(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            in_other_mode = kwargs.get("mode", parameters["mode"].default) != mode
            for name in filter(kwargs.__contains__, names if in_other_mode else ()):
                value, default = kwargs[name], parameters[name].default
                if value is not default and (default is None or value != default):
                    raise InputError(
                        (Argument(name, bare=True), f" has no effect outside the {mode} mode."),
                        "Leave it out.",
                        ("To use it, choose ", Argument("mode", mode), "."),
                        argument=name,
                    )
            return function(*args, **kwargs)

        return refusing

    return decorate
