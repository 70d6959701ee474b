"""An analysis as a list of public calls, which can be run or shown as Python, never evaluated."""

import inspect
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from anndata import AnnData
from mudata import MuData

import omistat
from omistat_containers.arguments import members
from omistat_methods.common.calls import Call, Data

_LINE_LENGTH = 88


@dataclass(frozen=True)
class Upload:
    """A visitor's file, which the Python names as the visitor knows it."""

    path: Path

    def __repr__(self) -> str:
        return repr(self.path.name)


def public(name: str) -> Any:
    """The function that users reach as `om.<name>`."""
    return operator.attrgetter(name)(omistat)


def containers(function: Callable[..., Any]) -> list[str]:
    """The parameters after the first that take an AnnData, for which users give a saved one."""
    _, *parameters = inspect.signature(function).parameters.values()
    return [
        p.name for p in parameters if {*members(p.annotation)} - {type(None)} == {AnnData, MuData}
    ]


def run(calls: Sequence[Call], data: Any = None) -> Any:
    """Make the calls, and return the container."""
    for call in calls:
        result = _evaluate(call, data)
        data = result if call.makes_data else data
    return data


def as_python(calls: Sequence[Call]) -> str:
    """A script that makes the same calls."""
    lines = ["import omistat as om", ""]
    for call in calls:
        target = "data = " if call.makes_data else ""
        line = f"{target}{call!r}"
        if len(line) > _LINE_LENGTH:
            words = "".join(f"    {word},\n" for word in call.words())
            line = f"{target}om.{call.function}(\n{words})"
        lines.append(line)
    return "\n".join(lines) + "\n"


def _evaluate(value: Any, data: Any) -> Any:
    match value:
        case Call():
            arguments = [_evaluate(argument, data) for argument in value.arguments]
            return public(value.function)(*arguments, **_evaluate(dict(value.keywords), data))
        case Data():
            return data
        case Upload():
            return value.path
        case list():
            return [_evaluate(item, data) for item in value]
        case dict():
            return {name: _evaluate(item, data) for name, item in value.items()}
    return value
