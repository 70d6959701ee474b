"""A word's count is negative binomial about its cluster's depth, unless the strain lacks it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy
from scipy import sparse

from omistat_containers.arrays import Array, Floats, Ints
from omistat_methods.common.tasks import spans

SHAPE = 10.0  # coverage varies by a third along a genome
USUAL_PRESENCE = 0.9  # the share of a genome's words that a strain 99.5% like it has
ACCESSORY_PRESENCE = 0.25
_MOST_PRESENCE = 0.995
_LEAST_CORE_PRESENCE = 0.4
_STRAY_RATE = 0.003  # sequencing errors make a word that the strain lacks, at this rate by depth
_LEAST_DEPTH, _LEAST_STRAYS = 2e-3, 1e-3
_ABSENT_OUTLIERS, _OUTLIERS = 1e-4, 1e-5  # heavy tails, so that no one count decides
_DEEP = 3.0  # from this depth on, a zero means absence
_FOREIGN = 10  # times the mean count plus one: further than coverage varies
_EXACT_LEVELS, _LEVEL_RATIO = 8, 1.15  # steps well within the spread of counts
_SCORES_AT_ONCE = 2**19


@dataclass(frozen=True)
class BinnedCounts:
    """Words × samples counts rounded to a few levels, so that probabilities can be tabulated."""

    counts: sparse.csr_array
    levels: Floats
    cells: sparse.csr_array
    """Words × (sample, level): 1 for each count above zero."""

    @classmethod
    def of(cls, counts: sparse.csr_array) -> Self:
        """With as many levels as the largest count needs."""
        n_steps = np.log(counts.data.max(initial=_EXACT_LEVELS) / _EXACT_LEVELS) / np.log(
            _LEVEL_RATIO
        )
        steps = np.rint(_EXACT_LEVELS * _LEVEL_RATIO ** np.arange(n_steps + 2))
        levels = np.append(np.arange(_EXACT_LEVELS, dtype=float), steps)
        level = np.searchsorted((levels[1:] + levels[:-1]) / 2, counts.data)
        columns = (counts.indices * len(levels) + level).astype(counts.indptr.dtype)
        shape = counts.shape[0], counts.shape[1] * len(levels)
        cells = sparse.csr_array((np.ones(counts.nnz, np.float32), columns, counts.indptr), shape)
        return cls(counts, levels, cells)

    def scores(self, log_chances: Floats, offsets: Floats) -> Iterator[tuple[slice, Array]]:
        """For runs of words, words × classes log-probabilities, from classes × samples × levels."""
        if_all_zero = (log_chances[:, :, 0].sum(axis=1) + offsets).astype(np.float32)
        gains = (log_chances - log_chances[:, :, :1]).reshape(len(offsets), -1)
        gains = np.ascontiguousarray(gains.T, np.float32)
        for words in spans(self.cells.shape[0], _SCORES_AT_ONCE // len(offsets)):
            scores = self.cells[words] @ gains
            scores += if_all_zero
            yield words, scores

    def histograms(self, labels: Ints, n_labels: int) -> Floats:
        """Labels × samples × levels numbers of words. Words labelled -1 are left out."""
        n_columns = self.cells.shape[1]
        places = (
            np.repeat((labels + 1) * n_columns, np.diff(self.cells.indptr)) + self.cells.indices
        )
        found = np.bincount(places, minlength=(n_labels + 1) * n_columns)[n_columns:]
        table = found.reshape(n_labels, -1, len(self.levels)).astype(float)
        table[:, :, 0] = np.bincount(labels + 1, minlength=n_labels + 1)[1:, None] - table.sum(
            axis=2
        )
        return table


def log_negative_binomial(counts: Floats, means: Floats, shape: Any = SHAPE) -> Floats:
    """The log-probability of counts with variance mean + mean² / shape."""
    log_gamma = scipy.special.gammaln
    ways = log_gamma(counts + shape) - log_gamma(shape) - log_gamma(counts + 1)
    return ways + counts * np.log(means / (means + shape)) - shape * np.log1p(means / shape)


def log_chances(counts: Floats, depths: Floats, presence: Any, shape: Any = SHAPE) -> Array:
    """The log-probability of counts of a word that this share of strains has. All broadcast."""
    held, lacking = _chances(counts, depths, shape)
    chances = lacking + _OUTLIERS / (1 + counts) ** 2 + presence * (held - lacking)
    return np.log(chances, dtype=np.float32)


def _chances(counts: Floats, depths: Floats, shape: Any = SHAPE) -> tuple[Floats, Floats]:
    """Of counts, if the strain holds the word and if it lacks it."""
    means = depths + _LEAST_DEPTH
    strays = np.exp(log_negative_binomial(counts, _STRAY_RATE * means + _LEAST_STRAYS, 1.0))
    held = np.exp(log_negative_binomial(counts, means, shape))
    return held, strays + _ABSENT_OUTLIERS / (1 + counts) ** 2


def without_foreign_counts(histograms: Floats, levels: Floats) -> Floats:
    """A few words, as of rRNA, are also in another genome, and swamp a shallow sample's mean."""
    means = histograms @ levels / np.maximum(histograms.sum(axis=2), 1)
    return histograms * (levels <= _FOREIGN * (means[..., None] + 1))


def improved_depths(
    histograms: Floats, levels: Floats, depths: Floats, presence: Floats
) -> tuple[Floats, Floats]:
    """An EM step for clusters × samples depths, and the clusters' presence in their deep samples.

    A deep sample shows which words its strain has. In a shallow one only the mean count is known.
    """
    n_words = np.maximum(histograms.sum(axis=2), 1)
    held, lacking = _chances(levels, depths[..., None])
    held *= presence[:, None, None]
    holding = histograms * held / (held + (1 - presence[:, None, None]) * lacking)
    n_held = holding.sum(axis=2)
    deep = (depths >= _DEEP) & (n_held > ACCESSORY_PRESENCE * n_words)
    from_held = holding @ levels / np.maximum(n_held, 1e-9)
    from_mean = histograms @ levels / n_words / presence[:, None]
    prior_samples = 0.25
    seen = (deep * n_held / n_words).sum(axis=1) + prior_samples * USUAL_PRESENCE
    seen /= deep.sum(axis=1) + prior_samples
    return np.where(deep, from_held, from_mean), seen.clip(_LEAST_CORE_PRESENCE, _MOST_PRESENCE)
