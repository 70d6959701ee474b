"""The settings of the published search."""

from dataclasses import dataclass

from omistat_containers.errors import check_number


@dataclass(frozen=True)
class SweepSettings:
    """The arguments of `tl.ascend` that only the published mode takes."""

    alpha: float
    alpha_blanket: float
    correct_pairs: bool
    correct_blankets: bool
    min_votes: int
    max_iter: int

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha, 0, 1, exclusive=True)
        check_number("alpha_blanket", self.alpha_blanket, 0, 1, exclusive=True)
        check_number("min_votes", self.min_votes, 1, 10_000, whole=True)
        check_number("max_iter", self.max_iter, 1, 1000, whole=True)
