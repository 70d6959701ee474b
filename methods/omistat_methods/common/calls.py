"""A call of a public function as data, which can be run or shown as Python, never evaluated."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Data:
    """Stands for the container that the earlier calls made."""

    def __repr__(self) -> str:
        return "data"


@dataclass(frozen=True)
class Call:
    """A call of a public function, such as `tl.caft`. Arguments may be calls themselves."""

    function: str
    arguments: tuple[Any, ...] = (Data(),)
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"om.{self.function}({', '.join(self.words())})"

    def words(self) -> list[str]:
        """Each argument as Python."""
        return [*map(repr, self.arguments), *(f"{k}={v!r}" for k, v in self.keywords.items())]

    @property
    def makes_data(self) -> bool:
        """Whether the call returns the container instead of changing it."""
        return self.function.startswith(("io.", "sim."))
