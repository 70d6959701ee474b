"""Topics that are genomes: each holds a word a whole number of times."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.common.progress import Progress
from omistat_methods.common.tasks import spans
from omistat_methods.kmer_topics.anchors import anchor_start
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


def fit_genomes(table: WordTable, vectors: Floats) -> GenomeFit:
    """Anchors, variational LDA, then rounding. Maximum likelihood alone drifts from the truth."""
    with Progress("Fitting genomes", 1 + _VARIATIONAL_STEPS + _ROUNDINGS + _REGROUPINGS) as steps:
        fit = anchor_start(table, vectors)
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
            copies = _regrouped(table, _shares(table, copies), copies)
            steps.advance()
    return GenomeFit(fit_shares(table.counts, frequencies(copies)), copies, fit.trace, stages)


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


def _regrouped(table: WordTable, shares: Floats, copies: Floats) -> Floats:
    """Give each word its most probable pattern of copy numbers across the genomes.

    Descent makes a few patterns common, so a pattern's prior is the number of other words that
    have it. Rounding each genome alone cannot use that, and confuses close relatives.
    """
    first, pattern, size = equal_rows(copies)
    in_a_genome = copies.sum(axis=1) > 0
    depths = shares * (in_a_genome @ table.counts)[:, None] / np.maximum(copies.sum(axis=0), 1)
    size = size * in_a_genome[first]
    n_common = min(_PATTERNS_A_GENOME * copies.shape[1], np.count_nonzero(size))
    common = np.argsort(-size, kind="stable")[:n_common]
    means = copies[first] @ depths.T + 1e-3 * depths.mean(axis=1) + 1e-12  # with stray counts
    logs = np.log(means)
    offsets = np.log(np.maximum(size - 1, 0.1)) - means.sum(axis=1)
    common_logs = np.ascontiguousarray(logs[common].T)
    for words, piece in table.pieces:
        for rows in spans(piece.shape[0], 512):
            counts, own = piece[rows], pattern[words][rows]
            scores = counts @ common_logs + offsets[common]
            best = scores.argmax(axis=1)
            own_scores = (counts * logs[own]).sum(axis=1) + offsets[own]
            moves = scores[np.arange(len(best)), best] > own_scores
            own[moves] = common[best[moves]]  # a view of `pattern`
    return copies[first[pattern]]
