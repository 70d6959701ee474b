"""Scores of profiles, which have no reads to thin.

Depth (what is seen) and composition (how much of it) each get their own trend. A value at h times
its sample's detection limit is taken to be reported with chance h⁴ / (1 + h⁴).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.caft.detection.cells import Cells
from omistat_methods.caft.detection.design import ColumnDesign
from omistat_methods.caft.detection.scores import BlockScores, four_scores, middle
from omistat_methods.caft.detection.typical import TypicalTrend, fit_typical
from omistat_methods.common.tasks import Runner
from omistat_methods.preprocessing.composition import STEEPNESS

_ABSENCES = 2.0  # the least scatter of presence, or taxa that are never absent would set the depth
_SHALLOW = 2.0  # in natural logs above the median detection limit: sevenfold
_LEAST_LEFT = 0.75  # of the tested variance; a whole shallow group is the thinning's job


@dataclass(frozen=True)
class ProfileScorer:
    """A block of profiles."""

    cells: Cells
    design: ColumnDesign
    faint: Floats
    """The chance that a value like each cell's goes unreported, 1 / (1 + h⁴)."""
    reads: Floats
    """2 × cells: the value in units of the taxon's lower and upper quartile."""
    depth: float
    slope: float

    @classmethod
    def build(cls, cells: Cells, design: ColumnDesign, sizes: Floats, limits: Floats) -> Self:
        """With the slopes of the samples' log sizes, and of their height above the limits."""
        slope = design.slope(sizes)
        scaled = cells.value * np.exp(-sizes)[cells.sample]
        reads = scaled * np.exp(slope * design.x)[cells.sample] / cells.quartiles(scaled)
        faint = 1 / (1 + (cells.value / limits[cells.sample]) ** STEEPNESS)
        return cls(cells, design, faint, reads, design.slope(sizes - np.log(limits)), slope)

    def presence(self, depth: float) -> tuple[Floats, Floats]:
        """The presence score at a slope of depth, and each taxon's sensitivity."""
        seen, by_depth = self._survive(depth)
        return seen, self.cells.total(by_depth) / self.cells.n_samples

    def carriers(self, slope: float) -> tuple[Floats, Floats]:
        """The carriers score at a slope of composition, and each taxon's sensitivity."""
        cells, seen = self.cells, self._seen
        lost, by_amount = self._lose(slope)
        missed = middle(lost)
        missed *= seen
        scores = cells.by_cell(cells.total(missed) / cells.total(seen)) * seen - missed
        return scores, cells.total(seen * middle(by_amount)) / cells.n_samples

    def scores(self) -> BlockScores:
        """All four scores."""
        cells, n = self.cells, self.cells.n_samples
        (seen, by_depth), (lost, by_amount) = self._survive(self.depth), self._lose(self.slope)
        levels = np.subtract(1, lost, out=lost)
        carrier_mean = cells.by_cell(cells.total(seen * middle(levels)) / cells.total(seen))
        if_seen = four_scores(1.0, levels, carrier_mean)
        values = if_seen * seen
        to_depth = cells.total(if_seen * by_depth) / n
        to_amount = four_scores(0.0, cells.total(by_amount * seen) / n, 0.0)
        if_seen *= values
        if_seen *= 1 - seen
        removed = np.sum(1 - self.design.kept(self.depth)) + 1e-12
        return BlockScores(values, cells.total(if_seen) / removed, (to_depth, to_amount))

    def mid_without(self, changes: Floats) -> Floats:
        """The cells' mid score, once a log fold change per taxon is thinned away too."""
        cells = self.cells
        lost = self._negative_reads * cells.kept(changes, self.design)
        kept = cells.kept(STEEPNESS * (self.depth + changes), self.design)
        return kept / (kept + self.faint * (1 - kept)) * (1 - middle(np.exp(lost, out=lost)))

    def take(self, taxa: Bools) -> Self:
        """Some of the taxa."""
        cells, used = self.cells.take(taxa)
        return replace(self, cells=cells, faint=self.faint[used], reads=self.reads.take(used, 1))

    @cached_property
    def _seen(self) -> Floats:
        return self._survive(self.depth)[0]

    @cached_property
    def _negative_reads(self) -> Floats:
        return self.reads * -np.exp(-self.slope * self.design.x)[self.cells.sample]

    def _survive(self, depth: float) -> tuple[Floats, Floats]:
        """The chance of still being reported at a lower depth, and its derivative by log depth."""
        kept = self.design.kept(STEEPNESS * depth)[self.cells.sample]
        odds = kept + self.faint * (1 - kept)
        chance = kept / odds
        return chance, STEEPNESS * chance * self.faint / odds

    def _lose(self, slope: float) -> tuple[Floats, Floats]:
        """The chance of no read at either level, and how fast it falls with log abundance."""
        reads = self.reads * np.exp(-slope * self.design.x)[self.cells.sample]
        lost = np.exp(-reads)
        reads *= lost
        return lost, reads


def allowing_for_shallow(
    design: ColumnDesign, limits: Floats, x: Floats, adjust: Floats, subject: Ints | None
) -> ColumnDesign:
    """The design of `x`, adjusted also for how far samples are shallower than the rest.

    Such samples lose even common taxa, which a trend in depth does not explain.
    """
    excess = np.maximum(np.log(limits / np.median(limits)) - _SHALLOW, 0)
    if not excess.any():
        return design
    wider = ColumnDesign.build(x, np.column_stack([adjust, excess]), subject)
    is_cheap = wider.ss > _LEAST_LEFT * design.ss and wider.is_testable == design.is_testable
    return wider if is_cheap and wider.is_estimable and wider.layout == design.layout else design


def thin_profiles(
    blocks: list[Cells],
    sizes: Floats,
    limits: Floats,
    design: ColumnDesign,
    threads: Runner,
    *,
    fixed: bool,
    fixed_depth: bool,
) -> tuple[list[ProfileScorer], list[TypicalTrend | None]]:
    """Scorers that are thinned to the typical taxon.

    If `fixed`, composition follows `sizes`. With `fixed_depth`, depth also follows the `limits`.
    """
    scorers = threads.map(ProfileScorer.build, blocks, design, sizes, limits, label="Reading taxa")
    if fixed_depth:
        return scorers, [None, None]
    carriers = np.concatenate([cells.carriers for cells in blocks])
    depth = fit_typical(
        scorers, ProfileScorer.presence, scorers[0].depth, carriers, design, threads, _ABSENCES
    )
    scorers = [replace(scorer, depth=depth.slope) for scorer in scorers]
    if fixed:
        return scorers, [depth, None]
    # Fitted to carriers, so that a general loss of species cannot drag the reference.
    trend = fit_typical(
        scorers, ProfileScorer.carriers, scorers[0].slope, carriers, design, threads
    )
    return [replace(scorer, slope=trend.slope) for scorer in scorers], [depth, trend]
