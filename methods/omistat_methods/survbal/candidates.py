"""List the balances that a step of the search may choose, and shortlist them without fitting.

A search's table has the columns [taxa | 2 bases | the model's fixed columns | current balance].
The bases are what is left of the balance when room is made for a taxon in the numerator, and in
the denominator. A candidate is one column plus a multiple of another.
"""

from typing import TypeAlias

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.likelihood import Lanes, Likelihood, update_residuals
from omistat_methods.survbal.newton import LANES, invert
from omistat_methods.survbal.risk_sets import sum_at_risk

Candidates: TypeAlias = tuple[Ints, Ints, Floats]


@kernel
def pairs(start: int, stop: int, n_taxa: int) -> Candidates:
    """The log-ratios of each taxon from `start` to `stop` with every later one."""
    count = (stop - start) * (2 * n_taxa - start - stop - 1) // 2
    first, second, weight = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count)
    c = 0
    for i in range(start, stop):
        for j in range(i + 1, n_taxa):
            first[c], second[c], weight[c] = i, j, -1.0
            c += 1
    return first, second, weight


@kernel(reorder_sums=True)
def additions(table: Floats, side: Ints) -> Candidates:
    """Each unused taxon in the numerator, then in the denominator. Updates the table to `side`."""
    n_taxa, n_above, n_below = len(side), 0, 0
    members = np.zeros(n_taxa, np.int64)  # the numerator from the front, the rest from the back
    for j in range(n_taxa):
        if side[j] > 0:
            members[n_above] = j
            n_above += 1
        elif side[j] < 0:
            n_below += 1
            members[n_taxa - n_below] = j
    for i in range(len(table)):
        above, below = 0.0, 0.0
        for m in range(n_above):
            above += table[i, members[m]]
        for m in range(n_taxa - n_below, n_taxa):
            below += table[i, members[m]]
        table[i, n_taxa] = above / (n_above + 1) - below / n_below
        table[i, n_taxa + 1] = above / n_above - below / (n_below + 1)
        table[i, -1] = above / n_above - below / n_below

    count = 2 * (n_taxa - n_above - n_below)
    first, second, weight = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count)
    c = 0
    for base in range(2):
        for j in range(n_taxa):
            if side[j] == 0:
                first[c], second[c] = n_taxa + base, j
                weight[c] = -1 / (n_below + 1) if base else 1 / (n_above + 1)
                c += 1
    return first, second, weight


@kernel(reorder_sums=True)
def _add_products(rows: Floats, weights: Floats, products: Floats, diagonal: Floats) -> None:
    """Add the last rows, and the diagonal, of rowsᵀ · diag(weights) · rows."""
    width = rows.shape[1]
    for i in range(len(rows)):
        weight = weights[i]
        for j in range(width):
            diagonal[j] += weight * rows[i, j] * rows[i, j]
        for a in range(len(products)):
            factor = weight * rows[i, width - len(products) + a]
            for j in range(width):
                products[a, j] += factor * rows[i, j]


@kernel(reorder_sums=True)
def expand(
    model: Likelihood, point: Lanes, table: Floats, theta: Floats, running: Floats, sums: Floats
) -> tuple[Floats, Floats, Floats]:
    """The likelihood to second order around the current fit, along the table's columns.

    Returns their scores, the rows of their information from the bases on, and its diagonal.
    `point` is one lane, left at that fit; `sums` is left with the columns' risk-set sums.
    """
    n, width = table.shape
    for i in range(n):
        point.design[-1, i, 0] = table[i, -1]
    for a in range(len(theta)):
        point.theta[a, 0] = theta[a]
    update_residuals(model, point)
    score, diagonal = np.zeros(width), np.zeros(width)
    products = np.zeros((len(theta) + 2, width))
    weight, risk, term_weight = np.zeros(n), np.zeros(n), np.zeros(len(sums))
    for i in range(n):
        weight[i], risk[i], slope = point.weight[i, 0], point.relative_risk[i, 0], point.slope[i, 0]
        for j in range(width):
            score[j] += slope * table[i, j]
    for term in range(len(sums)):
        term_weight[term] = -point.inverse_total[term, 0] * point.inverse_total[term, 0]
    sum_at_risk(model.risk, risk, table, running, sums)
    _add_products(table, weight, products, diagonal)
    _add_products(sums, term_weight, products, diagonal)
    return score, products, diagonal


@kernel
def shortlist(
    model: Likelihood,
    theta: Floats,
    expansion: tuple[Floats, Floats, Floats],
    candidates: Candidates,
) -> Candidates:
    """The `LANES` candidates with the largest |z| under the second-order expansion.

    The expansion's information must have a row for each candidate's first column.
    """
    score, products, diagonal = expansion
    first, second, weight = candidates
    q, width = len(theta) - 1, len(score)
    first_row, fixed_column = width - len(products), width - q - 1
    fixed_row = fixed_column - first_row

    # Each candidate's model solves information · θ = target; the fixed columns are profiled out.
    target, inverse = np.zeros(width), np.zeros((q, q))
    for j in range(width):
        target[j] = score[j]
        for a in range(q + 1):
            target[j] += products[fixed_row + a, j] * theta[a]
    for a in range(q):
        for b in range(q):
            inverse[a, b] = products[fixed_row + a, fixed_column + b]
    if model.has_scale:
        for event in model.event:
            target[fixed_column] += 2 * event / theta[0]
            inverse[0, 0] += event / (theta[0] * theta[0])
    invert(inverse)
    regression, precision = np.zeros((q, width)), 0.0
    for a in range(q):
        for b in range(q):
            for j in range(width):
                regression[a, j] += inverse[a, b] * products[fixed_row + b, j]
        precision += inverse[0, a] * target[fixed_column + a]

    size = min(LANES, len(first))
    ranked, strength = np.zeros(size, np.int64), np.zeros(size)
    for c in range(len(first)):
        i, j, w = first[c], second[c], weight[c]
        information = diagonal[i] + w * (2 * products[i - first_row, j] + w * diagonal[j])
        total = target[i] + w * target[j]
        for a in range(q):
            slope = regression[a, i] + w * regression[a, j]
            information -= slope * (products[fixed_row + a, i] + w * products[fixed_row + a, j])
            total -= slope * target[fixed_column + a]
        if not information > 1e-9:
            continue
        coefficient, variance = total / information, 1 / information
        if model.has_scale:
            slope = regression[0, i] + w * regression[0, j]
            ratio = coefficient / (precision - slope * coefficient)
            variance *= (1 + ratio * slope) * (1 + ratio * slope)
            variance += ratio * ratio * inverse[0, 0]
        z_squared, place = coefficient * coefficient / variance, size - 1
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
