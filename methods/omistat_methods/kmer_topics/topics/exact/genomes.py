"""Topics that are genomes: each holds a word a whole number of times."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.progress import Progress
from omistat_methods.common.tasks import spans
from omistat_methods.kmer_topics.topics.anchors import Spectrum, anchor_start, fit_words, spectrum
from omistat_methods.kmer_topics.topics.exact.error_words import ErrorWords, error_words
from omistat_methods.kmer_topics.topics.profiles import leaders, part_limit
from omistat_methods.kmer_topics.topics.topic_updates import (
    Mixture,
    equal_rows,
    fit_shares,
    maximise,
    unit_columns,
    variational,
)
from omistat_methods.kmer_topics.topics.word_table import WordTable

_VARIATIONAL_STEPS, _PASSES_A_STEP, _ROUNDINGS, _REGROUPINGS = 4, 5, 3, 2
_PATTERNS_A_GENOME, _WORDS_A_GENOME = 16, 1000
_LEAST_PRIVATE = 0.01  # strains 99.95% alike differ in this share of their 21-mers
_COMPARED_DEPTH = 5.0  # shallow genomes would all look alike at their own depths


@dataclass(frozen=True)
class WordSurvey:
    """A table, the same without its error words, and the spectrum of that."""

    counts: sparse.csr_array
    errors: ErrorWords
    clean: WordTable
    spectrum: Spectrum

    @classmethod
    def of(cls, counts: sparse.csr_array, n_jobs: int | None) -> Self:
        """All that can be known before the number of genomes is."""
        errors = error_words(counts)
        clean = WordTable.of(counts[~errors.found], n_jobs)
        return cls(counts, errors, clean, spectrum(clean))


@dataclass(frozen=True)
class _CopyFit:
    """Copy numbers, rough shares, and the log-probability of the counts and the patterns."""

    copies: Floats
    shares: Floats
    score: float = -np.inf


@dataclass(frozen=True)
class ExactSearch:
    """Genomes found in some of a survey's clean words, and the log-likelihood after each step."""

    words: Ints
    genomes: _CopyFit
    patterns: "_Patterns"
    trace: tuple[float, ...]
    stages: list[str]

    def predict(self, counts: sparse.csr_array) -> tuple[Ints, Floats]:
        """For other words: their most probable patterns, and words × samples expected counts."""
        best, _ = replace(
            self.patterns, common=np.flatnonzero(self.patterns.copies.any(axis=1))
        ).best(counts)
        return best, np.exp(self.patterns.log_means[best])


def search_genomes(survey: WordSurvey, n_topics: int | None, words: Ints) -> ExactSearch:
    """Anchors, variational LDA, then rounding. Maximum likelihood alone drifts from the truth.

    The later stages mend a poor start, but can pull close strains apart into a core and a
    remainder. So each stage is rounded to genomes, and the most probable of these are kept.
    """
    words, table, vectors = _enough_words(survey, n_topics or survey.spectrum.n_signals, words)
    latest: dict[str, Mixture] = {}
    stages: list[str] = []
    with Progress("Fitting genomes", 1 + _VARIATIONAL_STEPS + _ROUNDINGS + 3) as progress:
        for stage, fit in _stages(table, vectors):
            stages += [stage] * (len(fit.trace) - len(stages))
            latest[stage] = fit
            progress.advance()
        candidates = []
        for fit in latest.values():
            candidates.append(_regrouped(table, _CopyFit(copy_numbers(fit.topics), fit.shares)))
            progress.advance()
    best = max(candidates, key=lambda genomes: genomes.score)
    if n_topics is None:
        best = _parts_joined(table, _without_hollow(table, best))
    return ExactSearch(words, best, _Patterns.of(table, best), fit.trace, stages)


def _without_hollow(table: WordTable, genomes: _CopyFit) -> _CopyFit:
    """Coverage bias lifts eigenvalues too. Some topics that it adds have no words of their own."""
    while True:
        held = genomes.copies > 0
        private = held[held.sum(axis=1) == 1].sum(axis=0) / np.maximum(held.sum(axis=0), 1)
        if private.min() >= _LEAST_PRIVATE or len(private) == 1:
            return genomes
        kept = np.arange(len(private)) != private.argmin()
        genomes = _regrouped(table, _CopyFit(genomes.copies[:, kept], genomes.shares[:, kept]))


def _parts_joined(table: WordTable, genomes: _CopyFit) -> _CopyFit:
    """Other topics that coverage bias adds are parts of one genome, and rise and fall together."""
    reads, sizes = genomes.shares.T * table.sample_totals, genomes.copies.sum(axis=0)
    profiles = _COMPARED_DEPTH * reads / reads.mean(axis=1, keepdims=True)
    leader = leaders(profiles, sizes, part_limit(profiles, sizes))
    parts = leader == np.unique(leader)[:, None]
    if len(parts) == len(leader):
        return genomes
    copies = np.column_stack([genomes.copies[:, part].max(axis=1) for part in parts])
    return _regrouped(table, _CopyFit(copies, genomes.shares @ parts.T))


def exact_genomes(survey: WordSurvey, search: ExactSearch) -> tuple[Floats, Floats]:
    """Read shares and words × genomes copy numbers, with the search extended to all words."""
    copies = copy_numbers(fit_words(survey.clean, search.genomes.shares).topics)
    copies[search.words] = search.genomes.copies
    best = _regrouped(survey.clean, _CopyFit(copies, search.genomes.shares))
    copies = _with_errors(survey, best)
    return fit_shares(survey.counts, frequencies(copies), start=best.shares), copies


def _enough_words(
    survey: WordSurvey, n_genomes: int, words: Ints
) -> tuple[Ints, WordTable, Floats]:
    """A part of many words in which every genome still shows clearly, its table and vectors."""
    table = survey.clean
    stride = len(words) // (_WORDS_A_GENOME * n_genomes)
    order = np.argsort((table.counts @ np.sqrt(table.sample_totals + np.pi))[words])
    while stride >= 3:
        part = WordTable.of(table.counts[words[order[::stride]]], table.n_jobs)
        found = spectrum(part)
        if found.values[n_genomes - 1] > 1.3 * found.threshold:
            return words[order[::stride]], part, found.vectors[:, :n_genomes]
        stride //= 2
    part = WordTable.of(table.counts[words], table.n_jobs)
    return words, part, survey.spectrum.vectors[:, :n_genomes]


def _stages(table: WordTable, vectors: Floats) -> Iterator[tuple[str, Mixture]]:
    start = anchor_start(table, vectors)
    yield "anchors", start
    for fit in variational(table, start, _VARIATIONAL_STEPS, _PASSES_A_STEP):
        yield "variational", fit
    for _ in range(_ROUNDINGS):
        shares = _rough_shares(table, _CopyFit(copy_numbers(fit.topics), fit.shares))
        topics = unit_columns(fit.topics + 1e-3 * fit.topics.mean(axis=1, keepdims=True))
        refit = maximise(table, Mixture(shares, topics), 3, free="topics")
        fit = Mixture(shares, refit.topics, (*fit.trace, refit.trace[-1]))
        yield "copy numbers", fit


def copy_numbers(topics: Floats) -> Floats:
    """Probabilities in units of a single copy: the level that half a topic's mass lies below."""
    ascending = np.sort(topics.T, axis=1)
    middle = np.argmax(np.cumsum(ascending, axis=1) >= 0.5, axis=1)
    return np.rint(topics / ascending[np.arange(len(middle)), middle])


def frequencies(copies: Floats) -> Floats:
    """The word probabilities of genomes with these copy numbers."""
    return copies / np.maximum(copies.sum(axis=0), 1)


def _rough_shares(table: WordTable, genomes: _CopyFit) -> Floats:
    topics = frequencies(genomes.copies)
    return fit_shares(table.counts, topics, start=genomes.shares, tolerance=1e-6)


@dataclass(frozen=True)
class _Patterns:
    """The distinct patterns of copy numbers across the genomes, as Poisson models for a word.

    Descent makes a few patterns common, so a pattern's prior is the number of other words that
    have it. Rounding each genome alone cannot use that, and confuses close relatives.
    """

    copies: Floats
    shares: Floats
    of_word: Ints
    common: Ints
    log_means: Floats
    offsets: Floats

    @classmethod
    def of(cls, table: WordTable, genomes: _CopyFit) -> Self:
        copies, shares = genomes.copies, _rough_shares(table, genomes)
        first, of_word, size = equal_rows(copies)
        in_a_genome = copies.sum(axis=1) > 0
        counts = shares * (in_a_genome @ table.counts)[:, None]
        depths = counts / np.maximum(copies.sum(axis=0), 1)
        size = size * in_a_genome[first]
        n_common = min(_PATTERNS_A_GENOME * copies.shape[1], np.count_nonzero(size))
        means = copies[first] @ depths.T + 1e-3 * depths.mean(axis=1) + 1e-12  # with stray counts
        offsets = np.log(np.maximum(size - 1, 0.1)) - means.sum(axis=1)
        common = np.argsort(-size, kind="stable")[:n_common]
        return cls(copies[first], shares, of_word, common, np.log(means), offsets)

    def best(self, counts: Any) -> tuple[Ints, Floats]:
        """Each word's most probable common pattern, and its log-probability up to a constant."""
        logs = np.ascontiguousarray(self.log_means[self.common].T)
        choices, scores = np.empty(counts.shape[0], np.int64), np.empty(counts.shape[0])
        for rows in spans(counts.shape[0], 512):
            options = counts[rows] @ logs + self.offsets[self.common]
            choices[rows] = options.argmax(axis=1)
            scores[rows] = options[np.arange(len(options)), choices[rows]]
        return self.common[choices], scores


def _regrouped(table: WordTable, genomes: _CopyFit) -> _CopyFit:
    """Move each word to a common pattern, if that is more probable than its own, and repeat."""
    for _ in range(_REGROUPINGS):
        patterns = _Patterns.of(table, genomes)
        chosen, total = [], 0.0
        for words, counts in table.pieces:
            own = patterns.of_word[words]
            own_scores = (counts * patterns.log_means[own]).sum(axis=1) + patterns.offsets[own]
            best, scores = patterns.best(counts)
            chosen.append(np.where(scores > own_scores, best, own))
            total += np.maximum(scores, own_scores).sum()
        genomes = _CopyFit(patterns.copies[np.concatenate(chosen)], patterns.shares, total)
    return genomes


def _with_errors(survey: WordSurvey, genomes: _CopyFit) -> Floats:
    """Copy numbers of all words: genomes take back supposed errors that they explain better."""
    errors, patterns = survey.errors, _Patterns.of(survey.clean, genomes)
    best, scores = patterns.best(survey.counts[errors.found])
    taken = scores > errors.log_likelihoods + np.log(1 + len(best))
    whole = np.zeros((len(errors.found), genomes.copies.shape[1]))
    whole[~errors.found] = genomes.copies
    whole[np.flatnonzero(errors.found)[taken]] = patterns.copies[best[taken]]
    return whole
