"""Fit candidate balances by Newton's method, and find the one with the largest Wald statistic."""

import math
from typing import TypeAlias

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.hazards.derivatives import Lanes, update_derivatives
from omistat_methods.survbal.hazards.likelihood import HAZARDS, Likelihood

Candidates: TypeAlias = tuple[Ints, Ints, Floats]
"""Candidate c is table[:, first[c]] + weight[c] · table[:, second[c]]."""

LANES = 32
PRECISE, ROUGH = 1e-16, 1e-8
"""Tolerances for the squared length of the last step, in standard errors."""

_MOST_PASSES, _ENDED = 60, -1
NO_INFORMATION = 1e-9
_STEP_IN_ETA = 4.0
_MOST_LOG_RISK = 250.0  # further out, risks overflow


@kernel(inline=True)
def _invert(matrix: Floats) -> None:
    """Invert in place. A parameter without information gets zeros, and so stays where it is."""
    size = len(matrix)
    for j in range(size):
        scale = 1 / matrix[j, j] if matrix[j, j] > NO_INFORMATION else 0.0
        matrix[j, j] = 1.0
        for b in range(size):
            matrix[j, b] *= scale
        for a in range(size):
            if a != j:
                factor, matrix[a, j] = matrix[a, j], 0.0
                for b in range(size):
                    matrix[a, b] -= factor * matrix[j, b]


@kernel(inline=True)
def _wald_z(has_scale: bool, theta: Floats, covariance: Floats, k: int) -> float:
    """The candidate's z. With a scale its coefficient is θ[-1] / θ[0], hence the delta method."""
    last = len(covariance) - 1
    variance = covariance[last, last]
    if not variance > 0:
        return math.nan
    if has_scale:
        ratio = theta[last, k] / theta[0, k]
        variance += ratio * (ratio * covariance[0, 0] - 2 * covariance[0, last])
    return theta[last, k] / math.sqrt(variance)


@kernel
def _newton_steps(
    has_scale: bool,
    theta: Floats,
    score: Floats,
    information: Floats,
    steps: Floats,
    reach: Floats,
    gain: Floats,
    n_passes: Ints,
    covariance: Floats,
    final_z: Floats,
    limits: tuple[int, float, float, float],
) -> None:
    """Take a step in each running lane, and end those that are done.

    A lane ends with its z, or with NaN if the fit fails, the likelihood is monotone in the
    candidate, or it is close enough to its maximum to tell that |z| will stay below `to_beat`.
    """
    (size, width), (most_passes, most_effect, tolerance, to_beat) = theta.shape, limits
    for k in range(width):
        if n_passes[k] == _ENDED:
            continue
        n_passes[k] += 1
        effect = abs(theta[size - 1, k]) * reach[size - 1, k]
        if n_passes[k] > most_passes or effect > most_effect:
            n_passes[k], final_z[k] = _ENDED, math.nan
            continue
        along = 0.0
        for a in range(size):
            along += score[a, k] * steps[a, k]
        if n_passes[k] > 1 and not along >= -gain[k] / 2:  # the last step went far past the top
            gain[k] /= 2
            for a in range(size):
                steps[a, k] /= 2
                theta[a, k] -= steps[a, k]
            continue

        for a in range(size):
            for b in range(a + 1):
                covariance[a, b] = covariance[b, a] = information[a, b, k]
        _invert(covariance)
        decrement, change_in_eta = 0.0, 0.0
        for a in range(size):
            step = 0.0
            for b in range(size):
                step += covariance[a, b] * score[b, k]
            steps[a, k] = step
            decrement += step * score[a, k]
            change_in_eta += abs(step) * reach[a, k]
        damping = min(1.0, n_passes[k] * _STEP_IN_ETA / change_in_eta)
        if has_scale and steps[0, k] < 0:
            damping = min(damping, -theta[0, k] / steps[0, k] / 2)
        for a in range(size):
            steps[a, k] *= damping
            theta[a, k] += steps[a, k]
        gain[k] = damping * decrement

        for a in range(size):  # this bound still holds where rounding has ruined the inverse
            decrement = max(decrement, score[a, k] * score[a, k] / (1 + abs(information[a, a, k])))
        z, distance = _wald_z(has_scale, theta, covariance, k), math.sqrt(decrement)
        # A monotone likelihood flattens out while its coefficient keeps moving.
        settled = abs(steps[size - 1, k]) * reach[size - 1, k] < 0.1
        if decrement < tolerance and settled:
            n_passes[k], final_z[k] = _ENDED, z
        elif damping == 1 and distance < 1 and (abs(z) + distance) * (1 + distance) < to_beat:
            n_passes[k], final_z[k] = _ENDED, math.nan


def maximise(
    model: Likelihood,
    lanes: Lanes,
    balance: Floats,
    start: Floats,
    tolerance: float,
    most_passes: int = _MOST_PASSES,
) -> None:
    """Fit one balance in every lane, under that lane's `copies`, and set its `theta` and `z`.

    With no passes, the lanes only get their derivatives at `start`.
    """
    zeros, theta = np.zeros(len(lanes.z), np.int64), start.copy()
    table, candidates = balance[:, None].copy(), (zeros, zeros, zeros.astype(float))
    _fit_all(model, lanes, table, candidates, start.copy(), theta, tolerance, most_passes, False)


def best_candidate(
    model: Likelihood, lanes: Lanes, table: Floats, candidates: Candidates, start: Floats
) -> tuple[int, float, Floats]:
    """The first of the candidates with the largest |z|, its z and its θ; z is 0 if none fits."""
    theta = start.copy()
    settings = PRECISE, _MOST_PASSES, True
    return *_fit_all(model, lanes, table, candidates, start.copy(), theta, *settings), theta


@kernel
def _fit_all(
    model: Likelihood,
    lanes: Lanes,
    table: Floats,
    candidates: Candidates,
    start: Floats,
    theta: Floats,
    tolerance: float,
    most_passes: int,
    drops_losers: bool,
) -> tuple[int, float]:
    """A lane takes the next candidate as soon as it has ended. The best θ goes into `theta`.

    Every fit enters here, and this calls only kernels that call no others: numba compiles a
    kernel again for each level above it.
    """
    most_effect = _MOST_LOG_RISK if model.family == HAZARDS else math.inf
    (first, second, weight), design = candidates, lanes.design
    size, n, width = design.shape
    held, n_passes, reach = lanes.candidate, lanes.n_passes, lanes.reach
    for k in range(width):
        held[k], n_passes[k], lanes.z[k] = -1, _ENDED, math.nan
    winner, best, waiting = -1, 0.0, 0
    while True:
        is_running = False
        for k in range(width):
            if n_passes[k] == _ENDED:
                z = lanes.z[k]
                if abs(z) > abs(best) or (abs(z) == abs(best) and held[k] < winner):
                    winner, best = held[k], z
                    for a in range(size):
                        theta[a] = lanes.theta[a, k]
                if waiting == len(first):
                    continue
                base, added = np.uint64(first[waiting]), np.uint64(second[waiting])
                multiplier, largest = weight[waiting], 0.0
                for i in range(n):
                    value = table[i, base] + multiplier * table[i, added]
                    design[size - 1, i, k], largest = value, max(largest, abs(value))
                for a in range(size):
                    lanes.theta[a, k] = start[a]
                held[k], n_passes[k], reach[size - 1, k] = waiting, 0, largest
                waiting += 1
            is_running = True
        if not is_running:
            return winner, best
        update_derivatives(model, lanes)
        limits = most_passes, most_effect, tolerance, abs(best) if drops_losers else 0.0
        _newton_steps(
            model.has_scale, lanes.theta, lanes.score, lanes.information, lanes.steps, reach,
            lanes.gain, n_passes, lanes.covariance, lanes.z, limits,
        )  # fmt: skip
