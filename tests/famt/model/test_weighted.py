"""The weighted fit, its tests and its moderation against plain, slow formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from omistat_methods.famt.model.f_test import f_test
from omistat_methods.famt.model.linear import LinearModel
from omistat_methods.famt.model.moderation import moderate
from omistat_methods.famt.model.weighted import WeightedDesign

N, M = 24, 30
LEVEL, SUBJECTS = np.arange(N) % 3, np.arange(N) // 3


@pytest.mark.parametrize("subjects", [None, SUBJECTS])
def test_the_fit_equals_least_squares_feature_by_feature(subjects):
    random = np.random.default_rng(0)
    design = np.column_stack([LEVEL == 1, LEVEL == 2, random.normal(50, 9, N)])
    scores, values = random.normal(size=(N, 2)), random.normal(20, 1, (N, M))
    weights = random.lognormal(0, 1, (N, M)) * (random.random((N, M)) > 0.1)
    weights[:3, 0] = 0  # a whole subject
    weights[:, 1] = LEVEL != 2  # a whole level
    model = LinearModel.build(design, np.eye(3)[:2], subjects)
    fit = WeightedDesign.build(model, scores).fit(values.copy(), weights)
    test = f_test(model, fit.tested, fit.rss / fit.df, fit.df, fit.root)

    ones = np.ones((N, 1)) if subjects is None else np.eye(8)[subjects]
    for j in range(M):
        x = np.hstack([design, scores, ones]) * np.sqrt(weights[:, [j]])
        y = values[:, j] * np.sqrt(weights[:, j])
        (full, beta, rank), (reduced, _, fewer) = (_least_squares(z, y) for z in (x, x[:, 2:]))
        df = np.count_nonzero(weights[:, j]) - rank
        statistic = (reduced - full) / (rank - fewer) / (full / df)
        assert_allclose(test.pvalue[j], stats.f.sf(statistic, rank - fewer, df), rtol=1e-7)
        se = np.linalg.norm(np.linalg.pinv(x)[:2], axis=1) * np.sqrt(full / df)
        if j == 1:
            beta[1] = se[1] = np.nan
        assert_allclose(test.effect[j], beta[:2], rtol=1e-7)
        assert_allclose(test.effect_pvalue[j], 2 * stats.t.sf(abs(beta[:2] / se), df), rtol=1e-6)


def _least_squares(x, y):
    beta, _, rank, _ = np.linalg.lstsq(x, y)
    return np.sum((y - x @ beta) ** 2), beta, rank


@pytest.mark.parametrize("df", [3, 7.5, 40, np.inf])
def test_many_pvalues_are_the_t_distributions(df):
    t = np.random.default_rng(0).standard_t(3, 5000)
    found = f_test(LinearModel.build(np.empty((4, 0)), None), t[None], np.ones(5000), df)
    assert_allclose(found.pvalue, 2 * stats.t.sf(abs(t), min(df, 1e6)), rtol=1e-8)


def test_a_threshold_gives_limmas_treat():
    t = np.linspace(-6, 6, 13)
    test = f_test(LinearModel.build(np.empty((4, 0)), None), t[None], np.ones(13), 9).beyond(0.75)
    assert_allclose(test.pvalue, stats.t.sf(abs(t) - 1.5, 9) + stats.t.sf(abs(t) + 1.5, 9))


def test_moderation_recovers_a_prior_with_a_trend():
    random = np.random.default_rng(0)
    means, df = random.random(40_000), random.integers(0, 9, 40_000).astype(float)
    prior = np.exp(-2 * means)
    rss = prior * 6 / random.chisquare(6, 40_000) * random.gamma(df / 2, 2)
    found = moderate(rss, df, means)
    assert_allclose(found.prior_df, 6, rtol=0.1)
    assert_allclose(found.variance, (6 * prior + rss) / (6 + df), rtol=0.08)
