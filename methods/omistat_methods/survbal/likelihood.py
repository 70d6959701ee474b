"""Scores and information of survival models, for many candidates at once.

Every model is concave in θ, with η = offset + design · θ and the candidate as the last column.
Parametric models are written in (coefficients / σ, 1 / σ): their first column is −g(time), so
that η is minus the standardised residual. The last axis of each array is the *lane*, one per
candidate, which lets the processor's vector units work on several candidates per instruction.
"""

import math
from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.risk_sets import RiskSets, sum_at_risk, sum_over_terms

HAZARDS, EXTREME_VALUE, LOGISTIC, NORMAL = range(4)

_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


class Likelihood(NamedTuple):
    """All of a model but its candidate column."""

    family: int
    has_scale: bool
    """Whether θ[0] is 1 / σ."""
    fixed: Floats
    offset: Floats
    event: Floats
    ones: Floats
    risk: RiskSets


class Lanes(NamedTuple):
    """Working memory for fitting some candidates side by side."""

    design: Floats
    theta: Floats
    copies: Floats
    """How often each sample counts in a parametric model; 1 except in the bootstrap."""
    relative_risk: Floats
    slope: Floats
    """∂ℓ/∂η; under Cox, the martingale residuals."""
    weight: Floats
    """The diagonal part of −∂²ℓ/∂η²; under Cox, the cumulative hazards."""
    inverse_total: Floats
    """One over the total relative risk, for each term."""
    means: Floats
    score: Floats
    information: Floats
    steps: Floats
    """The last Newton step."""
    gain: Floats
    """Its product with the score where it began."""
    reach: Floats
    """The largest absolute value in each column of the design."""
    n_passes: Ints
    z: Floats
    scratch: Floats
    running: Floats


def make_lanes(model: Likelihood, width: int) -> Lanes:
    """Working memory, with the fixed columns filled in and the candidate's at zero."""
    (n, q), n_terms = model.fixed.shape, len(model.risk.slots)
    design = np.zeros((q + 1, n, width))
    design[:q] = model.fixed.T[:, :, None]
    return Lanes(
        design=design,
        theta=np.zeros((q + 1, width)),
        copies=np.ones((n, width)),
        relative_risk=np.zeros((n, width)),
        slope=np.empty((n, width)),
        weight=np.empty((n, width)),
        inverse_total=np.empty((n_terms, width)),
        means=np.empty((q + 1, n_terms, width)),
        score=np.empty((q + 1, width)),
        information=np.empty((q + 1, q + 1, width)),
        steps=np.zeros((q + 1, width)),
        gain=np.zeros(width),
        reach=np.repeat(np.abs(design[:, :, :1]).max(axis=1), width, axis=1),
        n_passes=np.zeros(width, np.int64),
        z=np.empty(width),
        scratch=np.empty((n, width)),
        running=np.empty((len(model.risk.sample) + 1, width)),
    )


@kernel(reorder_sums=True)
def _exp(x: float) -> float:
    """eˣ for |x| ≤ 300, to 14 digits. Unlike the C library's, it can be vectorised."""
    x = min(max(x, -300.0), 300.0)
    power = np.floor(x * (1 / math.log(2)) + 0.5)
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * float(np.int64((np.int64(power) + 1023) << 52).view(np.float64))


@kernel
def _normal_hazard(x: float) -> float:
    if x > 30:  # erfc is about to underflow
        return x + 1 / (x + 2 / (x + 3 / (x + 4 / x)))
    return math.sqrt(2 / math.pi) * math.exp(-x * x / 2) / math.erfc(x / math.sqrt(2))


@kernel(reorder_sums=True)
def _parametric_residuals(model: Likelihood, lanes: Lanes) -> None:
    eta, copies, slope, weight = lanes.scratch, lanes.copies, lanes.slope, lanes.weight
    n, width = eta.shape
    for i in range(n):
        event = model.event[i]
        if model.family == EXTREME_VALUE:
            for k in range(width):
                hazard = _exp(-eta[i, k])
                slope[i, k], weight[i, k] = copies[i, k] * (hazard - event), copies[i, k] * hazard
        elif model.family == LOGISTIC:
            for k in range(width):
                failed = 1 / (1 + _exp(eta[i, k]))
                slope[i, k] = copies[i, k] * ((1 + event) * failed - event)
                weight[i, k] = copies[i, k] * (1 + event) * failed * (1 - failed)
        elif event:
            for k in range(width):
                slope[i, k], weight[i, k] = -copies[i, k] * eta[i, k], copies[i, k]
        else:
            for k in range(width):
                hazard = _normal_hazard(-eta[i, k])
                slope[i, k] = copies[i, k] * hazard
                weight[i, k] = copies[i, k] * hazard * (hazard + eta[i, k])


@kernel(reorder_sums=True)
def _hazard_residuals(model: Likelihood, lanes: Lanes) -> None:
    eta, risk, inverse_total = lanes.scratch, lanes.relative_risk, lanes.inverse_total
    slope, weight = lanes.slope, lanes.weight
    n, width = eta.shape
    for i in range(n):
        for k in range(width):
            risk[i, k] = _exp(eta[i, k])
    sum_at_risk(model.risk, model.ones, risk, lanes.running, inverse_total)
    for term in range(len(inverse_total)):
        for k in range(width):
            inverse_total[term, k] = 1 / inverse_total[term, k]
    sum_over_terms(model.risk, inverse_total, lanes.running, weight)
    for i in range(n):
        event = model.event[i]
        for k in range(width):
            weight[i, k] *= risk[i, k]
            slope[i, k] = event - weight[i, k]


@kernel(reorder_sums=True)
def update_residuals(model: Likelihood, lanes: Lanes) -> None:
    """Fill in `slope` and `weight` at `theta`, and under Cox the risks and their totals."""
    eta, design, theta = lanes.scratch, lanes.design, lanes.theta
    size, n, width = design.shape
    for i in range(n):
        offset = model.offset[i]
        for k in range(width):
            eta[i, k] = offset + theta[size - 1, k] * design[size - 1, i, k]
        for a in range(size - 1):
            value = model.fixed[i, a]
            for k in range(width):
                eta[i, k] += theta[a, k] * value
    if model.family == HAZARDS:
        _hazard_residuals(model, lanes)
    else:
        _parametric_residuals(model, lanes)


@kernel(reorder_sums=True)
def update_derivatives(model: Likelihood, lanes: Lanes) -> None:
    """Fill in `score` and the lower triangle of `information` at `theta`."""
    update_residuals(model, lanes)
    design, score, information, means = lanes.design, lanes.score, lanes.information, lanes.means
    slope, weight, scratch = lanes.slope, lanes.weight, lanes.scratch
    risk, inverse_total = lanes.relative_risk, lanes.inverse_total
    size, n, width = design.shape
    score.fill(0.0)
    information.fill(0.0)
    for a in range(size):
        for i in range(n):
            for k in range(width):
                score[a, k] += slope[i, k] * design[a, i, k]
            for b in range(a + 1):
                for k in range(width):
                    information[a, b, k] += weight[i, k] * design[a, i, k] * design[b, i, k]
        if model.family == HAZARDS:
            for i in range(n):
                for k in range(width):
                    scratch[i, k] = risk[i, k] * design[a, i, k]
            sum_at_risk(model.risk, model.ones, scratch, lanes.running, means[a])
            for term in range(len(inverse_total)):
                for k in range(width):
                    means[a, term, k] *= inverse_total[term, k]
                for b in range(a + 1):
                    for k in range(width):
                        information[a, b, k] -= means[a, term, k] * means[b, term, k]
    if model.has_scale:  # each event's density has a factor 1 / σ
        for i in range(n):
            if model.event[i]:
                for k in range(width):
                    sigma = 1 / lanes.theta[0, k]
                    score[0, k] += lanes.copies[i, k] * sigma
                    information[0, 0, k] += lanes.copies[i, k] * sigma * sigma
