"""The variance inflation criterion, by which the authors choose the number of factors."""

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_methods.common.tasks import spans
from omistat_methods.famt.factors.removal import NULL_PVALUE
from omistat_methods.famt.model.linear import squares
from omistat_methods.famt.published.em import SMALLEST_UNIQUENESS

_STEPS, _TILE = 100, 48
_WORTHWHILE_FALL = 0.05


def rejection_correlations() -> Floats:
    """D(ρ) for ρ = 0, 0.01, …, 1: the correlation between two null tests' rejections."""
    level, rho = NULL_PVALUE, np.arange(_STEPS) / _STEPS
    cut, slope = scipy.special.ndtri(1 - level / 2), np.sqrt((1 - rho) / (1 + rho))
    owen = scipy.special.owens_t(cut, slope) + scipy.special.owens_t(cut, 1 / slope)
    return np.append((2 * level - 4 * owen - level**2) / (level * (1 - level)), 1)


def mean_dependence(correlations: Floats, loadings: Floats) -> float:
    """The mean of D over pairs of features, for the correlations that the factors leave."""
    g = len(correlations)
    scale = np.sqrt(_STEPS / np.maximum(1 - squares(loadings), SMALLEST_UNIQUENESS))
    positive = rejection_correlations()[1:]
    by_step, total = np.concatenate([positive[::-1], [0], positive]), 0.0
    for rows in spans(g, _TILE):
        later, height = slice(rows.start, g), rows.stop - rows.start
        left = correlations[rows, later] - np.dot(loadings[:, rows].T, loadings[:, later])
        left *= scale[rows, None]
        left *= scale[later]
        left[:, :height] = np.triu(left[:, :height], 1)  # D(0) = 0, so each pair counts once
        left += _STEPS + 0.5
        total += by_step.take(left.astype(np.intp), mode="clip").sum()
    return total / (g * (g - 1) / 2)


def choose_factors(criterion: Floats) -> int:
    """The last number of factors that lowers the criterion by over 5%, or none."""
    falls = np.flatnonzero(-np.diff(criterion) > _WORTHWHILE_FALL * criterion[:-1])
    return int(falls[-1]) + 1 if falls.size and criterion.argmin() > 0 else 0
