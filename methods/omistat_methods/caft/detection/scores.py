"""The four scores of a value, since taxa change in different ways.

- *presence*: the chance that the taxon is seen at all.
- *top*: the same after thinning the taxon's upper quartile to one read.
- *mid*: the average of that and the same for the lower quartile. It gives the effect.
- *carriers*: mid, among the samples that have the taxon.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_methods.caft.detection.cells import Cells

SCORE_NAMES = ("presence", "mid", "top", "carriers")
PRESENCE, MID, TOP, CARRIERS = range(len(SCORE_NAMES))

_ENOUGH_CARRIERS = 20


@dataclass(frozen=True)
class BlockScores:
    """The scores of a block of taxa, thinned to the typical one."""

    values: Floats
    """Scores × cells."""
    thinning_noise: Floats
    """Scores × taxa: the variance that averaging over the thinning took out of a sample."""
    sensitivities: tuple[Floats, ...]
    """For each trend of the typical taxon, scores × taxa: d(mean score) / d(log abundance)."""


class Scorer(Protocol):
    """Scores a block of counts or profiles, once the typical taxon's trends are known."""

    @property
    def cells(self) -> Cells:
        """The block."""

    def scores(self) -> BlockScores:
        """All four scores."""

    def mid_without(self, changes: Floats) -> Floats:
        """The cells' mid score, once a log fold change per taxon is thinned away too."""

    def take(self, taxa: Bools) -> Self:
        """Some of the taxa."""


def four_scores(presence: Floats | float, levels: Floats, carrier_mean: Floats | float) -> Floats:
    """The scores from presence and the two levels. Linear, so it serves derivatives too."""
    scores = np.empty((len(SCORE_NAMES), levels.shape[1]))
    scores[PRESENCE], scores[MID], scores[TOP] = presence, middle(levels), levels[1]
    np.subtract(scores[MID], carrier_mean * presence, out=scores[CARRIERS])
    return scores


def middle(levels: Floats) -> Floats:
    """The mean of the two levels."""
    total = levels[0] + levels[1]
    total *= 0.5
    return total


def strongest_score(z: Floats) -> Ints:
    """For scores × taxa deviates; the first, of scores that are equal but for rounding."""
    return np.nan_to_num(np.abs(z)).round(6).argmax(axis=0)


def reliability(carriers: Array) -> Floats:
    """A taxon that is seen in few samples can show little, so it counts for less."""
    return np.minimum(carriers / _ENOUGH_CARRIERS, 1) ** 2
