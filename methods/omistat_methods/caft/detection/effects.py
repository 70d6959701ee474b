"""The fold change: the further thinning that leaves a taxon's mid score unrelated to x."""

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.caft.detection.design import ColumnDesign
from omistat_methods.caft.detection.scores import Scorer

# In natural logs over the span of x.
_RIDGE = 0.05  # keeps the estimate finite when one group lacks the taxon
_LARGEST = 16.0
_LONGEST_STEP = 3.0
_TOLERANCE = 2e-3  # of a secant step, which leaves a far smaller error
_SMALLEST_CHORD = 1e-4
_MOST_STEPS = 50


def solve_effects(
    scorer: Scorer, statistic: Floats, sensitivity: Floats, design: ColumnDesign
) -> tuple[Floats, Floats]:
    """Each taxon's log fold change per unit of x, and its change per unit of mid's `statistic`.

    The latter is the inverse slope of the estimating equation between 0 and the estimate.
    """
    ridge, side = _RIDGE * design.span, np.where(statistic < 0, -1.0, 1.0)
    at_zero = np.abs(statistic)
    guess = at_zero / (sensitivity * design.ss / design.span + ridge)
    size = np.clip(guess, _SMALLEST_CHORD, _LONGEST_STEP)
    last, at_last = np.zeros(len(size)), at_zero.copy()
    low, high = last.copy(), np.full(len(size), _LARGEST)
    gain, taxa, is_open = np.zeros(len(size)), np.arange(len(size)), np.ones(len(size), bool)
    for _ in range(_MOST_STEPS):
        if is_open.mean() < 0.7:  # narrowing the cells costs a part of one step
            scorer, taxa, is_open = scorer.take(is_open), taxa[is_open], is_open[is_open]
        cells, mid = scorer.cells, scorer.mid_without(side[taxa] * size[taxa] / design.span)
        balance = cells.total(mid * design.weights[cells.sample])
        rows, trial = taxa[is_open], size[taxa[is_open]]
        value = side[rows] * balance[is_open] - ridge * trial
        low[rows] = np.where(value > 0, trial, low[rows])
        high[rows] = np.where(value > 0, high[rows], trial)
        fall = np.maximum((at_last[rows] - value) / (trial - last[rows]), ridge)
        secant = trial + np.minimum(value / fall, _LONGEST_STEP)
        is_inside = (low[rows] <= secant) & (secant <= high[rows])
        size[rows] = np.where(is_inside, secant, (low[rows] + high[rows]) / 2)
        last[rows], at_last[rows], gain[rows] = trial, value, 1 / fall
        is_open[is_open] = np.abs(size[rows] - trial) > _TOLERANCE
        if not is_open.any():
            break
    np.divide(size, at_zero, out=gain, where=size > _SMALLEST_CHORD)
    return side * size / design.span, gain / design.span
