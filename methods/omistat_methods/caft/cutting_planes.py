"""Minimise the maximum of a few planes plus a ridge, by an active-set method.

A plane is a row (g, c) standing for gᵀβ + c. At most p + 1 planes are active: they meet at the
minimiser, where their `shares` λ (positive, adding to 1) give Σλg + κβ = 0.
"""

import math

from omistat_containers.arrays import Floats
from omistat_methods.common.kernels import kernel

_DEPENDENT = 1e-11


@kernel
def add_plane(
    planes: Floats, shares: Floats, size: int, ridge: float, minimiser: Floats, work: Floats
) -> int:
    """Take in row `size` of `planes`, which cuts off `minimiser`, and move to the new minimiser.

    Returns the number of planes left active. `work` is (2p + 5) × (p + 2).
    """
    p = len(minimiser)
    q, r, target, along = 0, p + 1, 2 * p + 2, 2 * p + 3  # rows of `work`
    shares[size] = 0.0
    size += 1
    while True:
        # Gram-Schmidt QR of the slopes' differences from the first: column i of R is row r + i.
        rank = 0
        for i in range(size - 1):
            length = 0.0
            for k in range(p):
                work[q + i, k] = planes[i + 1, k] - planes[0, k]
                work[r + i, k] = 0.0
                length += planes[i + 1, k] ** 2 + planes[0, k] ** 2
            rest = _project_out(work, q + i, i, r + i, p)
            if i == p or rest <= _DEPENDENT**2 * length:
                break
            work[r + i, i] = math.sqrt(rest)
            for k in range(p):
                work[q + i, k] /= work[r + i, i]
            rank += 1

        independent = rank == size - 1
        if independent:
            # Slide down the planes' intersection until the ridge balances the slope.
            for k in range(p):
                work[along, k], work[target, k] = planes[0, k], 0.0
            _project_out(work, along, rank, target, p)
            for k in range(p):
                minimiser[k] = -work[along, k] / ridge if rank < p else 0.0
            for i in range(rank):
                height = planes[0, p] - planes[i + 1, p]
                for j in range(i):
                    height -= work[r + i, j] * work[along, j]
                work[along, i] = height / work[r + i, i]
                work[target, i] += ridge * work[along, i]
                for k in range(p):
                    minimiser[k] += work[along, i] * work[q + i, k]
        else:
            # One slope is a combination of the others: shift the shares along that relation.
            for i in range(rank):
                work[target, i] = work[r + rank, i]

        # Back-substitution turns `target` into the direction in which the shares move.
        for i in range(size):
            work[along, i] = 1.0 if i == rank + 1 else 0.0
        work[along, 0] = 1.0 if independent else -1.0
        for i in range(rank - 1, -1, -1):
            value = work[target, i]
            for j in range(i + 1, rank):
                value += work[r + j, i] * work[along, j + 1]
            work[along, i + 1] = -value / work[r + i, i]
            work[along, 0] -= work[along, i + 1]
        step, leaving = 1.0 if independent else math.inf, -1
        for i in range(size):
            if independent:
                work[along, i] -= shares[i]
            if work[along, i] < 0 and shares[i] < -step * work[along, i]:
                step, leaving = -shares[i] / work[along, i], i
        for i in range(size):
            shares[i] = max(shares[i] + step * work[along, i], 0.0)
        if leaving < 0:
            return size
        size -= 1
        for i in range(leaving, size):
            shares[i] = shares[i + 1]
            for k in range(p + 1):
                planes[i, k] = planes[i + 1, k]


@kernel
def _project_out(work: Floats, row: int, rank: int, into: int, p: int) -> float:
    """Remove from a row its parts along the first `rank` rows, adding them to row `into`.

    Returns the squared length that is left. The second round restores orthogonality.
    """
    for _ in range(2):
        for j in range(rank):
            part = 0.0
            for k in range(p):
                part += work[j, k] * work[row, k]
            work[into, j] += part
            for k in range(p):
                work[row, k] -= part * work[j, k]
    rest = 0.0
    for k in range(p):
        rest += work[row, k] ** 2
    return rest
