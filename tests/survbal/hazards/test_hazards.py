"""The survival models against plain formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import omistat as om
from omistat_containers.outcome import SurvivalOutcome
from omistat_methods.survbal.hazards.concordance import concordance
from omistat_methods.survbal.hazards.curvature import Curvature
from omistat_methods.survbal.hazards.likelihood import fast_exp
from omistat_methods.survbal.hazards.observed import observed_curve
from omistat_methods.survbal.hazards.regression import FAMILIES
from omistat_methods.survbal.hazards.risk_sets import at_risk, efron_risk_sets, over_terms


def test_exp():
    x = np.append(np.linspace(-300, 300, 1001), np.linspace(-1, 1, 101))
    assert_allclose([fast_exp(value) for value in x], np.exp(x), rtol=1e-13)


@pytest.mark.parametrize("late", [0, 0.5, 1])
@pytest.mark.parametrize(("n", "n_times", "stay"), [(60, 9, 4), (9, 2, 2), (400, 900, 700)])
def test_risk_sets_follow_their_definition(n, n_times, stay, late):
    rng = np.random.default_rng(0)
    time = rng.integers(1, n_times, n).astype(float)
    entry = np.where(rng.random(n) < late, time - rng.integers(1, stay, n), -np.inf)
    outcome = SurvivalOutcome(time, rng.integers(0, 3, n), entry, rng.integers(0, 3, n))
    risk, expected, seen = efron_risk_sets(outcome), [], []
    for i in risk.failing:
        same = outcome.stratum == outcome.stratum[i]
        tied = same & outcome.event & (time == time[i])
        gone = tied[seen].sum() / tied.sum()
        expected.append(same * (entry < time[i]) * (time >= time[i]) - gone * tied)
        seen.append(i)
    assert sorted(risk.failing) == list(np.flatnonzero(outcome.event))
    assert_allclose(at_risk(risk, np.ones(n), np.eye(n)), expected, atol=1e-14)
    assert_allclose(over_terms(risk, np.eye(len(seen)), n).T, expected, atol=1e-14)


@pytest.mark.parametrize("model", FAMILIES)
def test_curvature_is_that_of_the_profile_likelihood(problem, model):
    regression, logs = problem(model, 60, 6, seed=5)
    x, step = logs[:, 0] - logs[:, 0].mean(), 1e-3
    below, middle, above = (
        regression.loglik(x, regression.fit_others(x, 0.2 + k * step)) for k in (-1, 0, 1)
    )
    at = Curvature(regression, x, regression.fit_others(x, 0.2))
    assert_allclose(at.slope @ x, (above - below) / (2 * step), rtol=1e-4)
    assert_allclose(x @ at.times(x[:, None]), (2 * middle - above - below) / step**2, rtol=1e-4)


@pytest.mark.parametrize("model", ["cox", "fine_gray"])
def test_concordance_counts_pairs(model):
    rng, n = np.random.default_rng(0), 700
    time, status = rng.integers(1, 40, n).astype(float), rng.integers(0, 3, n)
    entry, risk = time - rng.integers(1, 60, n), rng.integers(0, 9, n) - time / 8 // 1
    stratum, fold = (rng.random(n) < 0.1) * 1, (rng.random(n) < 0.1) * 1
    leaves = np.where((status == 2) & (model == "fine_gray"), np.inf, time)
    later = (leaves > time[:, None]) | ((leaves == time[:, None]) & (status != 1))
    together = (stratum == stratum[:, None]) & (fold == fold[:, None]) & (entry < time[:, None])
    signs = np.sign(risk[:, None] - risk)[later & together & (status == 1)[:, None]]
    outcome = SurvivalOutcome(time, status, entry, stratum, ("a", "b"))
    assert_allclose(concordance(model, outcome, risk, fold), (1 + signs.mean()) / 2)


def test_observed_curve():
    time, status = np.array([1.0, 2, 2, 3, 4]), np.array([1, 2, 0, 1, 0])
    entry = np.array([0, 0, 0, 0, 2.5])
    curve = observed_curve(SurvivalOutcome(time, status, entry, np.zeros(5, int)))
    assert_allclose(curve.event_free, [3 / 4, 1 / 2, 1 / 4, 1 / 4])
    assert_allclose(curve.incidence, [1 / 4, 1 / 4, 1 / 2, 1 / 2])


def test_observed_incidence_without_censoring_is_binomial():
    time, status = np.arange(1.0, 41) // 3, np.resize([1, 2, 2, 1, 1], 40)
    curve = observed_curve(SurvivalOutcome(time, status, time * 0 - 1, np.zeros(40, int)))
    share = np.mean((time <= 7) & (status == 1))
    assert_allclose(curve.incidence_at(7.5), [share, np.sqrt(share * (1 - share) / 40)])


def test_incidence_band_matches_the_spread_over_cohorts(search):
    estimates, errors = [], []
    for seed in range(120):
        adata = om.sim.survival(150, 2, n_signal=0, competing=0.8, rng=seed)
        search(adata, event_value=1, adjust="age")
        row = om.get.survbal_curves(adata, quantiles=0.5, profiles={"age": 62}, times=300).iloc[0]
        estimates.append(np.log(row.incidence))
        errors.append(np.log(row.incidence / row.lower) / stats.norm.ppf(0.975))
    assert_allclose(np.mean(errors), np.std(estimates), rtol=0.2)
