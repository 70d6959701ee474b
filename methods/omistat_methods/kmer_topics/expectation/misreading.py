"""How substitution errors move counts from the words of a genome to other words."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.kmer_topics.counting.words import NO_WORD, Codes, reverse_complement

LONGEST_EXACT_WORD = 10
"""Up to this k all errors are followed; above it, one a word."""


def misread(amounts: Floats, k: int, error_rate: float) -> Floats:
    """Expected amounts of all 4**k stranded words after errors, from those before."""
    wrong = error_rate / 3
    for axis in range(k):
        cube = amounts.reshape(4**axis, 4, -1)
        amounts = (1 - 4 * wrong) * cube + wrong * cube.sum(axis=1, keepdims=True)
    return amounts.ravel()


def misread_words(
    windows: Codes, weights: Floats, codes: Codes, k: int, error_rate: float, canonical: bool
) -> Floats:
    """The expected amounts of `codes`, from weighted stranded windows and any number of errors."""
    sound = windows != NO_WORD
    before = np.bincount(windows[sound].astype(int), weights[sound], 4**k)
    amounts = misread(np.asarray(before, float), k, error_rate)
    other = reverse_complement(codes, k)
    return amounts[codes] + amounts[other] * (canonical & (other != codes))


@dataclass(frozen=True)
class NeighbourIndex:
    """Finds labelled words at most one substitution away: they share one half or the other."""

    halves: list[tuple[int, int, Ints, Codes, Ints]]
    """For each half: its shift and mask, its buckets' bounds, and the words and labels in them."""
    n_labels: int

    @classmethod
    def of(cls, codes: Codes, labels: Ints, n_labels: int, k: int, canonical: bool) -> Self:
        """Canonical words are entered as either strand reads them."""
        if canonical:
            other = reverse_complement(codes, k)
            labels = np.append(labels, labels[other != codes])
            codes = np.append(codes, other[other != codes])
        halves = []
        for shift, bases in ((0, k // 2), (k // 2 * 2, k - k // 2)):
            mask = 4 ** min(bases, 11) - 1
            buckets = (codes >> shift & mask).astype(int)
            order = np.argsort(buckets)
            bounds = np.append(0, np.cumsum(np.bincount(buckets, minlength=mask + 1)))
            halves.append((shift, mask, bounds, codes[order], labels[order]))
        return cls(halves, n_labels)

    def totals(self, windows: Codes, weights: Floats) -> Floats:
        """By label, the weight of stranded windows that equal a word, and that differ by a base."""
        totals = np.zeros((2, self.n_labels))
        for first, half in zip((True, False), self.halves, strict=True):
            # The second half reports only what the first could not see.
            _add_matches(windows, weights, *half, -1 if first else self.halves[0][1], totals)
        return totals


@kernel
def _add_matches(
    windows: Codes,
    weights: Floats,
    shift: int,
    mask: int,
    bounds: Ints,
    codes: Codes,
    labels: Ints,
    must_differ: int,
    totals: Floats,
) -> None:
    for i in range(len(windows)):
        if windows[i] == NO_WORD:
            continue
        window = np.int64(windows[i])
        bucket = window >> shift & mask
        for j in range(bounds[bucket], bounds[bucket + 1]):
            bits = window ^ np.int64(codes[j])
            bases = (bits | bits >> 1) & 0x5555555555555555
            if bases & (bases - 1) == 0 and (must_differ < 0 or bits & must_differ):
                totals[int(bases != 0), labels[j]] += weights[i]
