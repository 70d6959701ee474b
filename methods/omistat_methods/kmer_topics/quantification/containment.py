"""Containment: the fraction of a reference's words that the strain in a sample has.

A word goes unseen because the strain lacks it or because no read covered it. The counts of the
words that were seen give the depth, and so separate the two. In shallow samples, where nearly all
counts are 1, the other words of the matching fragments still tell how close the strain is.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.kmer_topics.quantification.matching import MOST_DISTINCT, Matches

EXACT = 0.98
"""A containment from which a reference is taken for the strain itself."""
MISREAD_BELOW = 0.05
"""Counts under this part of the depth are errors that restore a word which the strain lacks."""

# Shapes of the negative binomial. GC bias and replication usually vary depth by about a third.
_SHAPES, _USUAL_SHAPE, _USUAL_SHAPE_LEAD = (3, 5, 10, 20, 50), 10, 2
_STEP = 0.01
_DEPTHS = np.exp(np.arange(np.log(1e-7), np.log(200), _STEP))  # at the last, every word is seen
_OUTLIER_FACTOR, _OUTLIER_MARGIN = 4, 6  # far beyond that negative binomial, from the median
_OUTLIER_QUARTILES = 5  # or, where coverage is as uneven as a virus's, this far on the log scale
_MISREAD_MASS, _MISREAD_WORDS = 0.02, 6  # the most that errors add to a word's count and number
# Priors of the loss, -log(containment). For close strains it is 1 / (loss + offset), since most
# are very close; for distant ones it is flat over a width.
_CLOSE_OFFSET, _CLOSE_WIDTH, _DISTANT_WIDTH = 0.15, 1.5, 2.5
_PSEUDO_SPECIES = np.array([1, 1, 0.5])  # exact, close and distant
_EM_STEPS = 30
# Words near a matching word lose less: they miss absent genes, and differences cluster.
_HIDDEN_LOSS, _CLUSTERING = 0.08, 1.2
_INDEPENDENT_A_FRAGMENT = 10  # about the words of a pair of reads that do not overlap
_MOST_NEARBY = 40  # that rule is rough, so nearby words count as at most this many
_CONSERVED_ONLY = 0.05  # the chance that matches come from a few genes, which hide the distance
_NEARBY_FLOOR = 1e-4  # lets deep counts overrule reads that have more errors than was thought


@dataclass(frozen=True)
class Evidence:
    """The counts of some single-copy words, without outliers and errors."""

    histogram: Floats
    """Of distinct fragments, from 1 up, divided by the design effect."""
    seen_fraction: float
    mean_count: float
    n_fragments: float
    n_nearby: float
    nearby_fraction: float
    """Of the other words of those fragments, the part that is in some reference."""
    outlier_share: float
    reach: float = 1
    """The part of the strain's words that are in any reference, over its containment of these."""

    @classmethod
    def of(cls, matches: Matches, seen: Ints, n_words: int) -> Self | None:
        """`seen` are the places in `matches` of those of the words that have a count."""
        if not len(seen):
            return None
        counts = matches.counts[seen]
        is_outlier = _outliers(counts)
        usual = np.sort(counts[~is_outlier])
        level = usual[np.searchsorted(np.cumsum(usual), usual.sum() / 2)]
        seen = seen[~is_outlier & (counts >= MISREAD_BELOW * level)]
        n_words -= int(is_outlier.sum())
        distinct, n_others = matches.distinct[seen], matches.others[seen].sum()
        n_fragments = distinct.sum() / matches.words_a_fragment
        return cls(
            np.bincount(distinct, minlength=MOST_DISTINCT + 1)[1:] / matches.words_a_fragment,
            len(seen) / n_words,
            matches.counts[seen].sum() / n_words,
            n_fragments,
            n_fragments * min(n_others / distinct.sum(), _INDEPENDENT_A_FRAGMENT),
            matches.others_matched[seen].sum() / max(1, n_others),
            counts[is_outlier].sum() / counts.sum(),
        )

    @property
    def depth(self) -> float:
        """The mean count of the words that were seen."""
        return self.mean_count / self.seen_fraction

    def grid(self, shape: int) -> tuple[Floats, Floats]:
        """The containments that can be, from 1 downwards, and the counts' log likelihood."""
        fractions, log_chances = _tables(shape)
        first = min(int(np.searchsorted(fractions, self.seen_fraction)), len(fractions) - 1)
        containments = np.append(1, self.seen_fraction / fractions[first + 1 :])
        return containments, log_chances[first:] @ self.histogram


@dataclass(frozen=True)
class Containment:
    """A posterior median with 95% limits, and the chances of an exact or at least close strain."""

    median: float
    low: float
    high: float
    exact: float
    present: float


@dataclass(frozen=True)
class StrainPrior:
    """What the species of one sample have in common."""

    least: float
    """The containment that divides close strains from distant relatives."""
    survivals: Floats
    """Equally likely chances that a word is read without an error."""
    shape: int
    weights: Floats
    """Of exact, close and distant strains."""

    @classmethod
    def of(cls, species: Sequence[Evidence], least: float, survivals: Floats) -> Self:
        """The shape by maximum likelihood, and the weights by EM."""

        def support(shape: int) -> float:
            lead = _USUAL_SHAPE_LEAD * (shape == _USUAL_SHAPE)
            return lead + sum(evidence.grid(shape)[1].max() for evidence in species)

        prior = cls(least, survivals, max(_SHAPES, key=support), np.ones(3))
        masses = np.array([prior._joint(one)[1].sum(axis=1) for one in species]).reshape(-1, 3)
        weights = _PSEUDO_SPECIES
        for _ in range(_EM_STEPS):
            joint = masses * weights
            weights = (joint / joint.sum(axis=1, keepdims=True)).sum(axis=0) + _PSEUDO_SPECIES
        return replace(prior, weights=weights / weights.sum())

    def seen_fraction(self, depths: Floats) -> Floats:
        """The chance that a word of the strain is in some read."""
        return _seen_fraction(depths, self.shape)

    def containment(self, evidence: Evidence) -> Containment:
        """For a species that is probably present, the posterior is that given its presence."""
        containments, joint = self._joint(evidence)
        exact, close, _ = joint.sum(axis=1) / joint.sum()
        cumulative = np.cumsum(joint[: 2 if exact + close > 0.5 else 3].sum(axis=0))
        steps = np.searchsorted(cumulative / cumulative[-1], [0.5, 0.975, 0.025])
        median, low, high = containments[steps]
        return Containment(median, low, high, exact, exact + close)

    def _joint(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """The grid, and likelihood times prior for each kind of strain on it."""
        c, log_likelihood = evidence.grid(self.shape)
        loss = -np.log(c)
        likelihood = np.exp(log_likelihood - log_likelihood.max())
        likelihood *= _nearby_likelihood(loss, evidence, self.survivals)
        density = 1 / (loss + _CLOSE_OFFSET) / np.log1p(_CLOSE_WIDTH / _CLOSE_OFFSET)
        is_exact, is_close = c >= max(EXACT, self.least), c >= self.least
        kinds = [is_exact * density, (is_close & ~is_exact) * density, ~is_close / _DISTANT_WIDTH]
        prior = np.array(kinds) * _STEP
        prior[0, 0] = 1
        return c, self.weights[:, None] * prior * likelihood


def _outliers(counts: Ints) -> Bools:
    """Words that a deeper organism has too, unless the other counts are just its errors."""
    quartile, median = np.percentile(counts, [25, 50])
    factor = max(_OUTLIER_FACTOR, ((median + 1) / (quartile + 1)) ** _OUTLIER_QUARTILES)
    high = counts > factor * median + _OUTLIER_MARGIN
    is_faint = counts[~high].sum() < _MISREAD_MASS * counts[high].sum()
    return high & (not (is_faint and (~high).sum() < _MISREAD_WORDS * high.sum()))


def _nearby_likelihood(loss: Floats, evidence: Evidence, survivals: Floats) -> Floats:
    """Binomial, for the fraction of the matching fragments' other words that match."""
    n, matched = evidence.n_nearby, evidence.nearby_fraction
    n = n * _MOST_NEARBY / (n + _MOST_NEARBY)
    held = np.exp(-np.maximum(loss - np.log(evidence.reach) - _HIDDEN_LOSS, 0) / _CLUSTERING)
    chances = np.minimum(survivals, 0.99)[:, None] * held
    log_likelihood = n * (matched * np.log(chances) + (1 - matched) * np.log1p(-chances))
    likelihood = np.exp(log_likelihood - log_likelihood.max()).mean(axis=0)
    floor = np.where(chances.mean(axis=0) < matched, _CONSERVED_ONLY, _NEARBY_FLOOR)
    return np.maximum(likelihood / likelihood.max(), floor)


def _seen_fraction(depths: Floats, shape: int) -> Floats:
    return -np.expm1(-shape * np.log1p(depths / shape))


@functools.cache
def _tables(shape: int) -> tuple[Floats, Floats]:
    """By depth: the chance of being seen, and given that, the log chances of distinct counts."""
    counts, odds = np.arange(1, MOST_DISTINCT), (_DEPTHS / (_DEPTHS + shape))[:, None]
    ways = scipy.special.comb(counts + shape - 1, counts)
    tail = scipy.special.betainc(MOST_DISTINCT, shape, odds)
    chances = np.hstack([ways * odds**counts * (1 - odds) ** shape, tail])
    fractions = _seen_fraction(_DEPTHS, shape)
    return fractions, np.log(chances / fractions[:, None])
