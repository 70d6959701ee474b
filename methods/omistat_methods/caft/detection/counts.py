"""Scores of counts.

Keeping each of y reads with chance t shows the taxon with chance 1 − (1 − t)^y. That is exact, so
depth cancels. Where counts below a floor were deleted, showing the taxon takes that many reads,
which the deleted counts could not have supplied either.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_methods.caft.detection.cells import Cells
from omistat_methods.caft.detection.design import ColumnDesign
from omistat_methods.caft.detection.scores import BlockScores, four_scores, middle
from omistat_methods.caft.detection.typical import TypicalTrend, fit_typical
from omistat_methods.common.tasks import Runner

_ALMOST_ONE = 1 - 1e-9  # keeps log(1 − t) finite


@dataclass(frozen=True)
class CountScorer:
    """A block of counts."""

    cells: Cells
    design: ColumnDesign
    to_level: Floats
    """2 × cells: the thinning that brings the taxon's lower and upper quartile to the floor."""
    floor: int
    slope: float

    @classmethod
    def build(cls, cells: Cells, design: ColumnDesign, sizes: Floats, floor: int) -> Self:
        """With the slope of the samples' log sizes."""
        slope = design.slope(sizes)
        equalise = np.exp(slope * design.x - sizes)  # the part of size that is unrelated to x
        quartiles = cells.quartiles(cells.value * (equalise * design.kept(slope))[cells.sample])
        to_level = np.minimum((floor * equalise)[cells.sample] / quartiles, _ALMOST_ONE)
        return cls(cells, design, to_level, floor, slope)

    def mid(self, slope: float) -> tuple[Floats, Floats]:
        """The mid score at a slope, and each taxon's sensitivity."""
        cells = self.cells
        seen, per_read = self._detect(self.to_level * self.design.kept(slope)[cells.sample])
        return middle(seen), cells.total(cells.value * middle(per_read)) / cells.n_samples

    def carriers_left(self) -> Floats:
        """The samples in which each taxon is expected to be seen after thinning."""
        kept = np.minimum(self.design.kept(self.slope), _ALMOST_ONE)
        return self.cells.total(self._detect(kept[self.cells.sample])[0])

    def scores(self) -> BlockScores:
        """All four scores."""
        cells, by_sample = self.cells, self.design.kept(self.slope)
        kept = np.minimum(by_sample, _ALMOST_ONE)[cells.sample]
        presence, presence_per_read = self._detect(kept)
        levels, levels_per_read = self._detect(self.to_level * kept)
        carrier_mean = cells.by_cell(cells.total(middle(levels)) / cells.total(presence))
        per_read = four_scores(presence_per_read, levels_per_read, carrier_mean)
        per_cell = per_read * cells.value
        per_read *= per_cell
        per_read /= kept**2
        return BlockScores(
            four_scores(presence, levels, carrier_mean),
            cells.total(per_read) / np.sum(1 / by_sample),
            (cells.total(per_cell) / cells.n_samples,),
        )

    def mid_without(self, changes: Floats) -> Floats:
        """The cells' mid score, once a log fold change per taxon is thinned away too."""
        kept = self.to_level * self.cells.kept(self.slope + changes, self.design)
        return middle(self._detect(kept)[0])

    def take(self, taxa: Bools) -> Self:
        """Some of the taxa."""
        cells, used = self.cells.take(taxa)
        return replace(self, cells=cells, to_level=self.to_level.take(used, axis=1))

    def _detect(self, kept: Floats) -> tuple[Floats, Floats]:
        """The chance of detection, and what one read adds to it."""
        dropped, others = 1 - kept, self.cells.value - 1
        exactly = np.log(dropped)  # the chance that so many of the other reads are kept
        exactly *= others
        np.exp(exactly, out=exactly)
        not_fewer: Floats | float = 1.0
        for count in range(1, self.floor):
            not_fewer = not_fewer - exactly
            exactly *= kept / dropped * ((others + 1 - count) / count)
        dropped *= exactly
        exactly *= kept
        return np.subtract(not_fewer, dropped, out=dropped), exactly


def thin_counts(
    blocks: list[Cells],
    sizes: Floats,
    floor: int,
    design: ColumnDesign,
    threads: Runner,
    *,
    fixed: bool,
) -> tuple[list[CountScorer], list[TypicalTrend | None]]:
    """Scorers that are thinned to the typical taxon, or to the trend of `sizes` if `fixed`."""
    scorers = threads.map(CountScorer.build, blocks, design, sizes, floor, label="Reading taxa")
    if fixed:
        return scorers, [None]
    # A taxon that thinning hides is mostly unseen in shallow samples, and would drag the median.
    carriers = np.concatenate([scorer.carriers_left() for scorer in scorers])
    trend = fit_typical(scorers, CountScorer.mid, scorers[0].slope, carriers, design, threads)
    return [replace(scorer, slope=trend.slope) for scorer in scorers], [trend]
