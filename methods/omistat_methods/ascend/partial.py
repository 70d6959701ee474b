"""Partial correlations among the variables of a search, and Fisher's test of them."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.ascend.columns import MAX_CORRELATION, NO_VARIANCE, Centred, correlate
from omistat_methods.common.gaps import list_gaps
from omistat_methods.common.kernels import kernel
from omistat_methods.common.vectors import dot

UNDERFLOW_Z = 37.5193
"""From here on R's normal tail, and so the published p-value, is exactly 0."""

TIE = 1 + 1e-11
"""Statistics closer than this factor count as equal."""

_MOST_TABULATED = 3000
_BLAS_ADVANTAGE = 3  # over separate inner products
_SINGULAR_PIVOT = 1e-13
_RIDGE = 1e-8


class Variables(NamedTuple):
    """The foreground features, followed by background features."""

    values: Floats
    """Variables × samples, centred, of unit length, and 0 in the gaps."""
    present: Bools
    has_gaps: Bools
    gaps: Ints
    """The samples that each variable lacks, end to end."""
    gap_starts: Ints
    table: Floats
    """Pairwise-complete correlations, or if `testwise` the products of `values`. Empty if there are
    too many variables."""
    n_covariates: int
    testwise: bool
    """Whether a test uses only the samples that have all its variables."""


def gather(
    values: Floats, present: Bools, n_covariates: int, *, testwise: bool, most: int | None = None
) -> Variables:
    """Bundle the variables, with a table of their correlations if that is small."""
    gaps, starts = list_gaps(present)
    has_gaps = np.diff(starts) > 0
    table = np.empty((0, 0))
    if len(values) <= (most or _MOST_TABULATED):
        pairwise = has_gaps.any() and not testwise
        columns = Centred(values.T, np.ones(len(values)), present.T if pairwise else None)
        table = correlate(columns, columns)[0]
    testwise = testwise and bool(has_gaps.any())
    return Variables(values, present, has_gaps, gaps, starts, table, n_covariates, testwise)


def narrowed(variables: Variables, used: Ints, n_lookups: float) -> Variables | None:
    """Only the variables in use, with a table, if that saves time over so many look-ups."""
    worthwhile = (
        len(used) <= 2 * _MOST_TABULATED and len(used) ** 2 < 2 * _BLAS_ADVANTAGE * n_lookups
    )
    if len(variables.table) or not worthwhile:
        return None
    values, present = variables.values[used], variables.present[used]
    return gather(
        values, present, variables.n_covariates, testwise=variables.testwise, most=len(used)
    )


def z_pvalues(z: Floats) -> Floats:
    """Two-sided p-values of absolute statistics."""
    return np.where(z >= UNDERFLOW_Z, 0, 2 * scipy.special.ndtr(-z))


def critical_z(alpha: float) -> float:
    """The statistic from which a p-value is at most `alpha`."""
    return -float(scipy.special.ndtri(alpha / 2))


@kernel
def z_statistic(cross: float, first: float, second: float, freedom: int) -> float:
    """Fisher's |z| from a 2 × 2 block of a covariance or precision matrix; NaN if undefined."""
    if freedom < 1 or not first * second > 0:
        return math.nan
    rho = min(abs(cross) / math.sqrt(first * second), MAX_CORRELATION)
    return math.sqrt(freedom) * math.atanh(rho)


@kernel
def take_rows(values: Floats, members: Ints, samples: Ints) -> Floats:
    """The members' values in some samples, followed by a row of ones."""
    rows = np.empty((len(members) + 1, len(samples)))
    for row in range(len(members)):
        source = values[members[row]]
        for place in range(len(samples)):
            rows[row, place] = source[np.uint64(samples[place])]
    for place in range(len(samples)):
        rows[len(members), place] = 1.0
    return rows


@kernel
def _complete_case_correlations(variables: Variables, members: Ints, out: Floats) -> int:
    """Correlate the members on the samples that have them all, and count those."""
    size, n_samples, starts = len(members), variables.values.shape[1], variables.gap_starts
    is_lost, count = np.zeros(n_samples, np.bool_), n_samples
    for member in members:
        for sample in variables.gaps[starts[member] : starts[member + 1]]:
            count -= not is_lost[sample]
            is_lost[sample] = True
    # Where few samples are lost, it is quicker to take them out of the table.
    subtracts = len(variables.table) > 0 and 2 * count > n_samples
    samples, n_taken = np.empty(n_samples, np.int64), 0
    for sample in range(n_samples):
        samples[n_taken] = sample
        n_taken += is_lost[sample] == subtracts
    rows = take_rows(variables.values, members, samples[:n_taken])
    moments, scale = np.dot(rows, rows.T), np.empty(size)
    for a in range(size):
        for b in range(a, -1, -1):
            product = moments[a, b]
            if subtracts:  # centred values' sums over the lost samples differ only in sign
                product = variables.table[members[a], members[b]] - product
            covariance = product - moments[size, a] * moments[size, b] / max(count, 1)
            if a == b:
                scale[a] = 1 / math.sqrt(covariance) if covariance > NO_VARIANCE else 0.0
            out[a, b] = out[b, a] = covariance * scale[a] * scale[b]
    return count


@kernel
def correlations_with(variables: Variables, one: int, others: Ints, out: Floats) -> None:
    """Pairwise-complete correlations of one variable with several."""
    table, values, has_gaps = variables.table, variables.values, variables.has_gaps
    if len(table):
        for place, other in enumerate(others):
            out[place] = table[one, other]
        return
    pair, block = np.empty(2, np.int64), np.empty((2, 2))
    for place, other in enumerate(others):
        if has_gaps[one] or has_gaps[other]:
            pair[0], pair[1] = one, other
            _complete_case_correlations(variables, pair, block)
            out[place] = block[0, 1]
        else:
            out[place] = dot(values[one], values[other])


@kernel
def precision(variables: Variables, members: Ints) -> tuple[Floats, int]:
    """The inverse correlation matrix, and the degrees of freedom of a test given all the rest."""
    size, n_samples = len(members), variables.values.shape[1]
    matrix = np.empty((size, size))
    has_gaps = False
    for member in members:
        has_gaps |= variables.has_gaps[member]
    if variables.testwise and has_gaps:
        n_samples = _complete_case_correlations(variables, members, matrix)
    elif len(variables.table):  # a call per row would cost as much as the inverse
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
