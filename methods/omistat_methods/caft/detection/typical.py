"""The typical taxon's trend along the tested column, which depth and composition give all taxa."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np

from omistat_containers.arrays import Array, Floats
from omistat_methods.caft.detection.design import ColumnDesign
from omistat_methods.caft.detection.scores import Scorer, reliability
from omistat_methods.common.tasks import Runner

# The later rounds ignore taxa beyond this |z|, which would pull the median if most move one way.
_TRIMS = (np.inf, np.inf, 1.75, 1.75, 1.75)

_S = TypeVar("_S", bound=Scorer)
Probe: TypeAlias = Callable[[_S, float], tuple[Floats, Floats]]
"""A block's score per cell at a slope, and its d(mean score) / d(log abundance) per taxon."""


@dataclass(frozen=True)
class TypicalTrend:
    """The median taxon's slope of log abundance on x."""

    slope: float
    variance: float
    shared: Floats
    """What moves all taxa of a sample together. It moves the median too, so it is no noise."""


def fit_typical(
    blocks: Sequence[_S],
    probe: Probe[_S],
    slope: float,
    carriers: Array,
    design: ColumnDesign,
    threads: Runner,
    least_squares: float = 0.0,
) -> TypicalTrend:
    """Move the slope until the weighted median taxon's score is unrelated to x.

    A taxon's weight grows with its `carriers`. Its scatter counts as at least `least_squares`.
    """

    def measure(block: _S, slope: float, with_spread: bool) -> tuple[Floats, ...]:
        cells, (scores, sensitivity) = block.cells, probe(block, slope)
        statistic = cells.total(scores * design.tested[cells.sample])
        left = design.residual(cells.matrix(scores)) if with_spread else np.zeros((0, 0))
        return scores, statistic, sensitivity, np.einsum("ij,ij->j", left, left)

    trust = reliability(carriers)
    for turn, trim in enumerate(_TRIMS):
        parts = threads.map(measure, blocks, slope, turn == 0, label="Finding the typical taxon")
        scores, *by_taxon = zip(*parts, strict=True)
        statistic, sensitivity, squares = map(np.concatenate, by_taxon)
        if turn == 0:
            sd = np.sqrt(np.maximum(squares, least_squares) / design.df) + 1e-9
            se = sd / (sensitivity + 1e-12) / np.sqrt(design.ss)
        z = statistic / sd / np.sqrt(design.ss)
        weights = trust / se * np.where(np.abs(z) < trim, 1, 1e-12)
        step = _weighted_median(z * se, weights)
        slope += float(np.clip(step, -1 / design.span, 1 / design.span))
    shared = _weighted_sum(blocks, scores, weights / sd) / (weights / sd @ sensitivity + 1e-300)
    shared = design.residual(shared) - design.slope(shared) * design.tested
    return TypicalTrend(slope, 1 / np.sum(trust / se**2), shared)


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    # Averaging over a tie keeps the result the same when x changes sign.
    middle = np.searchsorted(below, below[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(values[order[middle]].mean())


def _weighted_sum(blocks: Sequence[Scorer], scores: Sequence[Floats], weights: Floats) -> Floats:
    """Each sample's sum of scores over the taxa."""
    total, first = np.zeros(blocks[0].cells.n_samples), 0
    for block, values in zip(blocks, scores, strict=True):
        cells, last = block.cells, first + len(block.cells.carriers)
        total += np.bincount(cells.sample, values * cells.by_cell(weights[first:last]), len(total))
        first = last
    return total
