"""Rank scores and their martingale forms at given coefficients, with ties counted half."""

import math

import numpy as np

from omistat_containers.arrays import Array, Floats
from omistat_methods.caft.atoms import Atoms
from omistat_methods.caft.sorting import resort
from omistat_methods.common.kernels import kernel

_TIE = 1e-8  # minimisers sit on ties, which rounding would otherwise break


class RankedAtoms:
    """Each taxon's atoms in the order of their residuals t − `fitted` (taxa × samples)."""

    def __init__(self, atoms: Atoms, fitted: Floats) -> None:
        self._shape = fitted.shape
        order, self._tie_ends = np.empty((2, len(atoms.time)), np.int64)
        _rank(atoms.starts, atoms.sample, atoms.time, fitted, order, self._tie_ends)
        self._atoms = (atoms.starts, atoms.sample, atoms.weight, atoms.event, order)

    def rank_scores(self) -> tuple[Floats, Floats]:
        """Taxa × samples scores s, and each taxon's Σ weight × (an atom's score)²."""
        scores, squares = np.zeros(self._shape), np.zeros(self._shape[0])
        _rank_scores(*self._atoms, self._tie_ends, scores, squares)
        return scores, squares

    def martingale_terms(self, x: Floats) -> tuple[Floats, Floats]:
        """Taxa × samples × p: the risk-set sums A, and the compensated residuals M."""
        sums, compensators = np.zeros((2, *self._shape, x.shape[1]))
        _martingale_terms(*self._atoms, self._tie_ends, np.array(x, order="C"), sums, compensators)
        return sums, sums - compensators


@kernel
def _rank(
    starts: Array, sample: Array, time: Floats, fitted: Floats, order: Array, tie_ends: Array
) -> None:
    """Fill in the atom at each position, and the position at which its tie group ends."""
    for j in range(len(fitted)):
        first, m = starts[j], starts[j + 1] - starts[j]
        residual, keys = np.empty(m), np.empty(m)
        ranked, scratch = np.empty(m, np.uint32), np.empty(5 * m + 2, np.uint32)
        for a in range(m):
            shift = fitted[j, sample[first + a]]
            ranked[a], residual[a] = a, 0.0 if math.isnan(shift) else time[first + a] - shift
        resort(residual, ranked, keys, scratch)
        end = first + m
        for i in range(m - 1, -1, -1):
            if i + 1 < m and keys[i + 1] - keys[i] > _TIE:
                end = first + i + 1
            order[first + i], tie_ends[first + i] = first + ranked[i], end


@kernel
def _rank_scores(
    starts: Array,
    sample: Array,
    weight: Floats,
    event: Floats,
    order: Array,
    tie_ends: Array,
    scores: Floats,
    squares: Floats,
) -> None:
    for j in range(len(scores)):
        above = below = 0.0
        for a in range(starts[j], starts[j + 1]):
            above += weight[a]
        group = starts[j]
        while group < starts[j + 1]:
            tied_weight = tied_events = 0.0
            for i in range(group, tie_ends[group]):
                tied_weight += weight[order[i]]
                tied_events += event[order[i]]
            for i in range(group, tie_ends[group]):
                a = order[i]
                score = (event[a] > 0) * (above - tied_weight / 2) - (below + tied_events / 2)
                scores[j, sample[a]] += weight[a] * score
                squares[j] += weight[a] * score * score
            above, below, group = above - tied_weight, below + tied_events, tie_ends[group]


@kernel
def _martingale_terms(
    starts: Array,
    sample: Array,
    weight: Floats,
    event: Floats,
    order: Array,
    tie_ends: Array,
    x: Floats,
    sums: Floats,
    compensators: Floats,
) -> None:
    for j in range(len(sums)):
        for k in range(x.shape[1]):
            at_risk = x_at_risk = events = risk_means = 0.0
            for a in range(starts[j], starts[j + 1]):
                at_risk += weight[a]
                x_at_risk += weight[a] * x[sample[a], k]
            group = starts[j]
            while group < starts[j + 1]:
                risk_weight, risk_mean = at_risk, x_at_risk / at_risk
                for i in range(group, tie_ends[group]):
                    events += event[order[i]]
                    risk_means += event[order[i]] * risk_mean
                for i in range(group, tie_ends[group]):
                    a = order[i]
                    value = x[sample[a], k]
                    sums[j, sample[a], k] += event[a] * risk_weight * (value - risk_mean)
                    compensators[j, sample[a], k] += weight[a] * (events * value - risk_means)
                    at_risk -= weight[a]
                    x_at_risk -= weight[a] * value
                group = tie_ends[group]
