"""The fast passes against plain formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special

from omistat_methods.kmer_topics.topics import word_table
from omistat_methods.kmer_topics.topics.topic_updates import (
    SHARE_PRIOR,
    WORD_PRIOR,
    Mixture,
    exp_digamma,
    fit_shares,
    maximise,
    variational,
)
from omistat_methods.kmer_topics.topics.word_table import WordTable


def problem(mean):
    rng = np.random.default_rng(1)
    counts = rng.poisson(mean, (4000, 20)).astype(float)
    return counts, Mixture(rng.dirichlet([1] * 3, 20), rng.dirichlet([1] * 4000, 3).T)


@pytest.mark.parametrize("task_cells", [2**21, 5000])
@pytest.mark.parametrize(("mean", "stays_sparse"), [(0.05, True), (3, False)])
def test_a_pass_gives_the_likelihood_and_its_gradients(mean, stays_sparse, task_cells, monkeypatch):
    monkeypatch.setattr(word_table, "_TASK_CELLS", task_cells)
    counts, fit = problem(mean)
    table = WordTable.of(sparse.csr_array(counts))
    assert sparse.issparse(table.pieces[0][1]) == stays_sparse
    assert (len(table.pieces) > 1) == (task_cells == 5000)
    sweep, expected = table.sweep(fit.shares, fit.topics), fit.topics @ fit.shares.T
    assert_allclose(sweep.log_likelihood, (counts * np.log(expected)).sum(), rtol=1e-12)
    assert_allclose(sweep.by_sample, (counts / expected).T @ fit.topics, rtol=1e-12)
    assert_allclose(sweep.by_word, (counts / expected) @ fit.shares, rtol=1e-12)
    threaded = WordTable.of(sparse.csr_array(counts), 2).sweep(fit.shares, fit.topics)
    assert_array_equal(threaded.by_sample, sweep.by_sample)


@pytest.mark.parametrize("free", ["shares", "topics", "both"])
def test_accelerated_em_never_loses_likelihood(free):
    counts, start = problem(1)
    fit = maximise(WordTable.of(sparse.csr_array(counts)), start, 15, free=free)
    assert np.diff(fit.trace).min() > -1e-6
    assert fit.trace[-1] > (counts * np.log(start.topics @ start.shares.T)).sum()
    assert np.array_equal(fit.shares, start.shares) == (free == "topics")
    assert np.array_equal(fit.topics, start.topics) == (free == "shares")


def test_exp_digamma():
    values = np.geomspace(0.01, 1e12, 500)
    assert_allclose(exp_digamma(values), np.exp(special.digamma(values)), rtol=1e-6)


def test_variational_passes_are_the_mean_field_updates():
    counts, start = problem(1)
    by_sample = start.shares * counts.sum(axis=0)[:, None] + SHARE_PRIOR
    by_word = start.topics * (counts.sum(axis=0) @ start.shares) + WORD_PRIOR
    for _ in range(2):
        logs = special.digamma(by_word) - special.digamma(by_word.sum(axis=0))
        split = counts[..., None] * special.softmax(logs[:, None] + special.digamma(by_sample), 2)
        by_sample, by_word = split.sum(axis=0) + SHARE_PRIOR, split.sum(axis=1) + WORD_PRIOR
    (fit,) = variational(WordTable.of(sparse.csr_array(counts)), start, 1, 2)
    assert_allclose(fit.shares, by_sample / by_sample.sum(axis=1, keepdims=True), rtol=1e-5)
    assert_allclose(fit.topics, by_word / by_word.sum(axis=0), rtol=1e-4)


def test_shares_maximise_the_likelihood_of_the_words_seen():
    rng = np.random.default_rng(2)
    copies = rng.integers(0, 3, (300, 2)).astype(float)
    copies[:100, 1] = 0
    seen = (copies / copies.sum(axis=0))[:150]
    counts = rng.poisson(5000 * seen @ [0.3, 0.7]).astype(float)

    def loss(share):
        chances = seen @ [share, 1 - share]
        return -special.xlogy(counts, chances / chances.sum()).sum()

    best = optimize.minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-9}).x
    assert_allclose(
        fit_shares(sparse.csr_array(counts[:, None]), seen), [[best, 1 - best]], atol=1e-6
    )
