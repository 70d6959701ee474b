"""What every method declares about itself, and what wraps every `tl` function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, ParamSpec, TypeVar

from omistat_containers.run_writer import records_call
from omistat_containers.runs import Run
from omistat_methods.common.blas import single_threaded_blas
from omistat_methods.common.docstrings import shared_parameters

Mode = Literal["robust", "published"]
MODES = ("robust", "published")

_P = ParamSpec("_P")
_R = TypeVar("_R")


@dataclass(frozen=True)
class Method:
    """How the runs of one method are put into words."""

    title: str
    findings: Callable[[Run], list[str]]
    """A few plain sentences on a run, the main finding first."""
    procedure: Callable[[Run], str]
    """What was done, as a paper's methods section would say it."""
    citation: str


METHODS: dict[str, Method] = {}
"""By the name that runs store. Each method's `results` module adds its own."""


def tool(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Mark a `tl` function: its call is recorded, and its shared parameters are documented."""
    return single_threaded_blas()(records_call(shared_parameters(function)))
