"""Topics that are genomes: each holds a word a whole number of times."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.progress import Progress
from omistat_methods.common.tasks import spans
from omistat_methods.kmer_topics.anchors import Spectrum, anchor_start, spectrum
from omistat_methods.kmer_topics.error_words import ErrorWords, error_words
from omistat_methods.kmer_topics.topic_updates import (
    Mixture,
    equal_rows,
    fit_shares,
    maximise,
    unit_columns,
    variational,
)
from omistat_methods.kmer_topics.word_table import WordTable

_VARIATIONAL_STEPS, _PASSES_A_STEP, _ROUNDINGS, _REGROUPINGS = 4, 5, 3, 4
_PATTERNS_A_GENOME = 16


@dataclass(frozen=True)
class GenomeFit:
    """Read shares, words × genomes copy numbers, and the log-likelihood after each step."""

    shares: Floats
    copies: Floats
    trace: tuple[float, ...]
    stages: list[str]


@dataclass(frozen=True)
class Survey:
    """A table, the same without its error words, and the spectrum of that."""

    table: WordTable
    errors: ErrorWords
    clean: WordTable
    spectrum: Spectrum

    @classmethod
    def of(cls, table: WordTable) -> Self:
        """All that can be known before the number of genomes is."""
        errors = error_words(table.counts)
        clean = WordTable.of(table.counts[~errors.found], table.n_jobs)
        return cls(table, errors, clean, spectrum(clean))


def fit_genomes(survey: Survey, n_genomes: int) -> GenomeFit:
    """Anchors, variational LDA, then rounding. Maximum likelihood alone drifts from the truth."""
    table = survey.clean
    with Progress("Fitting genomes", 1 + _VARIATIONAL_STEPS + _ROUNDINGS + _REGROUPINGS) as steps:
        fit = anchor_start(table, survey.spectrum.vectors[:, :n_genomes])
        stages = ["anchors"] * len(fit.trace)
        steps.advance()
        for fit in variational(table, fit, _VARIATIONAL_STEPS, _PASSES_A_STEP):  # noqa: B007, B020
            stages.append("variational")
            steps.advance()
        for _ in range(_ROUNDINGS):
            shares = _shares(table, copy_numbers(fit.topics))
            topics = unit_columns(fit.topics + 1e-3 * fit.topics.mean(axis=1, keepdims=True))
            refit = maximise(table, Mixture(shares, topics), 3, free="topics")
            fit = Mixture(shares, refit.topics, (*fit.trace, refit.trace[-1]))
            stages.append("copy numbers")
            steps.advance()
        copies = copy_numbers(fit.topics)
        for _ in range(_REGROUPINGS):
            copies = _regrouped(table, copies)
            steps.advance()
    copies = _with_errors(survey, copies)
    shares = fit_shares(survey.table.counts, frequencies(copies))
    return GenomeFit(shares, copies, fit.trace, stages)


def copy_numbers(topics: Floats) -> Floats:
    """Probabilities in units of a single copy: the level that half a topic's mass lies below."""
    ascending = np.sort(topics.T, axis=1)
    middle = np.argmax(np.cumsum(ascending, axis=1) >= 0.5, axis=1)
    return np.rint(topics / ascending[np.arange(len(middle)), middle])


def frequencies(copies: Floats) -> Floats:
    """The word probabilities of genomes with these copy numbers."""
    return copies / np.maximum(copies.sum(axis=0), 1)


def _shares(table: WordTable, copies: Floats) -> Floats:
    return fit_shares(table.counts, frequencies(copies), tolerance=1e-8)


@dataclass(frozen=True)
class _Patterns:
    """The distinct patterns of copy numbers across the genomes, as Poisson models for a word.

    Descent makes a few patterns common, so a pattern's prior is the number of other words that
    have it. Rounding each genome alone cannot use that, and confuses close relatives.
    """

    copies: Floats
    of_word: Ints
    common: Ints
    log_means: Floats
    offsets: Floats

    @classmethod
    def of(cls, table: WordTable, copies: Floats) -> Self:
        first, of_word, size = equal_rows(copies)
        in_a_genome = copies.sum(axis=1) > 0
        counts = _shares(table, copies) * (in_a_genome @ table.counts)[:, None]
        depths = counts / np.maximum(copies.sum(axis=0), 1)
        size = size * in_a_genome[first]
        n_common = min(_PATTERNS_A_GENOME * copies.shape[1], np.count_nonzero(size))
        means = copies[first] @ depths.T + 1e-3 * depths.mean(axis=1) + 1e-12  # with stray counts
        offsets = np.log(np.maximum(size - 1, 0.1)) - means.sum(axis=1)
        common = np.argsort(-size, kind="stable")[:n_common]
        return cls(copies[first], of_word, common, np.log(means), offsets)

    def best(self, counts: Any) -> tuple[Ints, Floats]:
        """Each word's most probable common pattern, and its log-probability up to a constant."""
        logs = np.ascontiguousarray(self.log_means[self.common].T)
        choices, scores = np.empty(counts.shape[0], np.int64), np.empty(counts.shape[0])
        for rows in spans(counts.shape[0], 512):
            options = counts[rows] @ logs + self.offsets[self.common]
            choices[rows], scores[rows] = options.argmax(axis=1), options.max(axis=1)
        return self.common[choices], scores


def _regrouped(table: WordTable, copies: Floats) -> Floats:
    """Move each word to a common pattern, if that is more probable than its own."""
    patterns = _Patterns.of(table, copies)
    chosen = []
    for words, counts in table.pieces:
        own = patterns.of_word[words]
        own_scores = (counts * patterns.log_means[own]).sum(axis=1) + patterns.offsets[own]
        best, scores = patterns.best(counts)
        chosen.append(np.where(scores > own_scores, best, own))
    return patterns.copies[np.concatenate(chosen)]


def _with_errors(survey: Survey, copies: Floats) -> Floats:
    """Copy numbers of all words: genomes take back supposed errors that they explain better."""
    table, errors, patterns = survey.table, survey.errors, _Patterns.of(survey.clean, copies)
    best, scores = patterns.best(table.counts[errors.found])
    taken = scores > errors.log_likelihoods + np.log(1 + len(best))
    whole = np.zeros((table.n_words, copies.shape[1]))
    whole[~errors.found] = copies
    whole[np.flatnonzero(errors.found)[taken]] = patterns.copies[best[taken]]
    return whole
