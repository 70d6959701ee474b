"""Markov blankets by IAMB: add the strongest candidate while it is significant, then shrink."""

import math

import numpy as np

from omistat_containers.arrays import Ints
from omistat_methods.ascend.published.partial import (
    TIE,
    SweepVariables,
    correlations_with,
    precision,
    z_statistic,
)
from omistat_methods.ascend.screening.correlations import NO_VARIANCE, UNDERFLOW_Z
from omistat_methods.common.kernels import kernel


def find_blankets(
    searches: list[tuple[int, Ints]], variables: SweepVariables, critical: float
) -> tuple[list[Ints], Ints]:
    """The blanket of each target within its pool, and the tests made by size of their condition."""
    n_samples = variables.values.shape[1]
    most = max(1, (n_samples - variables.n_covariates - 4) // 3)
    tests = np.zeros(most + 1, np.int64)
    blankets = []
    for target, pool in searches:
        limit = min(most, len(pool))
        grown = _grow(variables, target, pool, limit, critical, tests)
        blankets.append(_shrink(variables, grown, critical, tests))
    return blankets, tests


@kernel
def _grow(
    variables: SweepVariables,
    target: int,
    pool: Ints,
    limit: int,
    critical: float,
    tests: Ints,
) -> Ints:
    """The target and then its members. An LDLᵀ factor keeps the candidates' residual moments."""
    members = np.empty(limit + 1, np.int64)
    members[0] = target
    factor, pivots = np.empty((limit, len(pool))), np.empty(limit)
    variance, covariance, target_variance = np.empty(len(pool)), np.empty(len(pool)), 1.0
    for w in range(len(pool)):
        variance[w] = 1.0
    correlations_with(variables, target, pool, covariance)
    for size in range(limit):
        tests[size] += len(pool) - size
        freedom = variables.values.shape[1] - variables.n_covariates - size - 3
        ceiling = math.tanh(UNDERFLOW_Z / math.sqrt(freedom)) ** 2  # p-values of 0 are tied
        best, strongest = -1, 0.0
        for w in range(len(pool)):
            if abs(variance[w]) > NO_VARIANCE:
                strength = min(covariance[w] ** 2 / (variance[w] * target_variance), ceiling)
                if strength > strongest * TIE:
                    best, strongest = w, strength
        z = z_statistic(covariance[best], variance[best], target_variance, freedom)
        if best < 0 or abs(target_variance) <= NO_VARIANCE or not z >= critical:
            return members[: size + 1]
        members[size + 1] = pool[best]
        row = factor[size]
        correlations_with(variables, pool[best], pool, row)
        for earlier in range(size):
            weight = factor[earlier, best] / pivots[earlier]
            for w in range(len(pool)):
                row[w] -= weight * factor[earlier, w]
        pivots[size] = variance[best]
        slope = covariance[best] / pivots[size]
        target_variance -= slope * covariance[best]
        for w in range(len(pool)):
            variance[w] -= row[w] ** 2 / pivots[size]
            covariance[w] -= slope * row[w]
        variance[best] = 0.0
    return members


@kernel
def _shrink(variables: SweepVariables, members: Ints, critical: float, tests: Ints) -> Ints:
    """Drop the first member that the rest make redundant, until none is. The target leads."""
    w = 0
    while w < len(members):
        inverse, freedom = precision(variables, members)
        w = 1
        while w < len(members):
            tests[len(members) - 2] += 1
            if z_statistic(inverse[0, w], inverse[0, 0], inverse[w, w], freedom) < critical:
                for later in range(w + 1, len(members)):
                    members[later - 1] = members[later]
                members, w = members[: len(members) - 1], 0
                break
            w += 1
    return members[1:]
