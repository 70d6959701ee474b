"""Scores and information in θ, with a lane for each candidate."""

from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.hazards.likelihood import (
    HAZARDS,
    LaneResiduals,
    Likelihood,
    linear_predictor,
    make_residuals,
    parametric_residuals,
)
from omistat_methods.survbal.hazards.risk_sets import sum_at_risk, sum_over_terms


class Lanes(NamedTuple):
    """Working memory for fitting some candidates side by side."""

    design: Floats
    theta: Floats
    residuals: LaneResiduals
    means: Floats
    """Of each column over each term's risk set."""
    score: Floats
    information: Floats
    sums: Floats
    n_events: Floats
    """Counted with their `copies`."""
    z: Floats
    candidate: Ints
    n_passes: Ints
    steps: Floats
    """The last Newton step."""
    gain: Floats
    """Its product with the score where it began."""
    reach: Floats
    """The largest absolute value in each column of the design."""
    covariance: Floats
    """Of one lane at a time."""


def make_lanes(model: Likelihood, width: int) -> Lanes:
    """Working memory, with the fixed columns filled in."""
    n, q = model.fixed.shape
    design = np.zeros((q + 1, n, width))
    design[:q] = model.fixed.T[:, :, None]
    return Lanes(
        design=design,
        theta=np.zeros((q + 1, width)),
        residuals=make_residuals(model, width),
        means=np.empty((q + 1, len(model.risk.slots), width)),
        score=np.empty((q + 1, width)),
        information=np.zeros((q + 1, q + 1, width)),
        sums=np.empty((len(model.risk.slots), width)),
        n_events=np.full(width, model.event.sum()),
        z=np.empty(width),
        candidate=np.empty(width, np.int64),
        n_passes=np.empty(width, np.int64),
        steps=np.zeros((q + 1, width)),
        gain=np.zeros(width),
        reach=np.abs(design[:, :, :1]).max(axis=1).repeat(width, axis=1),
        covariance=np.empty((q + 1, q + 1)),
    )


@kernel
def _multiply(first: Floats, second: Floats, product: Floats) -> None:
    for i in range(len(product)):
        for k in range(product.shape[1]):
            product[i, k] = first[i, k] * second[i, k]


@kernel(reorder_sums=True)
def _add_products(left: Floats, rights: Floats, count: int, sign: float, sums: Floats) -> None:
    """sums[b, k] += sign · Σ_i left[i, k] · rights[b, i, k], for b < count. A plus starts anew."""
    for b in range(count):
        for k in range(left.shape[1]):
            sums[b, k] = 0.0 if sign > 0 else sums[b, k]
        for i in range(len(left)):
            for k in range(left.shape[1]):
                sums[b, k] += sign * left[i, k] * rights[b, i, k]


@kernel(inline=True)
def update_derivatives(model: Likelihood, lanes: Lanes) -> None:
    """Fill in the residuals, `score` and the lower triangle of `information` at `theta`."""
    design, theta, at, means = lanes.design, lanes.theta, lanes.residuals, lanes.means
    score, information, event = lanes.score, lanes.information, model.event
    risk, slope, weight, inverse_total = at.relative_risk, at.slope, at.weight, at.inverse_total
    size, n, width = design.shape
    linear_predictor(model.offset, design, theta, at.eta, risk)
    if model.family == HAZARDS:
        sum_at_risk(model.risk, model.ones, risk, at.running, inverse_total)
        for term in range(len(inverse_total)):
            for k in range(width):
                inverse_total[term, k] = 1 / inverse_total[term, k]
        sum_over_terms(model.risk, inverse_total, at.running, weight)
        for i in range(n):
            for k in range(width):
                weight[i, k] *= risk[i, k]
                slope[i, k] = event[i] - weight[i, k]
    else:
        parametric_residuals(model.family, event, at.eta, risk, at.copies, slope, weight)

    weighted = at.eta  # η has served its purpose
    _add_products(slope, design, size, 1.0, score)
    for a in range(size):
        _multiply(weight, design[a], weighted)
        _add_products(weighted, design, a + 1, 1.0, information[a])
        if model.family == HAZARDS:
            _multiply(risk, design[a], weighted)
            sum_at_risk(model.risk, model.ones, weighted, at.running, lanes.sums)
            _multiply(lanes.sums, inverse_total, means[a])
            _add_products(means[a], means, a + 1, -1.0, information[a])
    if model.has_scale:  # each event's density has a factor 1 / σ
        for k in range(width):
            score[0, k] += lanes.n_events[k] / theta[0, k]
            information[0, 0, k] += lanes.n_events[k] / (theta[0, k] * theta[0, k])
