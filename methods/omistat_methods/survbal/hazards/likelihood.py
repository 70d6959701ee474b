"""Survival likelihoods' derivatives in the linear predictor η, for many candidates at once.

Every model is concave in θ, with η = offset + design · θ and the candidate as the last column.
Parametric models are written in (coefficients / σ, 1 / σ): their first column is −g(time), so
that η is minus the standardised residual. The last axis of each array is the *lane*, one per
candidate, which lets the processor's vector units work on several candidates per instruction.
"""

import math
from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.hazards.risk_sets import RiskSets, sum_at_risk, sum_over_terms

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


class LaneResiduals(NamedTuple):
    """η, and what follows from it."""

    eta: Floats
    copies: Floats
    """How often each sample counts in a parametric model; 1 except in the bootstrap."""
    relative_risk: Floats
    slope: Floats
    """∂ℓ/∂η; under Cox, the martingale residuals."""
    weight: Floats
    """The diagonal part of −∂²ℓ/∂η²; under Cox, the cumulative hazards."""
    inverse_total: Floats
    """One over the total relative risk, for each term."""
    running: Floats


def make_residuals(model: Likelihood, width: int) -> LaneResiduals:
    """Working memory for so many lanes."""
    by_sample = len(model.event), width
    return LaneResiduals(
        eta=np.empty(by_sample),
        copies=np.ones(by_sample),
        relative_risk=np.zeros(by_sample),
        slope=np.empty(by_sample),
        weight=np.empty(by_sample),
        inverse_total=np.empty((len(model.risk.slots), width)),
        running=np.empty((len(model.risk.sample) + 1, width)),
    )


@kernel(reorder_sums=True)
def fast_exp(x: float) -> float:
    """eˣ for |x| ≤ 300, to 14 digits. Unlike the C library's, it can be vectorised."""
    x = min(max(x, -300.0), 300.0)
    power = np.floor(x * (1 / math.log(2)) + 0.5)
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * float(np.int64((np.int64(power) + 1023) << 52).view(np.float64))


@kernel
def normal_hazard(x: float) -> float:
    """The standard normal's density over its upper tail."""
    if x > 30:  # erfc is about to underflow
        return x + 1 / (x + 2 / (x + 3 / (x + 4 / x)))
    return math.sqrt(2 / math.pi) * math.exp(-x * x / 2) / math.erfc(x / math.sqrt(2))


@kernel(inline=True)
def _parametric_residuals(model: Likelihood, at: LaneResiduals) -> None:
    eta, copies, slope, weight = at.eta, at.copies, at.slope, at.weight
    n, width = eta.shape
    for i in range(n):
        event = model.event[i]
        if model.family == EXTREME_VALUE:
            for k in range(width):
                hazard = fast_exp(-eta[i, k])
                slope[i, k], weight[i, k] = copies[i, k] * (hazard - event), copies[i, k] * hazard
        elif model.family == LOGISTIC:
            for k in range(width):
                failed = 1 / (1 + fast_exp(eta[i, k]))
                slope[i, k] = copies[i, k] * ((1 + event) * failed - event)
                weight[i, k] = copies[i, k] * (1 + event) * failed * (1 - failed)
        elif event:
            for k in range(width):
                slope[i, k], weight[i, k] = -copies[i, k] * eta[i, k], copies[i, k]
        else:
            for k in range(width):
                hazard = normal_hazard(-eta[i, k])
                slope[i, k] = copies[i, k] * hazard
                weight[i, k] = copies[i, k] * hazard * (hazard + eta[i, k])


@kernel(inline=True)
def _hazard_residuals(model: Likelihood, at: LaneResiduals) -> None:
    risk, slope, weight = at.relative_risk, at.slope, at.weight
    etas, risks, totals = at.eta.flat, risk.flat, at.inverse_total.flat
    for cell in range(risk.size):
        risks[cell] = fast_exp(etas[cell])
    sum_at_risk(model.risk, model.ones, risk, at.running, at.inverse_total)
    for cell in range(at.inverse_total.size):
        totals[cell] = 1 / totals[cell]
    sum_over_terms(model.risk, at.inverse_total, at.running, weight)
    for i in range(len(risk)):
        event = model.event[i]
        for k in range(risk.shape[1]):
            weight[i, k] *= risk[i, k]
            slope[i, k] = event - weight[i, k]


@kernel(reorder_sums=True)
def update_residuals(model: Likelihood, at: LaneResiduals) -> None:
    """Fill in `slope` and `weight` from `eta`, and under Cox the risks and their totals."""
    if model.family == HAZARDS:
        _hazard_residuals(model, at)
    else:
        _parametric_residuals(model, at)
