"""Fit candidate balances by Newton's method, and find the one with the largest Wald statistic."""

import math

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.likelihood import Lanes, Likelihood, update_derivatives

LANES = 32
PRECISE, ROUGH = 1e-16, 1e-6
"""Tolerances for the squared length of the last step, in standard errors."""

_MOST_PASSES = 60
_NO_INFORMATION = 1e-9
_STEP_IN_ETA = 4.0


@kernel
def invert(matrix: Floats) -> None:
    """Invert in place. A parameter without information gets zeros, and so stays where it is."""
    size = len(matrix)
    for j in range(size):
        scale = 1 / matrix[j, j] if matrix[j, j] > _NO_INFORMATION else 0.0
        matrix[j, j] = 1.0
        for b in range(size):
            matrix[j, b] *= scale
        for a in range(size):
            if a != j:
                factor, matrix[a, j] = matrix[a, j], 0.0
                for b in range(size):
                    matrix[a, b] -= factor * matrix[j, b]


@kernel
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
def maximise(model: Likelihood, lanes: Lanes, tolerance: float, to_beat: float) -> None:
    """Move each lane's `theta` to its maximum, and set its `z`.

    `z` is NaN if the fit fails, the likelihood is monotone in the candidate, or the lane is
    close enough to its maximum to tell that |z| will end below `to_beat`.
    """
    design, theta, score, information = lanes.design, lanes.theta, lanes.score, lanes.information
    size, n, width = design.shape
    steps, reach = np.zeros((size, width)), np.zeros((size, width))
    gain, active = np.zeros(width), np.ones(width)
    covariance = np.zeros((size, size))
    for a in range(size):
        for i in range(n):
            for k in range(width):
                reach[a, k] = max(reach[a, k], abs(design[a, i, k]))
    lanes.z.fill(math.nan)
    n_active = width
    for n_passes in range(1, _MOST_PASSES + 1):
        update_derivatives(model, lanes)
        for k in range(width):
            if not active[k]:
                continue
            along = 0.0
            for a in range(size):
                along += score[a, k] * steps[a, k]
            if not along >= -gain[k] / 2:  # the last step went far past the maximum
                gain[k] /= 2
                for a in range(size):
                    steps[a, k] /= 2
                    theta[a, k] -= steps[a, k]
                continue

            for a in range(size):
                for b in range(a + 1):
                    covariance[a, b] = covariance[b, a] = information[a, b, k]
            invert(covariance)
            decrement, change_in_eta = 0.0, 0.0
            for a in range(size):
                step = 0.0
                for b in range(size):
                    step += covariance[a, b] * score[b, k]
                steps[a, k] = step
                decrement += step * score[a, k]
                change_in_eta += abs(step) * reach[a, k]
            damping = min(1.0, n_passes * _STEP_IN_ETA / change_in_eta)
            if model.has_scale and steps[0, k] < 0:
                damping = min(damping, -theta[0, k] / steps[0, k] / 2)
            for a in range(size):
                steps[a, k] *= damping
                theta[a, k] += steps[a, k]
            gain[k] = damping * decrement

            z, distance = _wald_z(model.has_scale, theta, covariance, k), math.sqrt(abs(decrement))
            # A monotone likelihood flattens out while its coefficient keeps moving.
            settled = abs(steps[size - 1, k]) * reach[size - 1, k] < 0.1
            converged = decrement < tolerance and settled
            beaten = distance < 1 and (abs(z) + distance) * (1 + distance) < to_beat
            if converged:
                lanes.z[k] = z
            if converged or beaten:
                active[k] = 0
                n_active -= 1
        if n_active == 0:
            return


@kernel
def best_candidate(
    model: Likelihood,
    lanes: Lanes,
    table: Floats,
    candidates: tuple[Ints, Ints, Floats],
    start: Floats,
    tolerance: float,
) -> tuple[int, float, Floats]:
    """The first of the candidates with the largest |z|, its z and its θ; −1 if none can be fitted.

    Candidate c is table[:, first[c]] + weight[c] · table[:, second[c]].
    """
    first, second, weight = candidates
    design = lanes.design
    size, n, width = design.shape
    winner, best, theta = -1, 0.0, np.zeros(size)
    for block in range(0, len(first), width):
        for k in range(width):
            c = min(block + k, len(first) - 1)
            base, added, multiplier = first[c], second[c], weight[c]
            for i in range(n):
                design[size - 1, i, k] = table[i, base] + multiplier * table[i, added]
            for a in range(size):
                lanes.theta[a, k] = start[a]
        maximise(model, lanes, tolerance, abs(best))
        for k in range(min(width, len(first) - block)):
            if abs(lanes.z[k]) > abs(best):
                winner, best = block + k, lanes.z[k]
                for a in range(size):
                    theta[a] = lanes.theta[a, k]
    return winner, best, theta
