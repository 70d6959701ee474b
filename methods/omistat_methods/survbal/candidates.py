"""List the balances that a step of the search may choose.

A search's table has a column per taxon, and then two *bases*: what is left of the balance when
room is made for a taxon in the numerator, and in the denominator.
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


@kernel
def additions(side: Ints, sums: Floats, table: Floats, balance: Floats) -> Candidates:
    """Each unused taxon in the numerator, then in the denominator.

    Writes the bases and the `balance`, from the `sums` of the two sides' columns.
    """
    n_taxa, n_above, n_below = len(side), 0, 0
    for j in range(n_taxa):
        n_above += side[j] > 0
        n_below += side[j] < 0
    for i in range(len(table)):
        above, below = sums[0, i], sums[1, i]
        table[i, n_taxa] = above / (n_above + 1) - below / n_below
        table[i, n_taxa + 1] = above / n_above - below / (n_below + 1)
        balance[i] = above / n_above - below / n_below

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
