"""Minimise the maximum of a few planes plus a ridge, by an active-set method.

A plane is a row (g, c) standing for gᵀβ + c. At most p + 1 planes are active: they meet at the
minimiser, where their `shares` λ (positive, adding to 1) give Σλg + κβ = 0. The differences of
their slopes from the first are kept as a QR factorisation; `q` and `r` hold its columns as rows.
"""

import math

from omistat_containers.arrays import Floats
from omistat_methods.common.kernels import kernel

_DEPENDENT = 1e-11


@kernel(reorder_sums=True)
def add_plane(
    planes: Floats,
    shares: Floats,
    size: int,
    rank: int,
    q: Floats,
    r: Floats,
    move: Floats,
    ridge: float,
    minimiser: Floats,
) -> int:
    """Take in row `size` of `planes`, which cuts off `minimiser`, and move to the new minimiser.

    The first `rank` columns of the factorisation are reused. Returns how many planes stay active.
    """
    p = len(minimiser)
    shares[size] = 0.0
    size += 1
    while True:
        while rank < size - 1:
            length = 0.0
            for k in range(p):
                q[rank, k] = planes[rank + 1, k] - planes[0, k]
                length += planes[rank + 1, k] ** 2 + planes[0, k] ** 2
            rest = _orthogonalise(q, r, rank)
            if rank == p or rest <= _DEPENDENT**2 * length:
                break
            r[rank, rank] = math.sqrt(rest)
            for k in range(p):
                q[rank, k] /= r[rank, rank]
            rank += 1

        independent = rank == size - 1
        if independent:
            # The point where the planes meet, slid along them until the ridge balances the slope.
            for k in range(p):
                q[rank, k] = planes[0, k]
            _orthogonalise(q, r, rank)
            for k in range(p):
                minimiser[k] = -q[rank, k] / ridge if rank < p else 0.0
            for i in range(rank):
                height = planes[0, p] - planes[i + 1, p]
                for j in range(i):
                    height -= r[i, j] * move[j]
                move[i] = height / r[i, i]
                r[rank, i] += ridge * move[i]
                for k in range(p):
                    minimiser[k] += move[i] * q[i, k]

        # Row `rank` of r now gives the shares at that point, or else the relation by which one
        # slope depends on the others. The shares move that way until one of them reaches zero.
        for i in range(size):
            move[i] = 1.0 if i == rank + 1 else 0.0
        move[0] = 1.0 if independent else -1.0
        for i in range(rank - 1, -1, -1):
            move[i + 1] = -r[rank, i] / r[i, i]
            move[0] -= move[i + 1]
            for j in range(i):
                r[rank, j] += move[i + 1] * r[i, j]
        step, leaving = 1.0 if independent else math.inf, -1
        for i in range(size):
            if independent:
                move[i] -= shares[i]
            if move[i] < 0 and shares[i] < -step * move[i]:
                step, leaving = -shares[i] / move[i], i
        for i in range(size):
            shares[i] = max(shares[i] + step * move[i], 0.0)
        if leaving < 0:
            return size

        size -= 1
        for i in range(leaving, size):
            shares[i] = shares[i + 1]
            for k in range(p + 1):
                planes[i, k] = planes[i + 1, k]
        if rank > 0 and leaving <= rank:
            _remove_plane(q, r, rank, leaving)
            rank -= 1


@kernel(reorder_sums=True)
def _orthogonalise(q: Floats, r: Floats, row: int) -> float:
    """Move a row's parts along the rows before it from q to r; return its squared length."""
    p = q.shape[1]
    for j in range(row):
        r[row, j] = 0.0
    for _ in range(2):  # the second round restores what rounding lost
        for j in range(row):
            part = 0.0
            for k in range(p):
                part += q[j, k] * q[row, k]
            r[row, j] += part
            for k in range(p):
                q[row, k] -= part * q[j, k]
    rest = 0.0
    for k in range(p):
        rest += q[row, k] ** 2
    return rest


@kernel
def _remove_plane(q: Floats, r: Floats, rank: int, plane: int) -> None:
    """Drop a plane's column, and make r triangular again by Givens rotations."""
    if plane == 0:  # the second plane becomes the one that the others are measured from
        for i in range(1, rank):
            r[i, 0] -= r[0, 0]
    for i in range(max(plane - 1, 0), rank - 1):
        length = math.sqrt(r[i + 1, i] ** 2 + r[i + 1, i + 1] ** 2)
        cos, sin = r[i + 1, i] / length, r[i + 1, i + 1] / length
        for j in range(i + 1, rank):
            first, second = r[j, i], r[j, i + 1]
            r[j, i], r[j, i + 1] = cos * first + sin * second, cos * second - sin * first
        for k in range(q.shape[1]):
            first, second = q[i, k], q[i + 1, k]
            q[i, k], q[i + 1, k] = cos * first + sin * second, cos * second - sin * first
        for j in range(i + 1):
            r[i, j] = r[i + 1, j]
