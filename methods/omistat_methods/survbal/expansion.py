"""Expand the likelihood around the current fit, along every column of a search's table.

H is −∂²ℓ/∂η². A tilde marks a column less its regression, weighted by H, on the fixed columns:
that profiles them out and leaves each candidate one coefficient. u is the move in η from no effect
to the fit whose squared length is z², and a prime is the derivative along u.

All that is needed of a column x is its product with a few vectors, so one matrix product serves
every taxon. Vectors have one element beyond the samples, for 1 / σ: the events' densities add
events · ln(1 / σ) to ℓ, just as one more sample with η = 1 / σ would.
"""

import math
from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Array, Floats
from omistat_methods.common.kernels import kernel
from omistat_methods.common.vectors import add_multiple, dot
from omistat_methods.survbal.likelihood import (
    HAZARDS,
    Likelihood,
    Residuals,
    make_residuals,
    update_residuals,
)
from omistat_methods.survbal.newton import NO_INFORMATION
from omistat_methods.survbal.risk_sets import RiskSets, sum_at_risk, sum_over_terms

TARGET, PULL, SCALE, CROSS = range(4)
"""Each column x of the table has a row of `Expansion.products`. With b the balance, it holds:
x̃ᵀ(∂ℓ/∂η + θ_b H b̃), which over x̃ᵀHx̃ is its coefficient after a Newton step;
x̃ᵀH′(u − 2θ_b b̃); the last element of x̃; from CROSS on, x̃ᵀHỹ for each first column y of the
candidates, and after those x̃ᵀH′ỹ if there is a balance."""

_NUDGE = 1e-4
_BLOCK = 32  # vectors summed over the risk sets at a time


class Expansion(NamedTuple):
    """What predicts a candidate's fit."""

    products: Array
    own: Floats
    """x̃ᵀHx̃ and x̃ᵀH′x̃ for each column."""
    precision: float
    """1 / σ without the balance."""
    precision_variance: float


class Workspace(NamedTuple):
    """Working memory that lasts for a search."""

    point: Residuals
    columns: Array
    """The table transposed, in single precision: enough for ranking, and twice as fast."""
    own: Floats
    running: Floats
    sums: Floats


def make_workspace(model: Likelihood, table: Floats) -> Workspace:
    """Working memory for the samples × columns `table`."""
    width = table.shape[1]
    return Workspace(
        point=make_residuals(model, 1),
        columns=np.array(table.T, np.float32, order="C"),
        own=np.zeros((2, width)),
        running=np.empty((len(model.risk.sample) + 1, width)),
        sums=np.empty((len(model.risk.slots), width)),
    )


@kernel
def _remove(vector: Floats, parts: Floats, measures: Floats) -> None:
    """Take out each of the `parts`, in the amount that its measure finds."""
    for a in range(len(parts)):
        add_multiple(vector, -dot(measures[a], vector), parts[a])


@kernel(reorder_sums=True)
def _curved(model: Likelihood, point: Residuals, last_weight: float, vectors: Floats) -> Floats:
    """H times each vector."""
    risk, weight, inverse_total = point.relative_risk, point.weight, point.inverse_total
    count, n = len(vectors), len(weight)
    curved, width = np.empty((count, n + 1)), min(count, _BLOCK)
    for a in range(count):
        for i in range(n):
            curved[a, i] = weight[i, 0] * vectors[a, i]
        curved[a, n] = last_weight * vectors[a, n]
    if model.family != HAZARDS:
        return curved
    values, sums = np.zeros((n, width)), np.empty((len(inverse_total), width))
    running = np.empty((len(point.running), width))
    for start in range(0, count, width):
        block, results = vectors[start : start + width], curved[start : start + width]
        for a in range(len(block)):
            for i in range(n):
                values[i, a] = risk[i, 0] * block[a, i]
        sum_at_risk(model.risk, model.ones, values, running, sums)
        for term in range(len(sums)):
            square = inverse_total[term, 0] * inverse_total[term, 0]
            for a in range(width):
                sums[term, a] *= square
        sum_over_terms(model.risk, sums, running, values)
        for a in range(len(block)):
            for i in range(n):
                results[a, i] -= risk[i, 0] * values[i, a]
    return curved


@kernel(reorder_sums=True)
def _add_squares(rows: Floats, weights: Floats, own: Floats) -> None:
    for i in range(len(rows)):
        weight = weights[i]
        for j in range(len(own)):
            own[j] += weight * rows[i, j] * rows[i, j]


@kernel(inline=True)
def _own_information(risk: RiskSets, space: Workspace, table: Floats, own: Floats) -> None:
    """xᵀHx for each column."""
    point, term_weight = space.point, np.zeros(len(space.sums))
    for term in range(len(term_weight)):
        term_weight[term] = -point.inverse_total[term, 0] * point.inverse_total[term, 0]
    sum_at_risk(risk, point.relative_risk.ravel(), table, space.running, space.sums)
    own.fill(0.0)
    _add_squares(table, point.weight.ravel(), own)
    _add_squares(space.sums, term_weight, own)


@kernel
def _profile(vectors: Floats, curved: Floats, q: int) -> None:
    """Give each vector its tilde, and make the q fixed ones orthonormal under H (Gram-Schmidt)."""
    for a in range(len(vectors)):
        _remove(vectors[a], vectors[: min(a, q)], curved)
        _remove(curved[a], curved[: min(a, q)], vectors)
        if a < q:
            information = dot(vectors[a], curved[a])
            scale = 1 / math.sqrt(information) if information > NO_INFORMATION else 0.0
            for i in range(vectors.shape[1]):
                vectors[a, i] *= scale
                curved[a, i] *= scale


@kernel
def _direction(vectors: Floats, curved: Floats, q: int, effect: float, ratio: float) -> Floats:
    """The multiples of the profiled vectors that add up to u. `ratio` is θ_b σ."""
    mix, length = np.zeros(len(vectors)), 1 - ratio * vectors[-1, -1]
    tilt = ratio * dot(vectors[-1], curved[-1]) / length
    for a in range(q):
        length += ratio * tilt * vectors[a, -1] * vectors[a, -1]
    mix[-1] = effect / length
    for a in range(q):
        mix[a] = -mix[-1] * tilt * vectors[a, -1]
    return mix


@kernel
def _differentiate(nudged: Floats, plain: Floats) -> None:
    for i in range(len(nudged)):
        nudged[i] = (nudged[i] - plain[i]) * (1 / _NUDGE)


@kernel
def _products(columns: Array, factors: Floats) -> Array:
    """Columns × factors. The last element of a factor drops out, as a column's is zero."""
    rounded = np.empty((len(factors), columns.shape[1]), np.float32)
    for row in range(len(rounded)):
        for i in range(rounded.shape[1]):
            rounded[row, i] = factors[row, i]
    return np.dot(columns, rounded.T)


@kernel
def _profile_own(
    columns: Array, fixed: Floats, curved: Floats, change: Floats, own: Floats
) -> None:
    """Give the columns in `own` their tildes, from the orthonormal `fixed` vectors."""
    q = len(fixed)
    factors = np.zeros((2 * q, fixed.shape[1]))
    for a in range(q):
        add_multiple(factors[a], 1.0, curved[a])
        if len(change):
            add_multiple(factors[q + a], 1.0, change[a])
            _remove(factors[q + a], curved[:q], fixed)
            add_multiple(factors[q + a], 1.0, change[a])
    products = _products(columns, factors)
    for j in range(len(products)):
        for a in range(q):
            own[0, j] -= products[j, a] * products[j, a]
            own[1, j] -= products[j, a] * products[j, q + a]


@kernel(inline=True)
def expand(
    model: Likelihood,
    space: Workspace,
    table: Floats,
    firsts: tuple[int, int],
    balance: Floats,
    theta: Floats,
    renews_own: bool,
) -> Expansion:
    """The expansion at θ, for candidates whose first columns are in the range `firsts`.

    `own` costs more than all the rest, so it is kept from an earlier call unless it is renewed.
    """
    point, own, columns = space.point, space.own, space.columns
    (n, q), count, effect = model.fixed.shape, firsts[1] - firsts[0], theta[-1]
    eta = point.eta.ravel()
    vectors = np.zeros((q + count + 1, n + 1))  # the fixed columns, the first ones, the balance
    for i in range(n):
        eta[i], vectors[-1, i] = model.offset[i] + effect * balance[i], balance[i]
        for a in range(q):
            vectors[a, i] = model.fixed[i, a]
            eta[i] += theta[a] * model.fixed[i, a]
    for a in range(count):
        for i in range(n):
            vectors[q + a, i] = columns[firsts[0] + a, i] = table[i, firsts[0] + a]
    precision, n_events = 1.0, 0.0
    if model.has_scale:
        vectors[0, n], precision, n_events = 1.0, theta[0], dot(model.event, model.event)
    update_residuals(model, point)
    curved = _curved(model, point, n_events / (precision * precision), vectors)
    _profile(vectors, curved, q)
    if renews_own:
        _own_information(model.risk, space, table, own[0])

    factors = np.zeros((CROSS + (2 * count if effect else count), n + 1))
    for i in range(n):
        factors[TARGET, i] = point.slope[i, 0]
    factors[TARGET, n], factors[SCALE, n] = n_events / precision, 1.0
    add_multiple(factors[TARGET], effect, curved[-1])
    for a in range(count):
        add_multiple(factors[CROSS + a], 1.0, curved[q + a])

    change = curved[:0]
    if effect:  # H′ is a finite difference
        mix, nudged = _direction(vectors, curved, q, effect, effect / precision), precision
        for a in range(len(vectors)):
            add_multiple(eta, _NUDGE * mix[a], vectors[a])
            nudged += _NUDGE * mix[a] * vectors[a, n]
        update_residuals(model, point)
        change = _curved(model, point, n_events / (nudged * nudged), vectors)
        _differentiate(change.ravel(), curved.ravel())
        if renews_own:
            _own_information(model.risk, space, table, own[1])
            _differentiate(own[1], own[0])
        mix[-1] -= 2 * effect
        for a in range(len(vectors)):
            add_multiple(factors[PULL], mix[a], change[a])
        for a in range(count):
            add_multiple(factors[CROSS + count + a], 1.0, change[q + a])

    if renews_own and q:
        _profile_own(columns, vectors[:q], curved, change, own)
    for row in range(len(factors)):  # so that its product with x is its product with x̃
        _remove(factors[row], curved[:q], vectors)
    variance = 0.0
    for a in range(q):
        variance += vectors[a, n] * vectors[a, n]
    return Expansion(
        _products(columns, factors), own, precision - effect * vectors[-1, n], variance
    )
