"""List the balances that a step of the search may choose.

A search's table has the columns [taxa | 2 bases | the model's fixed columns | current balance].
The bases are what is left of the balance when room is made for a taxon in the numerator, and in
the denominator.
"""

from typing import TypeAlias

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel

Candidates: TypeAlias = tuple[Ints, Ints, Floats]
"""Candidate c is table[:, first[c]] + weight[c] · table[:, second[c]]."""


@kernel
def pairs(start: int, stop: int, n_taxa: int) -> Candidates:
    """The log-ratios of each taxon from `start` to `stop` with every later one."""
    count = (stop - start) * (2 * n_taxa - start - stop - 1) // 2
    first, second, weight = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count)
    c = 0
    for i in range(start, stop):
        for j in range(i + 1, n_taxa):
            first[c], second[c], weight[c] = i, j, -1.0
            c += 1
    return first, second, weight


@kernel(reorder_sums=True)
def additions(table: Floats, side: Ints) -> Candidates:
    """Each unused taxon in the numerator, then in the denominator. Updates the table to `side`."""
    n_taxa, n_above, n_below = len(side), 0, 0
    members = np.zeros(n_taxa, np.int64)  # the numerator from the front, the rest from the back
    for j in range(n_taxa):
        if side[j] > 0:
            members[n_above] = j
            n_above += 1
        elif side[j] < 0:
            n_below += 1
            members[n_taxa - n_below] = j
    for i in range(len(table)):
        above, below = 0.0, 0.0
        for m in range(n_above):
            above += table[i, members[m]]
        for m in range(n_taxa - n_below, n_taxa):
            below += table[i, members[m]]
        table[i, n_taxa] = above / (n_above + 1) - below / n_below
        table[i, n_taxa + 1] = above / n_above - below / (n_below + 1)
        table[i, -1] = above / n_above - below / n_below

    count = 2 * (n_taxa - n_above - n_below)
    first, second, weight = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count)
    c = 0
    for base in range(2):
        for j in range(n_taxa):
            if side[j] == 0:
                first[c], second[c] = n_taxa + base, j
                weight[c] = -1 / (n_below + 1) if base else 1 / (n_above + 1)
                c += 1
    return first, second, weight
