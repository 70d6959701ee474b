"""Rank candidates by an expansion of the likelihood around the current fit, without fitting them.

See `candidates` for the layout of the table.
"""

from typing import TypeAlias

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.candidates import Candidates
from omistat_methods.survbal.likelihood import Lanes, Likelihood, update_residuals
from omistat_methods.survbal.newton import LANES, NO_INFORMATION, invert
from omistat_methods.survbal.risk_sets import sum_at_risk

Expansion: TypeAlias = Floats
"""Along each column of the table: its information with each of the last columns, a row each;
then with itself; then its score."""

NUDGE = 1e-4


@kernel(reorder_sums=True)
def _add_products(rows: Floats, weights: Floats, expansion: Expansion) -> None:
    """Add the last rows, and the diagonal, of rowsᵀ · diag(weights) · rows."""
    width, count = rows.shape[1], len(expansion) - 2
    for i in range(len(rows)):
        weight = weights[i]
        for j in range(width):
            expansion[count, j] += weight * rows[i, j] * rows[i, j]
        for a in range(count):
            factor = weight * rows[i, width - count + a]
            for j in range(width):
                expansion[a, j] += factor * rows[i, j]


@kernel(reorder_sums=True)
def expand(
    model: Likelihood, point: Lanes, table: Floats, theta: Floats, running: Floats, sums: Floats
) -> Expansion:
    """The likelihood to second order at θ, with rows for the columns from the bases on.

    `point` is one lane, left at θ; `sums` is left with the columns' risk-set sums.
    """
    n, width = table.shape
    for i in range(n):
        point.design[-1, i, 0] = table[i, -1]
    for a in range(len(theta)):
        point.theta[a, 0] = theta[a]
    update_residuals(model, point)
    last = len(theta) + 3
    expansion = np.zeros((last + 1, width))
    weight, risk, term_weight = np.zeros(n), np.zeros(n), np.zeros(len(sums))
    for i in range(n):
        weight[i], risk[i], slope = point.weight[i, 0], point.relative_risk[i, 0], point.slope[i, 0]
        for j in range(width):
            expansion[last, j] += slope * table[i, j]
        if model.has_scale:
            expansion[last, width - len(theta)] += model.event[i] / theta[0]
            expansion[2, width - len(theta)] += model.event[i] / (theta[0] * theta[0])
    for term in range(len(sums)):
        term_weight[term] = -point.inverse_total[term, 0] * point.inverse_total[term, 0]
    sum_at_risk(model.risk, risk, table, running, sums)
    _add_products(table, weight, expansion)
    _add_products(sums, term_weight, expansion)
    return expansion


@kernel
def _block_inverse(expansion: Expansion, theta: Floats, size: int) -> Floats:
    """The inverse information of the first `size` elements of θ."""
    row, column = len(expansion) - 2 - len(theta), expansion.shape[1] - len(theta)
    inverse = np.zeros((size, size))
    for a in range(size):
        for b in range(size):
            inverse[a, b] = expansion[row + a, column + b]
    invert(inverse)
    return inverse


@kernel
def nudged(has_scale: bool, theta: Floats, expansion: Expansion) -> Floats:
    """θ + NUDGE · u, where u is the move from no effect to θ whose squared length is z²."""
    size = len(theta)
    covariance, last = _block_inverse(expansion, theta, size), size - 1
    ratio = theta[last] / theta[0] if has_scale else 0.0
    moved = np.zeros(size)
    for a in range(size):
        moved[a] = covariance[a, last] - ratio * covariance[a, 0]
    length = NUDGE * theta[last] / (moved[last] - ratio * moved[0])
    for a in range(size):
        moved[a] = theta[a] + length * moved[a]
    return moved


@kernel
def shortlist(
    has_scale: bool,
    theta: Floats,
    expansion: Expansion,
    moved: Floats,
    nearby: Expansion,
    candidates: Candidates,
) -> Candidates:
    """The `LANES` candidates with the largest predicted |z|.

    A candidate's θ is one Newton step Δ away. Its information differs there, which changes z² by
    about V′[u + Δ, Δ], where V′ is the derivative of the information along u: the difference
    between `nearby`, the expansion at `moved` (see `nudged`), and `expansion`. Both need a row
    for each candidate's first column.
    """
    first, second, weight = candidates
    q, width, own = len(theta) - 1, expansion.shape[1], len(expansion) - 2
    column, row = width - q - 1, own - q - 1  # of the first fixed column

    # Each candidate's model solves information · θ = target; the fixed columns are profiled out.
    inverse = _block_inverse(expansion, theta, q)
    target, regression, fixed_theta = np.zeros(width), np.zeros((q, width)), np.zeros(q)
    for j in range(width):
        target[j] = expansion[own + 1, j]
        for a in range(q + 1):
            target[j] += expansion[row + a, j] * theta[a]
    for a in range(q):
        for b in range(q):
            fixed_theta[a] += inverse[a, b] * target[column + b]
            for j in range(width):
                regression[a, j] += inverse[a, b] * expansion[row + b, j]

    size = min(LANES, len(first))
    ranked, strength, delta = np.zeros(size, np.int64), np.zeros(size), np.zeros(q + 1)
    for c in range(len(first)):
        i, j, w = first[c], second[c], weight[c]
        base = i - width + own
        unadjusted = expansion[own, i] + w * (2 * expansion[base, j] + w * expansion[own, j])
        information, total = unadjusted, target[i] + w * target[j]
        for a in range(q):
            slope = regression[a, i] + w * regression[a, j]
            information -= slope * (expansion[row + a, i] + w * expansion[row + a, j])
            total -= slope * target[column + a]
        if not information > NO_INFORMATION:
            continue
        coefficient, variance = total / information, 1 / information
        if has_scale:
            slope = regression[0, i] + w * regression[0, j]
            ratio = coefficient / (fixed_theta[0] - slope * coefficient)
            variance *= (1 + ratio * slope) * (1 + ratio * slope)
            variance += ratio * ratio * inverse[0, 0]
        z_squared = coefficient * coefficient / variance

        if theta[q] != 0:
            delta[q] = -theta[q]
            for a in range(q):
                slope = regression[a, i] + w * regression[a, j]
                delta[a] = fixed_theta[a] - slope * coefficient - theta[a]
            change = nearby[own, i] + w * (2 * nearby[base, j] + w * nearby[own, j]) - unadjusted
            change *= coefficient * coefficient
            for a in range(q + 1):
                r, ahead = row + a, (moved[a] - theta[a]) / NUDGE + delta[a]
                cross = nearby[r, i] - expansion[r, i] + w * (nearby[r, j] - expansion[r, j])
                change += cross * coefficient * (ahead + delta[a])
                for b in range(q + 1):
                    change += (nearby[r, column + b] - expansion[r, column + b]) * ahead * delta[b]
            z_squared += change / NUDGE

        place = size - 1
        if z_squared > strength[place]:
            while place > 0 and z_squared > strength[place - 1]:
                ranked[place], strength[place] = ranked[place - 1], strength[place - 1]
                place -= 1
            ranked[place], strength[place] = c, z_squared

    chosen = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size)
    for place in range(size):
        c = ranked[place]
        chosen[0][place], chosen[1][place], chosen[2][place] = first[c], second[c], weight[c]
    return chosen
