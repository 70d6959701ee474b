"""The typical taxon's effect: a median, which in several dimensions is affine equivariant."""

import math

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.common.kernels import kernel

_TOLERANCE = 1e-12
_MOST_ROUNDS = 20_000


def centre(effects: Floats) -> Floats:
    """The median of the complete rows, by Hettmansperger and Randles; NaN if they are too few."""
    points = effects[~np.isnan(effects).any(axis=1)]
    m, d = points.shape
    if m < (1 if d == 1 else d + 1):
        return np.full(d, np.nan)
    median = np.median(points, axis=0)
    if d == 1:
        return median
    # Starting from the points' own scales keeps the tolerance free of units.
    spread = np.abs(points - median).mean(axis=0)
    spread[spread < _TOLERANCE] = 1
    shift = np.zeros(d)
    _spatial_median(np.array((points - median) / spread, order="C"), shift, np.eye(d))
    return median + shift * spread


@kernel
def _spatial_median(points: Floats, median: Floats, root: Floats) -> None:
    """Alternate Weiszfeld's and Tyler's steps. `root` is the shape's lower Cholesky factor."""
    m, d = points.shape
    unit, pull, outer = np.empty(d), np.empty(d), np.empty((d, d))
    was_on_point = True
    for _ in range(_MOST_ROUNDS):
        closeness = coincident = 0.0
        for k in range(d):
            pull[k] = 0.0
            for h in range(d):
                outer[k, h] = 0.0
        for j in range(m):
            square = gap = 0.0
            for k in range(d):
                value = points[j, k] - median[k]
                gap += abs(value)
                for h in range(k):
                    value -= root[k, h] * unit[h]
                unit[k] = value / root[k, k]
                square += unit[k] ** 2
            if gap < _TOLERANCE:
                coincident += 1
                continue
            nearness = 1 / math.sqrt(square)
            closeness += nearness
            for k in range(d):
                pull[k] += unit[k] * nearness
                for h in range(k + 1):
                    outer[k, h] += unit[k] * unit[h] / square
        strength = 0.0
        for k in range(d):
            strength += pull[k] ** 2
        if coincident == m or (coincident > 0 and not was_on_point):
            return  # drawn onto a point; leaving that point out of the shape would start a cycle
        was_on_point = coincident > 0
        # Vardi and Zhang: points on the median hold it back with a force of one each.
        step = max(0.0, 1 - coincident / math.sqrt(strength)) / closeness if strength else 0.0

        change = 0.0
        for k in range(d):
            for h in range(k + 1):
                median[k] += root[k, h] * pull[h] * step
                value = outer[k, h] * d / (m - coincident)
                for g in range(h):
                    value -= outer[k, g] * outer[h, g]
                if h == k and not value * root[k, k] ** 2 > _TOLERANCE**2:
                    return  # most points lie in a subspace, and the median has reached it
                outer[k, h] = math.sqrt(value) if h == k else value / outer[h, h]
                change = max(change, abs(outer[k, h] - (h == k)), abs(pull[h] * step))
        for k in range(d):
            for h in range(k + 1):
                value = 0.0
                for g in range(h, k + 1):
                    value += root[k, g] * outer[g, h]
                root[k, h] = value
        if change < _TOLERANCE / 100:
            return
