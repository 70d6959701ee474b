"""Regress both features of each pair on their witnesses."""

import math
from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.errors import check_size
from omistat_containers.messages import Argument
from omistat_methods.ascend.screening.correlations import NO_VARIANCE
from omistat_methods.ascend.weighing.blankets import MOST_MEMBERS, RIDGE, Blanket
from omistat_methods.ascend.weighing.pool import WitnessPool
from omistat_methods.common.kernels import kernel

_LEAST_EVIDENCE = 9.2  # a witness must matter to its pair: chi-squared on 2 degrees, p = 0.01
_MOST_CORRELATION = 0.9999


class WitnessTable(NamedTuple):
    """One round's blankets. The rows of its arrays are the features and the markers in use."""

    members: Ints
    """All blankets, end to end, as rows."""
    starts: Ints
    variables: Ints
    """Each row's number in the pool."""
    values: Floats
    products: Floats
    seen: Bools
    complete: Bools
    n_covariates: int


class PairFits(NamedTuple):
    """What is left of some pairs once their witnesses are given."""

    r: Floats
    """The residual correlation."""
    freedom: Floats
    """Of Fisher's test of it."""
    starts: Ints
    """The bounds of each pair's kept witnesses in the arrays below."""
    places: Ints
    """Witnesses × 2: where it is in `members` for the first and the second feature, or -1."""
    t: Floats
    """Witnesses × 2: its t statistics for the two."""


def tabulate(pool: WitnessPool, blankets: list[Blanket]) -> WitnessTable:
    """Correlate the features and all their witnesses."""
    members = np.concatenate([blanket.members for blanket in blankets])
    variables = np.union1d(np.arange(len(blankets)), members)
    check_size(
        f"The correlations of {len(variables):,} features and witnesses",
        8 * len(variables) ** 2,
        ("Choose fewer foreground features with ", Argument("mask_var"), "."),
    )
    values = pool.values[variables]
    return WitnessTable(
        members=np.searchsorted(variables, members),
        starts=np.cumsum([0, *(len(blanket.members) for blanket in blankets)]),
        variables=variables,
        values=values,
        products=values @ values.T.copy(),  # NumPy is slow to mirror a large symmetric product
        seen=pool.seen,
        complete=np.asarray(pool.seen.all(axis=1)),
        n_covariates=pool.n_covariates,
    )


def regress_pairs(table: WitnessTable, first: Array, second: Array) -> PairFits:
    """Fit each pair, dropping its idle witnesses, which only blur the rest."""
    sizes = np.diff(table.starts)
    most = sizes[first] + sizes[second]
    r, freedom = np.empty((2, len(first)))
    starts, places = np.zeros(len(first) + 1, np.int64), np.empty((most.sum() + 1, 2), np.int64)
    fits = PairFits(r, freedom, starts, places, np.empty(places.shape))
    width = 2 + most.max(initial=0)
    rows, block = np.empty(width, np.int64), np.empty((width + 1, width + 1))
    _regress(table, first.astype(np.int64), second.astype(np.int64), fits, rows, block)
    return fits._replace(places=places[: starts[-1]], t=fits.t[: starts[-1]])


@kernel
def _regress(
    table: WitnessTable, first: Ints, second: Ints, fits: PairFits, rows: Ints, block: Floats
) -> None:
    """`rows` and `block` hold the pair in their first two places, and then its witnesses."""
    members, starts, _, values, products, seen, complete, n_covariates = table
    places, t = fits.places, fits.t
    for pair in range(len(first)):
        a, b, out = first[pair], second[pair], fits.starts[pair] - 2
        # A literal here would make numba compile the callees once more, for that literal.
        rows[0], rows[1], size = a, b, int(np.int64(2))
        for side in range(2):
            for place in range(starts[rows[side]], starts[rows[side] + 1]):
                w = 0
                while w < size and rows[w] != members[place]:
                    w += 1
                if w == size:
                    rows[w], places[out + w, 1 - side], size = members[place], -1, size + 1
                if w >= 2:
                    places[out + w, side] = place
        for i in range(size):
            for j in range(i + 1):
                block[i, j] = products[rows[j], rows[i]]
        n = values.shape[1]
        if not (complete[a] and complete[b]):
            n = _leave_out_gaps(values, seen, rows, size, block)
        n -= n_covariates
        for i in range(size):
            block[i, i] = max(block[i, i], NO_VARIANCE) * (1 + RIDGE)
        for w in range(2, size):
            _sweep(block, size, w)
        while True:
            var_a, var_b = max(block[0, 0], NO_VARIANCE), max(block[1, 1], NO_VARIANCE)
            r = block[1, 0] / math.sqrt(var_a * var_b)
            r = min(max(r, -_MOST_CORRELATION), _MOST_CORRELATION)
            idlest, least = size, math.inf
            for w in range(2, size):
                precision = max(n - size + 1, 1) / -block[w, w]
                x = t[out + w, 0] = block[w, 0] * math.sqrt(precision / var_a)
                y = t[out + w, 1] = block[w, 1] * math.sqrt(precision / var_b)
                evidence = (x * x + y * y - 2 * r * x * y) / (1 - r * r)
                if not evidence >= least:
                    idlest, least = w, evidence
            if least >= _LEAST_EVIDENCE and size - 2 <= MOST_MEMBERS:
                break
            _sweep(block, size, idlest)
            size -= 1  # the last witness takes the idlest one's place
            for j in range(size):
                block[max(idlest, j), min(idlest, j)] = block[size, size if j == idlest else j]
            for side in range(2):
                places[out + idlest, side] = places[out + size, side]
        fits.r[pair], fits.freedom[pair] = r, max(n - size - 1, 1)
        fits.starts[pair + 1] = out + size


@kernel
def _leave_out_gaps(values: Floats, seen: Bools, rows: Ints, size: int, block: Floats) -> int:
    """Turn products into covariances on the samples that have both features, and count those.

    Filling the pair's own gaps would look like measurement error.
    """
    n, sums = values.shape[1], block[size]
    for i in range(size):
        sums[i] = 0.0
    for sample in range(values.shape[1]):
        if not (seen[rows[0], sample] & seen[rows[1], sample]):
            n -= 1
            for i in range(size):
                value = block[i, size] = values[rows[i], sample]
                sums[i] -= value
                for j in range(i + 1):
                    block[i, j] -= value * block[j, size]
    for i in range(size):
        for j in range(i + 1):
            block[i, j] -= sums[i] * sums[j] / n
    return n


@kernel
def _sweep(block: Floats, size: int, k: int) -> None:
    """The sweep operator on a lower triangle: regress on variable k, or stop doing so.

    Swept variables hold minus their inverse among themselves, and their effects on the others.
    """
    column, inverse = block[size], 1 / block[k, k]
    for i in range(size):
        column[i] = block[max(i, k), min(i, k)]
    for i in range(size):
        weight = column[i] * inverse
        for j in range(i + 1):
            block[i, j] -= weight * column[j]
    for i in range(size):
        block[max(i, k), min(i, k)] = column[i] * inverse
    block[k, k] = -inverse
