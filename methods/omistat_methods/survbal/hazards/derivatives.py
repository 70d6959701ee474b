"""Scores and information in θ, with a lane for each candidate."""

from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.hazards.likelihood import (
    HAZARDS,
    LaneResiduals,
    Likelihood,
    make_residuals,
    update_residuals,
)
from omistat_methods.survbal.hazards.risk_sets import sum_at_risk

_PARTIAL_SUMS = 256


class Lanes(NamedTuple):
    """Working memory for fitting some candidates side by side."""

    design: Floats
    theta: Floats
    residuals: LaneResiduals
    means: Floats
    """Of each column over each term's risk set."""
    score: Floats
    information: Floats
    partial: Floats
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
    """Working memory, with the fixed columns filled in. `width` is a power of two, up to 256."""
    n, q = model.fixed.shape
    design = np.zeros((q + 1, n, width))
    design[:q] = model.fixed.T[:, :, None]
    return Lanes(
        design=design,
        theta=np.zeros((q + 1, width)),
        residuals=make_residuals(model, width),
        means=np.empty((q + 1, len(model.risk.slots), width)),
        score=np.empty((q + 1, width)),
        information=np.empty((q + 1, q + 1, width)),
        partial=np.empty(_PARTIAL_SUMS),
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
    x, y, out = first.flat, second.flat, product.flat
    for cell in range(product.size):
        out[cell] = x[cell] * y[cell]


@kernel(reorder_sums=True)
def _add_products(left: Floats, rights: Floats, sign: float, partial: Floats, sums: Floats) -> None:
    """sums[b, k] += sign · Σ_i left[i, k] · rights[b, i, k].

    A loop over a few lanes is mostly overhead, so it runs over many samples' lanes end to end.
    """
    x, y, cells = left.flat, rights.flat, left.size
    for b in range(len(rights)):
        for c in range(len(partial)):
            partial[c] = 0.0
        for start in range(0, cells, _PARTIAL_SUMS):
            at_x, at_y = np.uint64(start), np.uint64(b * cells + start)
            for c in range(np.uint64(min(_PARTIAL_SUMS, cells - start))):
                partial[c] += x[at_x + c] * y[at_y + c]
        half = np.uint64(_PARTIAL_SUMS // 2)
        while half >= sums.shape[1]:
            for c in range(half):
                partial[c] += partial[half + c]
            half >>= np.uint64(1)
        for k in range(sums.shape[1]):
            sums[b, k] += sign * partial[k]


@kernel(reorder_sums=True)
def update_derivatives(model: Likelihood, lanes: Lanes) -> None:
    """Fill in `score` and the lower triangle of `information` at `theta`."""
    design, theta, at, means = lanes.design, lanes.theta, lanes.residuals, lanes.means
    score, information, eta = lanes.score, lanes.information, at.eta
    size, n, width = design.shape
    for i in range(n):
        offset = model.offset[i]
        for k in range(width):
            eta[i, k] = offset + theta[size - 1, k] * design[size - 1, i, k]
        for a in range(size - 1):
            value = model.fixed[i, a]
            for k in range(width):
                eta[i, k] += theta[a, k] * value
    update_residuals(model, at)

    score.fill(0.0)
    information.fill(0.0)
    weighted, sums = eta, eta[: means.shape[1]]  # η has served its purpose
    partial = lanes.partial
    _add_products(at.slope, design, 1.0, partial, score)
    for a in range(size):
        _multiply(at.weight, design[a], weighted)
        _add_products(weighted, design[: a + 1], 1.0, partial, information[a])
        if model.family == HAZARDS:
            _multiply(at.relative_risk, design[a], weighted)
            sum_at_risk(model.risk, model.ones, weighted, at.running, sums)
            _multiply(sums, at.inverse_total, means[a])
            _add_products(means[a], means[: a + 1], -1.0, partial, information[a])
    if model.has_scale:  # each event's density has a factor 1 / σ
        n_events, copies = partial[:width], at.copies
        n_events.fill(0.0)
        for i in range(n):
            event = model.event[i]
            for k in range(width):
                n_events[k] += event * copies[i, k]
        for k in range(width):
            score[0, k] += n_events[k] / theta[0, k]
            information[0, 0, k] += n_events[k] / (theta[0, k] * theta[0, k])
