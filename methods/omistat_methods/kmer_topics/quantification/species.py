"""One species in one sample: the references that it needs, and the words that they all have."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.kmer_topics.quantification.containment import (
    MISREAD_BELOW,
    Evidence,
    StrainPrior,
)
from omistat_methods.kmer_topics.quantification.depths import depth_covariance, fit_depths
from omistat_methods.kmer_topics.quantification.matching import Matches
from omistat_methods.kmer_topics.quantification.references import References

_LEAST_Z = 2  # of a depth, for a reference to be told from its relatives
_MOST_MEMBERS = 100  # the dense fit takes this many references of a species, the deepest first
_CORE_TOLERANCE = 0.1  # of the species' depth, for a core word and for other species' part in it
_FEWEST_CORE_WORDS = 50
_OWN_STRAIN = 0.8  # a strain has at least this many of its private words, relative to the core
# Or at least this many, if their depth is known and clearly below the species'.
_SECOND_STRAIN, _SECOND_DEPTH, _KNOWN_DEPTH = 0.25, 0.7, 3
_ABOVE_ERRORS = 3  # the count that errors add is known only roughly
_OWN_STRAIN_LEAD = 2  # in log likelihood: where the counts cannot decide, a reference stays


@dataclass(frozen=True)
class SampleCounts:
    """A sample's matches, by class."""

    matches: Matches
    by_class: Any
    """Sparse classes × the words of `matches`: their counts."""
    design_effect: float
    words_a_base: float
    """The kept words that hold a given base, if any does."""

    @cached_property
    def totals(self) -> Floats:
        """By class."""
        return self.by_class.sum(axis=1)


@dataclass(frozen=True)
class SpeciesFit:
    """The depths of a species' references, on the classes that any of them holds."""

    sample: SampleCounts
    members: Ints
    twins: Bools
    """Members × members."""
    classes: Ints
    sizes: Ints
    copies: Floats
    foreign: Floats
    """The depth of each class's words in other species."""
    misread: Floats
    """What errors add to that."""
    depths: Floats

    @classmethod
    def of(cls, sample: SampleCounts, references: References, members: Ints, rough: Floats) -> Self:
        """Start from the rough depths of all genomes."""
        members = np.sort(members[np.argsort(-rough[members], kind="stable")[:_MOST_MEMBERS]])
        rows, labels = references.copies[members], references.twins[members]
        classes, columns = np.unique(rows.indices, return_inverse=True)
        copies = np.zeros((len(members), len(classes)))
        copies[np.repeat(np.arange(len(members)), np.diff(rows.indptr)), columns] = rows.data
        twins, sizes = labels[:, None] == labels, references.class_sizes[classes]
        nothing = np.zeros(len(classes))
        return cls(sample, members, twins, classes, sizes, copies, nothing, nothing, rough[members])

    @property
    def background(self) -> Floats:
        """The counts of each class that are not the species' own."""
        return (self.foreign + self.misread) * self.sizes

    def among(self, word_depths: Floats, misread: Floats) -> Self:
        """Refitted, given by class the depth of all genomes together and what errors add."""
        foreign = np.maximum(word_depths[self.classes] - self._word_depths(), 0)
        fit = replace(self, foreign=foreign, misread=misread[self.classes])
        return fit._with(np.ones(len(self.members), bool))

    @cached_property
    def core(self) -> Evidence | None:
        """Of the words that each strain has once, and other species hardly."""
        if (core := self._evidence(self._is_core)) is None or len(self.members) == 1:
            return core
        n_words = np.average(self.copies.sum(axis=1), weights=self.depths)
        counts = (self.sample.totals[self.classes] - self.background).sum()
        return replace(core, reach=max(counts, 1) / (core.mean_count * n_words))

    @property
    def core_depth(self) -> float:
        """The mean count that the fit gives those words."""
        return np.average(self._word_depths()[self._is_core], weights=self.sizes[self._is_core])

    def distinguished(self) -> Self:
        """Without the references that the reads cannot tell from their relatives or from errors."""
        fit, effect = self, self.sample.design_effect
        while not fit.twins[np.ix_(kept := fit.depths > 0, kept)].all():
            copies, twins = fit.copies[kept], fit.twins[np.ix_(kept, kept)].astype(float)
            covariance, _ = depth_covariance(fit.depths[kept], copies, fit.background)
            depths, variances = twins @ fit.depths[kept], ((twins @ covariance) * twins).sum(axis=1)
            # Of a fragment's words, only those that tell references apart add to the variance.
            telling = depths / copies.sum(axis=1) / variances
            variances *= np.minimum(effect, effect * telling + fit.sample.words_a_base)
            z = np.where(depths > fit.misread.max(), depths / np.sqrt(variances), 0)
            if z.min() > _LEAST_Z:
                break
            weakest = np.flatnonzero(kept)[np.lexsort([depths, z])[0]]
            fit = fit._with(kept & ~fit.twins[weakest])
        return fit

    def unmixed(self, prior: StrainPrior) -> Self:
        """Without the references that only lend words to a strain which is nearer another.

        Such a strain has a few of their private words, at its full depth. A strain of their own
        has as many of those as of the core, at its own depth.
        """
        if (core := self.core) is None:
            return self
        fit = self
        while len(minor := np.flatnonzero((fit.depths > 0) & ~fit.twins[np.argmax(fit.depths)])):
            lent = np.array([fit._lent(member, prior, core) for member in minor.tolist()])
            if lent.min() >= _OWN_STRAIN:
                break
            fit = fit._with((fit.depths > 0) & ~fit.twins[minor[np.argmin(lent)]])
        return fit

    def relative_containments(self, prior: StrainPrior) -> Floats:
        """Each member's words that were seen over those expected, relative to the core."""
        if len(self.members) == 1:
            return np.ones(1)
        own, words = self._word_depths(), self.sample.by_class[self.classes]
        depths = np.where(own > 0, own, self.depths.sum())
        classes = np.repeat(np.arange(len(own)), np.diff(words.indptr))
        seen = np.bincount(classes[words.data >= MISREAD_BELOW * depths[classes]], None, len(own))
        held = np.vstack([self.copies > 0, self._is_core]) & (
            self.foreign < _CORE_TOLERANCE * depths
        )
        expected = held @ (self.sizes * prior.seen_fraction(depths))
        ratios = held @ seen / np.where(expected > 0, expected, np.nan)
        return ratios[:-1] / ratios[-1]

    def _lent(self, member: int, prior: StrainPrior, core: Evidence) -> float:
        """How many of its private words another strain has, relative to the core; else 1."""
        part = (self.depths * self.twins[member]) @ self.copies / self.sizes
        is_private = (2 * part > self._word_depths() + self.foreign) & (
            self.copies[member] == self.sizes
        )
        if (evidence := self._evidence(is_private)) is None:
            return 1
        if evidence.outlier_share and evidence.mean_count < _ABOVE_ERRORS * self.misread.max():
            return 0  # the outliers are the words lent, and the rest are the strain's errors
        lent = evidence.seen_fraction / core.seen_fraction
        if _KNOWN_DEPTH < evidence.depth < _SECOND_DEPTH * core.depth and lent >= _SECOND_STRAIN:
            return 1
        containments, log_likelihood = evidence.grid(prior.shape)
        relative = containments / prior.containment(core).median
        if_lent, if_own = (log_likelihood[np.argmin(np.abs(relative - x))] for x in (lent, 1))
        return lent if if_lent > if_own + _OWN_STRAIN_LEAD else 1

    @cached_property
    def _is_core(self) -> Bools:
        own, total = self._word_depths(), self.depths.sum()
        is_own = (self.foreign < _CORE_TOLERANCE * own) & (self.misread < own)
        core = is_own & (np.abs(own - total) < _CORE_TOLERANCE * total)
        if self.sizes[core].sum() >= _FEWEST_CORE_WORDS:
            return core
        return is_own & (self.copies[np.argmax(self.depths)] == self.sizes)

    def _evidence(self, chosen: Bools) -> Evidence | None:
        sample, n_words = self.sample, self.sizes[chosen].sum()
        seen = sample.by_class[self.classes[chosen]].indices
        return Evidence.of(sample.matches, seen, n_words)

    def _word_depths(self) -> Floats:
        return self.depths @ self.copies / self.sizes

    def _with(self, kept: Bools) -> Self:
        depths, counts = np.zeros(len(kept)), self.sample.totals[self.classes]
        depths[kept] = fit_depths(counts, self.copies[kept], self.background)
        return replace(self, depths=depths)
