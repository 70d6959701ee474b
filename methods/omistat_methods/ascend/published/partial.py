"""Partial correlations among the variables of a search, and Fisher's test of them."""

import math
from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.ascend.screening.columns import Centred
from omistat_methods.ascend.screening.correlations import MAX_CORRELATION, NO_VARIANCE, correlate
from omistat_methods.common.kernels import kernel
from omistat_methods.common.vectors import dot

TIE = 1 + 1e-11
"""Statistics closer than this factor count as equal."""

_MOST_TABULATED = 3000
_BLAS_ADVANTAGE = 3  # over separate inner products
_SINGULAR_PIVOT = 1e-13
_RIDGE = 1e-8


class SweepVariables(NamedTuple):
    """The foreground features, followed by background features."""

    values: Floats
    """SweepVariables × samples, centred, of unit length, and 0 in the gaps."""
    present: Bools
    has_gaps: Bools
    table: Floats
    """Pairwise-complete correlations. Empty if there are too many variables."""
    n_covariates: int


def gather(
    values: Floats, present: Bools, n_covariates: int, most: int | None = None
) -> SweepVariables:
    """Bundle the variables, with a table of their correlations if that is small."""
    has_gaps, table = ~np.asarray(present.all(axis=1)), np.empty((0, 0))
    if len(values) <= (most or _MOST_TABULATED):
        columns = Centred(values.T, np.ones(len(values)), present.T if has_gaps.any() else None)
        table = correlate(columns, columns)[0]
    return SweepVariables(values, present, has_gaps, table, n_covariates)


def narrowed(variables: SweepVariables, used: Ints, n_lookups: float) -> SweepVariables | None:
    """Only the variables in use, with a table, if that saves time over so many look-ups."""
    worthwhile = (
        len(used) <= 2 * _MOST_TABULATED and len(used) ** 2 < 2 * _BLAS_ADVANTAGE * n_lookups
    )
    if len(variables.table) or not worthwhile:
        return None
    values, present = variables.values[used], variables.present[used]
    return gather(values, present, variables.n_covariates, most=len(used))


@kernel
def z_statistic(cross: float, first: float, second: float, freedom: int) -> float:
    """Fisher's |z| from a 2 × 2 block of a covariance or precision matrix; NaN if undefined."""
    if freedom < 1 or not first * second > 0:
        return math.nan
    rho = min(abs(cross) / math.sqrt(first * second), MAX_CORRELATION)
    return math.sqrt(freedom) * math.atanh(rho)


@kernel(reorder_sums=True)
def _pairwise_correlation(variables: SweepVariables, one: int, other: int) -> float:
    """On the samples that have both."""
    x, y = variables.values[one], variables.values[other]
    has_x, has_y = variables.present[one], variables.present[other]
    count = sum_x = sum_y = xx = yy = xy = 0.0
    for i in range(len(x)):
        u, v = x[i] * has_y[i], y[i] * has_x[i]
        count, sum_x, sum_y = count + (has_x[i] & has_y[i]), sum_x + u, sum_y + v
        xx, yy, xy = xx + u * u, yy + v * v, xy + u * v
    xx, yy = xx - sum_x**2 / count, yy - sum_y**2 / count
    if not (xx > NO_VARIANCE and yy > NO_VARIANCE):
        return 0.0
    return (xy - sum_x * sum_y / count) / math.sqrt(xx * yy)


@kernel
def correlations_with(variables: SweepVariables, one: int, others: Ints, out: Floats) -> None:
    """Pairwise-complete correlations of one variable with several."""
    table, values, has_gaps = variables.table, variables.values, variables.has_gaps
    if len(table):
        for place, other in enumerate(others):
            out[place] = table[one, other]
        return
    for place, other in enumerate(others):
        if has_gaps[one] or has_gaps[other]:
            out[place] = _pairwise_correlation(variables, one, other)
        else:
            out[place] = dot(values[one], values[other])


@kernel
def precision(variables: SweepVariables, members: Ints) -> tuple[Floats, int]:
    """The inverse correlation matrix, and the degrees of freedom of a test given all the rest."""
    size, n_samples = len(members), variables.values.shape[1]
    matrix = np.empty((size, size))
    if len(variables.table):  # a call per row would cost as much as the inverse
        for a in range(size):
            for b in range(a):
                matrix[a, b] = variables.table[members[a], members[b]]
    else:
        for a in range(size):
            correlations_with(variables, members[a], members[:a], matrix[a])
    inverse = np.empty((size, size))
    for ridge in (0.0, _RIDGE):
        for a in range(size):
            inverse[a, a] = 1 + ridge
            for b in range(a):
                inverse[a, b] = inverse[b, a] = matrix[a, b]
        if _invert(inverse):
            break
    return inverse, n_samples - variables.n_covariates - size - 1


@kernel(reorder_sums=True)
def _invert(matrix: Floats) -> bool:
    """Gauss-Jordan elimination in place; False if singular. The matrix may be indefinite."""
    size = len(matrix)
    row = np.empty(size)
    for k in range(size):
        pivot = matrix[k, k]
        if abs(pivot) < _SINGULAR_PIVOT:
            return False
        matrix[k, k] = 1.0
        for b in range(size):
            row[b] = matrix[k, b] / pivot
        for a in range(size):
            factor = matrix[a, k]
            for b in range(size):
                matrix[a, b] -= factor * row[b]
            matrix[a, k] = -factor * row[k]
        for b in range(size):
            matrix[k, b] = row[b]
    return True
