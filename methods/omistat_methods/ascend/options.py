"""The settings of one search."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """The arguments of `tl.ascend` that the numerics need."""

    alpha: float
    alpha_blanket: float
    correct_pairs: bool
    correct_blankets: bool
    min_votes: int
    prescreen: float
    max_iter: int
    guard_confounding: bool
    robust: bool
