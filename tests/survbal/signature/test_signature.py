"""The signature's sampler and test against plain formulas, and what they promise."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import omistat as om
from omistat_methods.common.tasks import Runner
from omistat_methods.survbal.signature import gibbs
from omistat_methods.survbal.signature.adjustment import (
    adjusted_model,
    depth_terms,
    model_for_weights,
)
from omistat_methods.survbal.signature.analysis import Signature
from omistat_methods.survbal.signature.effect import score_effect, standardised
from omistat_methods.survbal.signature.posterior import TaxonConfidence
from omistat_methods.survbal.signature.score_test import score_test


def exact_posterior(information, score, taus):
    """With two taxa and two slots the posterior is a finite mixture of normals."""
    estimate, noise = np.linalg.solve(information, score), np.linalg.inv(information)
    fillings = [None, *itertools.product(range(2), (1, -1))]
    weights, means, positive = [], [], []
    for tau, size, *slots in itertools.product(taus, gibbs.SIZES, fillings, fillings):
        filled, centre, variance = [s for s in slots if s], np.zeros(2), np.zeros(2)
        for taxon, sign in filled:
            centre[taxon] += sign * size
            variance[taxon] += (0.3 * size) ** 2
        prior = [3, 1, 1][len(filled)] / 4 ** len(filled)  # (L + 1 − K) / (K + 1): 3, then 1
        total = noise + np.diag(variance + tau)
        weights.append(prior * stats.multivariate_normal.pdf(estimate, centre, total))
        pull = np.linalg.solve(total, estimate - centre)
        means.append(centre + (variance + tau) * pull)
        spread = np.sqrt(variance - variance**2 * np.diag(np.linalg.inv(total)))
        z = (centre + variance * pull) / np.where(variance, spread, 1)
        positive.append(np.where(variance, stats.norm.cdf(z), 0))
    return np.average(means, 0, weights), np.average(positive, 0, weights)


@pytest.mark.parametrize("taus", [[0.0], [0.0, 0.02, 0.3]])
def test_sampler_draws_from_the_posterior(taus):
    information, score = np.array([[30.0, 12], [12, 20]]), np.array([11.0, 1.5])
    values, vectors = np.linalg.eigh(information)
    root, target = (
        np.ascontiguousarray(vectors * np.sqrt(values)),
        score @ vectors / np.sqrt(values),
    )
    draws = gibbs.draw(root, target, np.array(taus), 200_000, np.random.default_rng(0))
    mean, positive = exact_posterior(information, score, taus)
    assert_allclose(draws.mean, mean, atol=0.004)
    assert_allclose(np.mean(draws.sparse_part() > 0, axis=0), positive, atol=0.008)


def test_sampler_survives_overwhelming_evidence():
    root, effects = 300 * np.eye(3), np.array([0.5, -3.0, 0])
    draws = gibbs.draw(root, root @ effects, np.zeros(1), 300, np.random.default_rng(0))
    assert_allclose(draws.mean, effects, atol=0.01)


def test_qvalues_are_mean_doubts_and_equal_for_ties():
    confidence = TaxonConfidence(np.array([0.6, 1.0, 0.9, 0.6]), np.ones(4, int))
    assert_allclose(confidence.qvalue, [0.225, 0, 0.05, 0.225])


def test_depth_terms():
    depth = np.geomspace(1e3, 1e5, 90)
    assert [depth_terms(depth, n).shape[1] for n in (49, 50)] == [1, 3]
    assert depth_terms(np.full(90, 5e3), 60).shape[1] == 0
    assert depth_terms(np.repeat([1e3, 1e5], 45), 60).std(axis=0).min() > 0


@pytest.mark.parametrize("model", ["cox", "fine_gray"])
def test_score_test_ignores_closure_and_what_covariates_explain(problem, model):
    regression, logs = problem(model, 70, 12, seed=2, effect=0.4)
    random = np.random.default_rng(0)
    shifted = logs + regression.covariates * random.normal(size=12) + random.normal(size=(70, 1))
    first, second = (score_test(regression, x, 199, 0, Runner(1)) for x in (logs, shifted))
    assert_allclose(first.null, second.null)
    assert first.pvalue == second.pvalue == np.mean([first.observed, *first.null] >= first.observed)


def test_weights_hold_depth_fixed_only_where_it_predicts(problem):
    regression, _ = problem("cox", 80, 10, seed=0)
    noise = np.exp(8 + np.random.default_rng(1).normal(size=80))
    for depth, n_columns in [(noise, 1), (noise / regression.outcome.time**2, 2)]:
        cox = adjusted_model(regression, depth)
        assert model_for_weights(regression, cox).covariates.shape[1] == n_columns


@pytest.mark.parametrize("model", ["cox", "weibull"])
def test_predictions_shrink_a_doubtful_score(problem, model):
    regression, _ = problem(model, 200, 10, seed=0)
    early = -standardised(np.log(regression.outcome.time))
    noise, shares = np.random.default_rng(1).normal(size=200), []
    for score in (-early, 0.12 * early + noise, early + noise):
        found = Signature(None, None, score, score, None).predictor(regression).coefs[0, 0]
        shares.append(found / score_effect(regression, score).coef)
    assert shares[0] == 0
    assert 0 < shares[1] < 0.9
    assert_allclose(shares[2], 1, atol=0.01)


def test_depth_alone_is_no_association(problem):
    pvalues = []
    for seed in range(60):
        regression, logs = problem("cox", 80, 10, seed=seed, effect=0)
        random, outcome = np.random.default_rng([seed, 1]), regression.outcome
        depth = np.exp(4 + random.normal(size=80))
        regression = replace(regression, outcome=replace(outcome, time=outcome.time * depth**-0.7))
        shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
        seen = np.log(random.poisson(shares * depth[:, None]) + 0.5)
        models = adjusted_model(regression, depth), regression
        pvalues.append([score_test(cox, seen, 39, seed, Runner(1)).pvalue for cox in models])
    adjusted, unadjusted = np.mean(pvalues, axis=0)
    assert abs(adjusted - 0.51) < 0.11
    assert unadjusted < 0.25


@pytest.mark.parametrize(
    "options",
    [
        {"strata": "sex"},
        {"entry": "entry"},
        {"time": "month"},
        {"model": "fine_gray", "strata": "sex"},
        {"model": "lognormal", "adjust": "age"},
    ],
)
def test_every_kind_of_outcome_gives_the_true_taxa(search, options):
    adata = om.sim.survival(400, 16, n_signal=4, effect=1.2, competing=0.3)
    adata.obs["entry"] = adata.obs["time"].clip(upper=60) * np.resize([0, 0.5, 0.9], 400)
    adata.obs["month"] = np.ceil(adata.obs["time"] / 90)
    search(adata, event_value=1, n_permutations=39, **options)
    table, run = om.get.survbal_df(adata), adata.uns["survbal"]
    assert list(table.direction * (table.confidence > 0.9)) == list(adata.var["true_side"])
    assert 2 < run["hazard_ratio_lower"] < np.exp(1.2)
    assert_allclose(table.weight.sum(), 0, atol=1e-12)


def test_no_taxon_is_significant_unless_the_test_is(search, cohort):
    assert om.get.survbal_df(search(cohort, cv=3)).significant.any()
    with pytest.warns(om.AnalysisWarning, match="cannot reach"):
        search(cohort, n_permutations=9)
    assert not om.get.survbal_df(cohort).significant.any()


def test_a_diffuse_signal_is_said_to_have_no_single_taxon(search):
    adata = search(om.sim.survival(200, 60, n_signal=60, effect=2), n_permutations=99, fdr=0.001)
    assert "no taxon can be singled out" in om.get.summary(adata)


def test_more_taxa_than_samples(search):
    adata = search(om.sim.survival(70, 120, n_signal=2, effect=2.5), cv=3)
    table = om.get.survbal_df(adata)
    assert list(table.direction * (table.confidence > 0.9)) == list(adata.var["true_side"])


def test_matched_pairs_have_a_hazard_ratio(search):
    adata = om.sim.survival(300, 10, effect=1.5)
    adata.obs["pair"] = (np.arange(300) // 2).astype(str)
    run = search(adata, strata="pair", cv=5).uns["survbal"]
    assert 1 < run["hazard_ratio_lower"] < np.exp(1.5) < run["hazard_ratio_upper"]


@pytest.mark.filterwarnings("ignore:There are only")
def test_a_tiny_cohort_has_no_hazard_ratio(search):
    adata = search(om.sim.survival(6, 8, censoring=0), n_permutations=39)
    assert np.isnan(adata.uns["survbal"]["hazard_ratio"])
    assert "too few events" in om.get.summary(adata)
