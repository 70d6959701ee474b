"""Counts as censored times t = −log10(relative abundance), optionally thinned.

A count thinned to a share π of its reads is binomial. Instead of one random draw, each likely
outcome becomes an *atom*, weighted by its probability. Without thinning a cell is one atom.
"""

import math
from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Array, Floats, Ints
from omistat_methods.common.kernels import kernel

_THIN_BELOW = 20.0  # a larger expected count keeps its relative abundance
_LEAST_WEIGHT = 1e-4
_MOST_READS = 44  # with a mean below 20, more reads are less likely than the least weight


class Atoms(NamedTuple):
    """The atoms of several taxa; taxon j has those from `starts[j]` to `starts[j + 1]`."""

    starts: Ints
    sample: Array
    time: Floats
    weight: Floats
    event: Floats
    """The weight if there is a read, and 0 if the atom is censored."""

    def prevalence(self) -> Floats:
        """The expected number of samples in which each taxon is seen."""
        return np.add.reduceat(self.event, self.starts[:-1])


def make_atoms(counts: Floats, depth: Floats, share: Floats | None) -> Atoms:
    """Atoms of taxa × samples counts, with each sample thinned to its `share` of reads."""
    n_taxa, n = counts.shape
    if share is None:
        return Atoms(
            np.arange(n_taxa + 1) * n,
            np.tile(np.arange(n, dtype=np.uint32), n_taxa),
            np.log10(depth / np.maximum(counts, 1)).ravel(),
            np.ones(counts.size),
            (counts > 0).ravel().astype(float),
        )
    room = counts.size + int(np.minimum(counts, _MOST_READS)[counts * share < _THIN_BELOW].sum())
    starts, sample = np.zeros(n_taxa + 1, np.int64), np.empty(room, np.uint32)
    time, weight, event = np.empty((3, room))
    _thin(np.array(counts, order="C"), depth, share, starts, sample, time, weight, event)
    used = slice(starts[-1])
    return Atoms(starts, sample[used], time[used], weight[used], event[used])


@kernel
def _thin(
    counts: Floats,
    depth: Floats,
    share: Floats,
    starts: Ints,
    sample: Array,
    time: Floats,
    weight: Floats,
    event: Floats,
) -> None:
    size = 0
    for j in range(counts.shape[0]):
        for i in range(counts.shape[1]):
            y, pi, first = counts[j, i], share[i], size
            if y > 0 and (pi > 1 - 1e-12 or pi * y >= _THIN_BELOW):
                sample[size], time[size] = i, math.log10(depth[i] / y)
                weight[size] = event[size] = 1.0
                size += 1
                continue
            probability, total = (1 - pi) ** y, 0.0
            for k in range(int(min(y, _MOST_READS)) + 1):
                if probability >= _LEAST_WEIGHT:
                    sample[size], time[size] = i, math.log10(pi * depth[i] / max(k, 1))
                    weight[size], event[size] = probability, probability * (k > 0)
                    total += probability
                    size += 1
                probability *= (y - k) / (k + 1) * pi / (1 - pi)
            for a in range(first, size):
                weight[a] /= total
                event[a] /= total
        starts[j + 1] = size
