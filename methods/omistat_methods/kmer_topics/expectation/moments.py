"""The mean and variance of word frequencies in reads, from the moments of one read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.kmer_topics.counting.words import (
    NO_WORD,
    Codes,
    Letters,
    distinct_words,
    kept_by_hash,
    reverse_complement,
    window_words,
)
from omistat_methods.kmer_topics.expectation.misreading import (
    LONGEST_EXACT_WORD,
    NeighbourIndex,
    misread_words,
)


@dataclass(frozen=True)
class ReadMoments:
    """Of each word's frequency in one read: its count over the read's number of words."""

    codes: Codes
    mean: Floats
    variance: Floats
    covariance: Floats | None


def covering_reads(n_positions: int, per_read: int) -> Floats:
    """How many starts give a read that holds each word position of a line."""
    place = np.arange(1.0, n_positions + 1)
    return np.minimum(np.minimum(place, place[::-1]), min(per_read, n_positions - per_read + 1))


def read_moments(
    lines: Sequence[tuple[Letters, float]],
    read_length: int,
    k: int,
    canonical: bool,
    scaled: int,
    error_rate: float,
    partner: np.uint64 | None,
) -> ReadMoments:
    """`lines` are sequences, each with the probability of every one of its starts.

    With errors, the variance follows only those repeats within a read that both copies survive.
    """
    m = read_length - k + 1
    windows = [window_words(letters, k, canonical) for letters, _ in lines]
    codes = np.concatenate(windows)
    if error_rate and k <= LONGEST_EXACT_WORD:
        codes = np.arange(4**k, dtype=np.uint64)
        codes = codes[codes <= reverse_complement(codes, k)] if canonical else codes
    codes = distinct_words(codes[(codes != NO_WORD) & kept_by_hash(codes, scaled)])
    slots = np.append(codes, NO_WORD)
    mean, pairs, joint = np.zeros((3, len(slots)))
    survival = (1 - error_rate) ** (k + np.minimum(np.arange(m), k))
    for words, (_, chance) in zip(windows, lines, strict=True):
        order = np.flatnonzero((words != NO_WORD) & kept_by_hash(words, scaled))
        order = order[np.argsort(words[order], kind="stable")]
        slot = np.searchsorted(slots, words[order])
        np.add.at(mean, slot, chance * covering_reads(len(words), m)[order])
        _add_pairs(order, slot, len(words) - m + 1, chance * survival, pairs)
        if partner is not None:
            by_start = _moving_sum(words == partner, m)
            np.add.at(joint, slot, chance * _moving_sum(np.pad(by_start, m - 1), m)[order])
    mean, pairs, joint = mean[:-1], pairs[:-1], joint[:-1]
    if error_rate:
        mean = _mean_with_errors(lines, codes, m, k, canonical, error_rate)
    covariance = None if partner is None else (joint - mean * mean[codes == partner].sum()) / m**2
    return ReadMoments(codes, mean / m, np.maximum(0, mean + pairs - mean**2) / m**2, covariance)


def _moving_sum(values: Ints, width: int) -> Ints:
    sums = np.append(0, np.cumsum(values))
    return sums[width:] - sums[:-width]


def _mean_with_errors(
    lines: Sequence[tuple[Letters, float]],
    codes: Codes,
    m: int,
    k: int,
    canonical: bool,
    error_rate: float,
) -> Floats:
    windows = np.concatenate([window_words(letters, k, False) for letters, _ in lines])
    weights = np.concatenate([p * covering_reads(len(line) - k + 1, m) for line, p in lines])
    if k <= LONGEST_EXACT_WORD:
        return misread_words(windows, weights, codes, k, error_rate, canonical)
    index = NeighbourIndex.of(codes, np.arange(len(codes)), len(codes), k, canonical)
    same, near = index.totals(windows, weights)
    return (1 - error_rate) ** (k - 1) * ((1 - error_rate) * same + error_rate / 3 * near)


@kernel
def _add_pairs(places: Ints, slots: Ints, n_starts: int, by_gap: Floats, pairs: Floats) -> None:
    """For each two places of one word, the reads that hold both. Sorted by word, then place."""
    m = len(by_gap)
    for a in range(len(places)):
        for b in range(a + 1, len(places)):
            i, j = places[a], places[b]
            if slots[b] != slots[a] or j - i >= m:
                break
            pairs[slots[a]] += 2 * by_gap[j - i] * (min(i, n_starts - 1) - max(0, j - m + 1) + 1)
