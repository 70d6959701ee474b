"""Topics of any count table: maximum likelihood from several starts, and how many to fit."""

from dataclasses import dataclass, replace

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.progress import Progress
from omistat_methods.common.tasks import Rng, Runner, generator, seeds
from omistat_methods.kmer_topics.topics.anchors import Spectrum, anchor_start, spectrum
from omistat_methods.kmer_topics.topics.topic_updates import (
    Mixture,
    fit_shares,
    maximise,
    unit_columns,
    unit_rows,
)
from omistat_methods.kmer_topics.topics.word_table import WordTable

SAMPLE_FOLDS, WORD_FOLDS = 4, 4
_MOST_ANCHOR_SAMPLES = 1000  # the spectrum is cubic in the samples
_TRIAL_CYCLES, _MOST_CYCLES, _TOLERANCE = 25, 500, 1e-7
_PATIENCE = 3
_TRIFLE = 0.0025  # of the whole gain over one topic


@dataclass(frozen=True)
class _Training:
    """A table, with the part of it in which anchors are sought."""

    table: WordTable
    anchor_table: WordTable
    spectrum: Spectrum

    @classmethod
    def of(cls, table: WordTable) -> "_Training":
        stride = -(-table.n_samples // _MOST_ANCHOR_SAMPLES)
        part = table if stride == 1 else WordTable.of(table.counts[:, ::stride])
        return cls(table, part, spectrum(part))

    def anchored(self, n_topics: int) -> Mixture:
        fit = anchor_start(self.anchor_table, self.spectrum.vectors[:, :n_topics])
        if self.anchor_table.n_samples == self.table.n_samples:
            return Mixture(fit.shares, fit.topics)
        topics = _smoothed(fit.topics, self.table.word_totals)
        return Mixture(unit_rows(np.ones((self.table.n_samples, n_topics))), topics)


@dataclass(frozen=True)
class GeneralFit:
    """The best start run to convergence, and every start's log-likelihood after its trial."""

    best: Mixture
    starts: Floats
    spectrum: Floats


def fit_general(
    table: WordTable, n_topics: int, n_starts: int, rng: Rng, runner: Runner
) -> GeneralFit:
    """Try an anchor start and `n_starts` random ones, and carry on with the best."""
    training = _Training.of(replace(table, n_jobs=1))
    starts = [None, *seeds(rng, n_starts)]
    scores: list[float] = []
    for trial in runner.stream(_trial, starts, training, n_topics, label="Trying starts"):
        if not scores or trial.trace[-1] > max(scores):
            best = trial
        scores.append(trial.trace[-1])
    best = maximise(table, best, _MOST_CYCLES, tolerance=_TOLERANCE)
    return GeneralFit(best, np.array(scores), training.spectrum.values)


def _trial(seed: np.random.SeedSequence | None, training: _Training, n_topics: int) -> Mixture:
    table = training.table
    if seed is None:
        start = training.anchored(n_topics)
    else:
        rng = np.random.default_rng(seed)
        noise = rng.exponential(size=(table.n_words, n_topics))
        shares = rng.exponential(size=(table.n_samples, n_topics))
        start = Mixture(unit_rows(shares), unit_columns(noise * table.word_totals[:, None]))
    return maximise(table, start, _TRIAL_CYCLES, tolerance=_TOLERANCE)


@dataclass(frozen=True)
class HeldOut:
    """For 1, 2, ... topics: the mean held-out log-likelihood of a count."""

    scores: Floats
    errors: Floats
    """Standard errors, over samples, of the differences from the best score."""

    @property
    def n_topics(self) -> int:
        """The fewest topics that score within a standard error, or a trifle, of the best."""
        losses = self.scores.max() - self.scores
        return 1 + int(np.argmax(losses <= np.maximum(self.errors, _TRIFLE * losses[0])))


def most_testable(table: WordTable) -> int:
    """The most topics that `held_out` can compare in a table of this size."""
    n_training = table.n_samples - -(-table.n_samples // SAMPLE_FOLDS)
    return min(n_training, table.n_words // 2, _MOST_ANCHOR_SAMPLES // 2)


def held_out(table: WordTable, most: int, rng: Rng, runner: Runner) -> HeldOut:
    """Predict unseen words of unseen samples, adding topics until that stops improving.

    Holding out reads instead would reward topics for fitting overdispersion, which both parts of
    a count share.
    """
    sample_fold = generator(rng).permutation(table.n_samples) % SAMPLE_FOLDS
    word_fold = np.empty(table.n_words, np.int64)
    word_fold[np.argsort(-table.word_totals, kind="stable")] = np.arange(table.n_words) % WORD_FOLDS
    folds = [
        (
            _Training.of(WordTable.of(table.counts[:, sample_fold != fold])),
            WordTable.of(table.counts[:, sample_fold == fold]),
        )
        for fold in range(SAMPLE_FOLDS)
    ]
    fits: list[Mixture | None] = [None] * SAMPLE_FOLDS
    by_sample: list[Floats] = []
    with Progress("Comparing numbers of topics") as progress:
        while len(by_sample) < most:
            tasks = [(*fold, fit) for fold, fit in zip(folds, fits, strict=True)]
            results = runner.map(_next_topic, tasks, word_fold, table.word_totals, label="Folds")
            fits = [fit for fit, _ in results]
            by_sample.append(np.concatenate([scores for _, scores in results]))
            progress.advance()
            if np.argmax(np.mean(by_sample, axis=1)) < len(by_sample) - _PATIENCE:
                break
    scores = np.mean(by_sample, axis=1)
    differences = np.array(by_sample) - by_sample[int(np.argmax(scores))]
    return HeldOut(scores, differences.std(axis=1, ddof=1) / np.sqrt(table.n_samples))


def _next_topic(
    task: tuple[_Training, WordTable, Mixture | None], word_fold: Ints, word_totals: Floats
) -> tuple[Mixture, Floats]:
    """A fold's fit with one more topic, and the scores of the samples that it has not seen."""
    training, test, smaller = task
    table = training.table
    starts = [training.anchored(1 if smaller is None else smaller.shares.shape[1] + 1)]
    if smaller is not None:
        starts.append(_grown(table, smaller))
    trials = [maximise(table, start, 8, tolerance=1e-5) for start in starts]
    fit = maximise(table, max(trials, key=lambda t: t.trace[-1]), _TRIAL_CYCLES, tolerance=1e-5)
    topics, scores = _smoothed(fit.topics, word_totals), np.zeros(test.n_samples)
    for fold in range(WORD_FOLDS):
        hidden = word_fold == fold
        shares = fit_shares(test.counts[~hidden], topics[~hidden], tolerance=1e-5)
        cells, unseen = test.counts[hidden].tocoo(), topics[hidden]
        chances = np.einsum("ct,ct->c", unseen[cells.row], shares[cells.col])
        chances /= (shares @ unseen.sum(axis=0))[cells.col]
        scores += np.bincount(cells.col, cells.data * np.log(chances), test.n_samples)
    return fit, scores / test.sample_totals


def _grown(table: WordTable, fit: Mixture) -> Mixture:
    """The fit with a new topic, made of the sample that it explains worst."""
    cells = table.counts.tocoo()
    chances = np.einsum("ct,ct->c", fit.topics[cells.row], fit.shares[cells.col])
    excess = cells.data * np.log(cells.data / table.sample_totals[cells.col] / chances)
    worst = np.argmax(np.bincount(cells.col, excess, table.n_samples))
    topics = np.column_stack([fit.topics, unit_columns(table.counts[:, [worst]].toarray())])
    shares = np.column_stack([fit.shares, np.zeros(table.n_samples)])
    return Mixture(unit_rows(shares + 0.01), _smoothed(topics, table.word_totals))


def _smoothed(topics: Floats, word_totals: Floats) -> Floats:
    """With 1% of the pooled frequencies, so that no word is impossible."""
    return 0.99 * topics + 0.01 * word_totals[:, None] / word_totals.sum()
