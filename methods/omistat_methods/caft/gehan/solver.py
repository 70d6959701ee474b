"""The exact Gehan fit: minimise Σ_i δ_i Σ_k max(e_k − e_i, 0) + κ‖β‖²/2, with e = t − Xβ.

Any order of the residuals gives a plane below the double sum, which touches it where that order
holds. So one sort replaces the n² pairs, and cutting planes reach the minimum in finitely many.
"""

import math
from typing import Any

import numpy as np

from omistat_containers.arrays import Array, Floats
from omistat_methods.caft.gehan.cutting_planes import add_plane
from omistat_methods.caft.gehan.sorting import resort
from omistat_methods.caft.gehan.times import CensoredTimes
from omistat_methods.common.kernels import kernel

_ROUNDING = 4e-15
_STEP = 0.3  # of the way from the best point to the planes' minimiser, which alone zigzags
_REACH = 0.25  # the most that one coordinate's first move may spread the residuals


def fit_gehan(
    times: CensoredTimes, x: Floats, ridge: float, start: Floats, offset: Floats
) -> Floats:
    """Each taxon's coefficients of the centred samples × p design `x`.

    `offset` (taxa × samples) is a known part of the fit. A taxon gets NaN if its `start` is NaN,
    or if rounding keeps the search from ending.
    """
    coef = np.array(start, order="C")
    if x.shape[1]:
        _fit_taxa(*times, np.array(x.T, order="C"), offset, x.std(axis=0), ridge, coef)
    return coef


@kernel
def _fit_taxa(
    times: Floats,
    events: Floats,
    design: Floats,
    offset: Floats,
    spread: Floats,
    ridge: float,
    coef: Floats,
) -> None:
    p, m = design.shape
    planes, q, r = np.empty((p + 2, p + 1)), np.empty((p + 1, p)), np.empty((p + 1, p))
    shares, move = np.empty(p + 2), np.empty(p + 2)
    minimiser, best, query = np.empty(p), np.empty(p), np.empty(p)
    for j in range(len(coef)):
        if math.isnan(coef[j, 0]):
            continue
        event = events[j]
        table = np.empty((p + 1, m))  # the samples' x, and last −t, so that e = −(β, 1)ᵀtable
        residual, keys = np.empty(m), np.empty(m)
        order, scratch = np.empty(m, np.uint32), np.empty(5 * m + 2, np.uint32)
        mean_time = time_size = total_event = 0.0
        for a in range(m):
            order[a] = a
            for k in range(p):
                table[k, a] = design[k, a]
            table[p, a] = offset[j, a] - times[j, a]
            mean_time += table[p, a] / m
            total_event += event[a]
        for a in range(m):
            table[p, a] -= mean_time
            time_size += abs(table[p, a]) / m
        time_size = max(time_size, _REACH)  # where all times tie, the first moves set the scale
        noise = _ROUNDING * m * total_event

        for k in range(p):
            best[k] = minimiser[k] = coef[j, k]
            coef[j, k] = math.nan
        size: Any = np.int64(0)  # a literal 0 would compile the callees twice
        lowest, step, reach = math.inf, _STEP, _REACH
        for sorts in range(2000 + 500 * p * p):
            for k in range(p):
                step = min(step, reach / (spread[k] * abs(minimiser[k] - best[k])))
            for k in range(p):
                query[k] = minimiser[k] - (1 - step) * (minimiser[k] - best[k])
            _residuals(table, query, residual)
            resort(residual, order, keys, scratch)
            _plane(table, event, order, residual, planes, size)

            objective, cut, scale = planes[size, p], planes[size, p] - planes[0, p], time_size
            for k in range(p):
                objective += (planes[size, k] + ridge / 2 * query[k]) * query[k]
                cut += (planes[size, k] - planes[0, k]) * minimiser[k]
                scale += spread[k] * abs(minimiser[k])
            if objective < lowest:
                lowest = objective
                for k in range(p):
                    best[k] = query[k]
            if size == 0 or cut > noise * scale:
                reused = max(size - 1, 0) if sorts % p else 0  # start afresh before errors grow
                size = add_plane(planes, shares, size, reused, q, r, move, ridge, minimiser)
                step = _STEP
            elif step < 1:
                step, reach = 1.0, 2 * reach
            else:  # the plane at the minimiser itself does not cut it off: it is optimal
                for k in range(p):
                    coef[j, k] = minimiser[k]
                break


@kernel
def _residuals(table: Floats, beta: Floats, residual: Floats) -> None:
    p, m = len(beta), len(residual)
    for a in range(m):
        residual[a] = -table[p, a]
    for k in range(p):
        factor = beta[k]
        for a in range(m):
            residual[a] -= factor * table[k, a]


@kernel(reorder_sums=True)
def _plane(
    table: Floats, event: Floats, order: Array, score: Floats, planes: Floats, row: int
) -> None:
    """Write the plane −Σ s (t − xᵀβ) of the rank scores s under `order`."""
    events_below = 0.0
    for i in range(len(order)):
        a = order[i]
        score[a] = event[a] * (len(order) - 1 - i) - events_below
        events_below += event[a]
    for k in range(len(table)):
        total = 0.0
        for a in range(len(score)):
            total += score[a] * table[k, a]
        planes[row, k] = total
