"""The detection scores' numerics against plain, slow formulas."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, stats

from omistat_methods.caft.detection import tails
from omistat_methods.caft.detection.cells import log_sizes, split_cells
from omistat_methods.caft.detection.combining import cauchy, combine_scores
from omistat_methods.caft.detection.counts import CountScorer
from omistat_methods.caft.detection.design import ColumnDesign
from omistat_methods.caft.detection.effects import solve_effects
from omistat_methods.caft.detection.profiles import ProfileScorer
from omistat_methods.caft.detection.scores import MID, PRESENCE, TOP

N = 40


def block(floor=1):
    rng = np.random.default_rng(0)
    x = np.arange(N) % 2
    reads = rng.negative_binomial(0.6, 1 / (1 + np.outer(1 + 3 * x, np.geomspace(1, 300, 12))))
    reads[x == 0, 5] = 0
    reads = reads * (reads >= floor)
    (cells,) = split_cells(sparse.csc_array(reads * 1.0))
    return cells, ColumnDesign.build(x * 1.0), log_sizes([cells], reads.sum(axis=1) + 50.0)


@pytest.mark.parametrize("floor", [1, 2, 5])
def test_count_scores_are_binomial_tails(floor):
    cells, design, sizes = block(floor)
    scorer = CountScorer.build(cells, design, sizes, floor)
    kept, scores = design.kept(scorer.slope)[cells.sample], scorer.scores().values
    levels = stats.binom.sf(floor - 1, cells.value, scorer.to_level * kept)
    assert kept.min() < 0.5
    assert_allclose(scores[PRESENCE], stats.binom.sf(floor - 1, cells.value, kept), atol=1e-7)
    assert_allclose(scores[[MID, TOP]], [levels.mean(axis=0), levels[1]], atol=1e-7)


def scorer_of(kind):
    cells, design, sizes = block()
    if kind == "counts":
        return CountScorer.build(cells, design, sizes, 1)
    return ProfileScorer.build(cells, design, sizes, np.full(N, 2.0))


@pytest.mark.parametrize("kind", ["counts", "profiles"])
def test_effects_solve_their_equation(kind):
    scorer = scorer_of(kind)
    cells, design, scores = scorer.cells, scorer.design, scorer.scores()

    def equation(b, taxon):
        mid = cells.matrix(scorer.mid_without(np.full(12, b)))[:, taxon]
        return mid @ design.weights - 0.05 * design.span**2 * b

    statistic = design.weights @ cells.matrix(scores.values[MID])
    found, gain = solve_effects(scorer, statistic, scores.sensitivities[-1][MID], design)
    assert_allclose(found, [optimize.brentq(equation, -8, 8, (j,)) for j in range(12)], atol=2e-4)
    assert_allclose(gain * statistic, found, atol=1e-4)


def test_subjects_are_adjusted_for_as_by_their_indicators():
    rng = np.random.default_rng(0)
    subject, x, z, y = rng.integers(8, size=N), *rng.normal(size=(3, N))
    absorbed = ColumnDesign.build(x, np.column_stack([z, subject]), subject)
    spelled_out = ColumnDesign.build(x, np.column_stack([z, np.eye(8)[subject]]))
    assert absorbed.df == spelled_out.df
    assert_allclose(absorbed.residual(y), spelled_out.residual(y), atol=1e-12)
    assert_allclose(absorbed.free, spelled_out.free, atol=1e-12)


@pytest.mark.parametrize("skewed", [False, True])
def test_the_tail_follows_real_permutations(skewed):
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=80) if skewed else np.arange(80) < 16
    x, score = x - x.mean(), np.where(np.arange(80) < 14, rng.uniform(0.1, 1, 80), 0)
    sums = rng.permuted(np.tile(x, (100_000, 1)), axis=1) @ score
    p = np.array([0.01, 0.001])
    z = np.quantile(sums, 1 - p) / sums.std()
    atoms = tails.score_atoms(np.tile(score, (2, 1)), np.tile(score > 0, (2, 1)) * 1.0)
    assert_allclose(tails.permutation_p(z, atoms, x), 2 * p, rtol=0.3)
    assert tails.normal_p(z)[1] < p[1]


@pytest.mark.parametrize(("mean", "tolerance"), [(0.3, 0.1), (0.5, 0.1), (0.9, 0.4)])
def test_sign_flips_follow_their_enumeration(mean, tolerance):
    """In the last case only eight of the sign patterns are as extreme, so p is coarse."""
    totals = np.random.default_rng(1).normal(mean, 1, 14)
    sums = np.array(list(itertools.product([-1, 1], repeat=14))) @ totals
    exact = np.mean(np.abs(sums) >= totals.sum() - 1e-12)
    assert exact < 0.05
    assert_allclose(tails.sign_flip_p(totals[:, None]), exact, rtol=tolerance)


def test_combined_pvalues_keep_their_level():
    rng = np.random.default_rng(0)
    p = tails.normal_p((rng.normal(size=(4, 40_000)) + rng.normal(size=40_000)) / np.sqrt(2))
    assert np.mean(combine_scores(p) < 0.005) == pytest.approx(0.005, rel=0.3)
    assert_allclose(cauchy(np.array([[1e-30], [np.nan]]), np.ones((2, 1))), 1e-30)
