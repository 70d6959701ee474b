"""Grow a blanket where values are missing: each test uses the samples that have all its variables.

The *rows* are the target, the members so far, and last the constant 1. Sums of products are kept
over the samples that have all the rows, so a candidate's own gaps are all that is left to take out.
"""

import math
from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.ascend.columns import NO_VARIANCE
from omistat_methods.ascend.partial import TIE, Variables, take_rows, z_statistic
from omistat_methods.common.kernels import kernel
from omistat_methods.common.vectors import dot


class _Sums(NamedTuple):
    """Over the complete samples, for each candidate and last for the target."""

    complete: Floats
    """1 or 0 for each sample."""
    cross: Floats
    """Rows × variables: the products with each row."""
    squares: Floats


@kernel
def grow_testwise(
    variables: Variables, target: int, pool: Ints, limit: int, critical: float, tests: Ints
) -> Ints:
    """The target and then its members, each the strongest candidate given those before."""
    n_samples, width = variables.values.shape[1], len(pool) + 1
    members, places = np.empty(limit + 1, np.int64), np.empty(limit + 1, np.int64)
    members[0], places[0] = target, len(pool)
    sums = _Sums(np.empty(n_samples), np.empty((limit + 2, width)), np.empty(width))
    used, count = np.zeros(width, np.bool_), n_samples
    for sample in range(n_samples):
        sums.complete[sample] = 1.0
    for size in range(limit):
        tests[size] += len(pool) - size
        count -= _add_row(variables, members[: size + 1], pool, sums)
        moments = np.empty((size + 2, size + 2))
        for a in range(size + 2):
            for b in range(a + 1):
                moments[a, b] = sums.cross[a, places[b]] if b <= size else count
        best, z = _strongest(variables, members[: size + 1], pool, used, sums, moments)
        if z < critical:
            return members[: size + 1]
        members[size + 1], places[size + 1], used[best] = pool[best], best, True
    return members


@kernel(inline=True)
def _add_row(variables: Variables, members: Ints, pool: Ints, sums: _Sums) -> int:
    """Bring the sums up to date with the last of `members`; return how many samples that loses."""
    values, (complete, cross, squares), row = variables.values, sums, len(members) - 1
    lost, newest = _lacking(variables, members[row], complete), np.empty(len(complete))
    for sample in lost:
        complete[sample] = 0.0
    for sample in range(len(complete)):
        newest[sample] = values[members[row], sample] * complete[sample]
    earlier, own = take_rows(values, members[:row], lost), np.empty(len(lost))
    for w in range(len(squares)):
        column = values[pool[w] if w < len(pool) else members[0]]
        if row == 0:
            squares[w], cross[0, w] = dot(column, column), 0.0  # the values are centred
        cross[row + 1, w], cross[row, w] = cross[row, w], dot(newest, column)
        if len(lost):
            for place in range(len(lost)):
                own[place] = column[lost[place]]
            for a in range(row):
                cross[a, w] -= dot(earlier[a], own)
            cross[row + 1, w] -= dot(earlier[row], own)
            squares[w] -= dot(own, own)
    return len(lost)


@kernel(inline=True)
def _strongest(
    variables: Variables, members: Ints, pool: Ints, used: Bools, sums: _Sums, moments: Floats
) -> tuple[int, float]:
    """The place in the pool of the best candidate, and its z. `moments` are the rows' products."""
    n_rows = len(moments)
    shared, block, products = moments.copy(), np.empty((n_rows, n_rows)), np.empty(n_rows)
    _eliminate(shared)
    freedom = int(moments[-1, -1]) - variables.n_covariates - n_rows - 1
    best, strongest = -1, 0.0
    for w in range(len(pool)):
        if used[w]:
            continue
        factor, n_lost = shared, 0
        if variables.has_gaps[pool[w]]:
            lost = _lacking(variables, pool[w], sums.complete)
            rows, factor, n_lost = take_rows(variables.values, members, lost), block, len(lost)
            for a in range(n_rows):
                for b in range(a + 1):
                    block[a, b] = moments[a, b] - dot(rows[a], rows[b])
            _eliminate(block)
        for a in range(n_rows):
            products[a] = sums.cross[a, w]
        z = _partial_z(factor, products, sums.squares[w], freedom - n_lost)
        if z > strongest * TIE:
            best, strongest = w, z
    return best, strongest


@kernel(inline=True)
def _lacking(variables: Variables, variable: int, complete: Floats) -> Ints:
    """The complete samples that lack a variable."""
    samples = variables.gaps[variables.gap_starts[variable] : variables.gap_starts[variable + 1]]
    kept, count = np.empty(len(samples), np.int64), 0
    for sample in samples:
        kept[count] = sample
        count += complete[sample] > 0
    return kept[:count]


@kernel
def _eliminate(block: Floats) -> None:
    """Factor a lower triangle, from the last row up, until the first is left with its residual."""
    for k in range(len(block) - 1, 0, -1):
        if block[k, k] > NO_VARIANCE:
            for a in range(k):
                weight = block[k, a] / block[k, k]
                for b in range(a + 1):
                    block[a, b] -= weight * block[k, b]


@kernel
def _partial_z(factor: Floats, products: Floats, square: float, freedom: int) -> float:
    """Test a candidate against the first row given the others, from its products with them."""
    for k in range(len(factor) - 1, 0, -1):
        if factor[k, k] > NO_VARIANCE:
            weight = products[k] / factor[k, k]
            square -= weight * products[k]
            for a in range(k):
                products[a] -= weight * factor[k, a]
    if min(square, factor[0, 0]) <= NO_VARIANCE:
        return math.nan
    return z_statistic(products[0], square, factor[0, 0], freedom)
