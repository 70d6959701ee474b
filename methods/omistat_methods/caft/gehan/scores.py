"""Rank scores and their martingale forms at given coefficients, with ties counted half."""

import math

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.caft.gehan.sorting import resort
from omistat_methods.caft.gehan.times import CensoredTimes
from omistat_methods.common.kernels import kernel

_TIE = 1e-8  # minimisers sit on ties, which rounding would otherwise break


class RankedTimes:
    """Each taxon's samples in the order of their residuals t − `fitted` (taxa × samples)."""

    def __init__(self, times: CensoredTimes, fitted: Floats) -> None:
        self._event = times.event
        self._order, self._tie_ends = np.empty((2, *fitted.shape), np.int64)
        _rank(times.time, fitted, self._order, self._tie_ends)

    def rank_scores(self) -> Floats:
        """The taxa × samples scores s."""
        scores = np.empty(self._event.shape)
        _rank_scores(self._event, self._order, self._tie_ends, scores)
        return scores

    def martingale_terms(self, x: Floats) -> tuple[Floats, Floats]:
        """Taxa × samples × p: the risk-set sums A, and the compensated residuals M."""
        sums, compensators = np.empty((2, *self._event.shape, x.shape[1]))
        x = np.array(x, order="C")
        _martingale_terms(self._event, self._order, self._tie_ends, x, sums, compensators)
        return sums, sums - compensators


@kernel
def _rank(time: Floats, fitted: Floats, order: Ints, tie_ends: Ints) -> None:
    """Fill in the sample at each position, and the position at which its tie group ends."""
    n = time.shape[1]
    residual, keys = np.empty(n), np.empty(n)
    ranked, scratch = np.empty(n, np.uint32), np.empty(5 * n + 2, np.uint32)
    for j in range(len(time)):
        for i in range(n):
            ranked[i] = i
            residual[i] = 0.0 if math.isnan(fitted[j, i]) else time[j, i] - fitted[j, i]
        resort(residual, ranked, keys, scratch)
        end = n
        for i in range(n - 1, -1, -1):
            if i + 1 < n and keys[i + 1] - keys[i] > _TIE:
                end = i + 1
            order[j, i], tie_ends[j, i] = ranked[i], end


@kernel
def _rank_scores(event: Floats, order: Ints, tie_ends: Ints, scores: Floats) -> None:
    n = event.shape[1]
    for j in range(len(event)):
        below, group = 0.0, 0
        while group < n:
            end, tied_events = tie_ends[j, group], 0.0
            for place in range(group, end):
                tied_events += event[j, order[j, place]]
            for place in range(group, end):
                i = order[j, place]
                scores[j, i] = event[j, i] * (n - (group + end) / 2) - (below + tied_events / 2)
            below, group = below + tied_events, end


@kernel
def _martingale_terms(
    event: Floats, order: Ints, tie_ends: Ints, x: Floats, sums: Floats, compensators: Floats
) -> None:
    n = len(x)
    for j in range(len(event)):
        for k in range(x.shape[1]):
            x_at_risk = events = risk_means = 0.0
            for i in range(n):
                x_at_risk += x[i, k]
            group = 0
            while group < n:
                end, risk_mean = tie_ends[j, group], x_at_risk / (n - group)
                for place in range(group, end):
                    events += event[j, order[j, place]]
                    risk_means += event[j, order[j, place]] * risk_mean
                for place in range(group, end):
                    i = order[j, place]
                    sums[j, i, k] = event[j, i] * (n - group) * (x[i, k] - risk_mean)
                    compensators[j, i, k] = events * x[i, k] - risk_means
                    x_at_risk -= x[i, k]
                group = end
