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
from omistat_methods.survbal.hazards.risk_sets import RiskSets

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


@kernel(reorder_sums=True)
def linear_predictor(
    offset: Floats, design: Floats, theta: Floats, eta: Floats, relative_risk: Floats
) -> None:
    """Fill in η and its exponential."""
    size, n, width = design.shape
    last = size - 1
    for i in range(n):
        for k in range(width):
            eta[i, k] = offset[i] + theta[last, k] * design[last, i, k]
        for a in range(last):
            for k in range(width):
                eta[i, k] += theta[a, k] * design[a, i, k]
        for k in range(width):
            relative_risk[i, k] = fast_exp(eta[i, k])


@kernel
def parametric_residuals(
    family: int,
    event: Floats,
    eta: Floats,
    relative_risk: Floats,
    copies: Floats,
    slope: Floats,
    weight: Floats,
) -> None:
    """Fill in `slope` and `weight`."""
    n, width = eta.shape
    for i in range(n):
        failed = event[i]
        if family != NORMAL:
            # The extreme value's hazard is e^−η, and the logistic's 1 / (1 + e^η).
            is_logistic = 1.0 if family == LOGISTIC else 0.0
            for k in range(width):
                hazard = 1 / (is_logistic + relative_risk[i, k])
                pull = copies[i, k] * (1 + is_logistic * failed) * hazard
                slope[i, k] = pull - copies[i, k] * failed
                weight[i, k] = pull * (1 - is_logistic * hazard)
            continue
        for k in range(width):
            x = -eta[i, k]
            if failed:
                hazard = x
            elif x > 30:  # erfc is about to underflow
                hazard = x + 1 / (x + 2 / (x + 3 / (x + 4 / x)))
            else:
                hazard = math.sqrt(2 / math.pi) * math.exp(-x * x / 2) / math.erfc(x / math.sqrt(2))
            slope[i, k] = copies[i, k] * hazard
            weight[i, k] = copies[i, k] * (1.0 if failed else hazard * (hazard - x))
