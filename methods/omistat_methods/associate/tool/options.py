"""The options of `tl.associate`."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from omistat_containers.errors import check_number

Treatment: TypeAlias = Literal["composition", "counts", "log", "as_is"]

_MOST_STORED_PAIRS = 10**8


@dataclass(frozen=True)
class PairOptions:
    """What is tested, and what is kept."""

    fdr: float
    min_prevalence: float
    min_detected: float
    max_pairs: int

    def __post_init__(self) -> None:
        check_number("fdr", self.fdr, 0, 1, exclusive=True)
        check_number("min_prevalence", self.min_prevalence, 0, 1)
        check_number("min_detected", self.min_detected, 0, 1)
        check_number("max_pairs", self.max_pairs, 1, _MOST_STORED_PAIRS, whole=True)
