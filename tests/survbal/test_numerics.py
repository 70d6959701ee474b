"""The fast code against plain formulas."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import omistat as om
from omistat_containers.outcome import Outcome, build_outcome
from omistat_methods.common.tasks import Runner
from omistat_methods.community.kernel_tests import chance_positive
from omistat_methods.survbal.curves import observed_curve
from omistat_methods.survbal.growth import Rules, _log_pvalue
from omistat_methods.survbal.likelihood import _exp
from omistat_methods.survbal.regression import FAMILIES, Regression
from omistat_methods.survbal.resampling import batches, shuffles
from omistat_methods.survbal.risk_sets import at_risk, efron_risk_sets, over_terms
from omistat_methods.survbal.search import Search
from omistat_methods.survbal.step import balance_weights


def problem(model, n, p, seed, effect=0.8):
    adata = om.sim.survival(n, p, effect=effect, competing=0.3, depth=300, rng=seed)
    outcome = build_outcome(adata.obs, "time", "event", event_value=1)
    return Regression(model, outcome, adata.obs[["age"]].to_numpy()), np.log(adata.X + 0.5)


def grow(regression, logs, n_steps, runner=None):
    search = Search(regression, logs, Rules(1.0, -np.inf, logs.shape[1]), runner=runner)
    search.extend(n_steps)
    assert search.n_steps == n_steps
    return [search.step(number + 1) for number in range(n_steps)]


def test_exp():
    x = np.append(np.linspace(-300, 300, 1001), np.linspace(-1, 1, 101))
    assert_allclose([_exp(value) for value in x], np.exp(x), rtol=1e-13)


@pytest.mark.parametrize("late", [0, 0.5, 1])
@pytest.mark.parametrize(("n", "n_times", "stay"), [(60, 9, 4), (9, 2, 2), (400, 900, 700)])
def test_risk_sets_follow_their_definition(n, n_times, stay, late):
    rng = np.random.default_rng(0)
    time = rng.integers(1, n_times, n).astype(float)
    entry = np.where(rng.random(n) < late, time - rng.integers(1, stay, n), -np.inf)
    outcome = Outcome(time, rng.integers(0, 3, n), entry, rng.integers(0, 3, n))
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


def test_a_late_group_of_unbounded_risk_is_as_good_as_a_stratum():
    regression, logs = problem("cox", 120, 12, seed=4)
    time, status = regression.outcome.time, regression.outcome.status.copy()
    entry, order = time * np.random.default_rng(0).uniform(0, 0.9, 120), np.argsort(time)
    group = np.isin(np.arange(120), order[60:62])
    status[group], entry[group] = 1, time[order[59:61]].mean()  # they fail as soon as they enter
    adjusted = Regression(
        "cox", Outcome(time, status, entry, np.zeros(120, int)), group[:, None] * 1.0
    )
    stratified = Regression("cox", Outcome(time, status, entry, group * 1), np.empty((120, 0)))
    expected = grow(stratified, logs, 5, Runner(1))
    for runner in (Runner(1), None):
        steps = grow(adjusted, logs, 5, runner)
        assert steps[-1].taxa == expected[-1].taxa
        assert_allclose([s.z for s in steps], [s.z for s in expected], rtol=1e-4)


@pytest.mark.parametrize("model", FAMILIES)
def test_search_equals_fitting_every_candidate_to_the_end(model):
    regression, logs = problem(model, 40, 10, seed=len(model), effect=1.5)

    def strength(side):
        balance = logs @ balance_weights(side)
        balance -= balance.mean()
        theta = regression.fit(balance, regression.null_theta)
        lane = regression.lane(balance, theta)
        assert_allclose(lane.score, 0, atol=1e-7)
        lower = lane.information[:, :, 0]
        coef, jacobian = regression.coefficients(theta)
        variance = jacobian[0] @ np.linalg.solve(lower + np.tril(lower, -1).T, jacobian[0])
        assert_allclose(regression.theta_of(coef), theta, atol=1e-10)
        return abs(coef[0]) / np.sqrt(variance)

    unit = np.eye(10, dtype=int)
    sides = [i - j for i, j in itertools.combinations(unit, 2)]
    for step in grow(regression, logs, 5, Runner(1)):
        assert_allclose(abs(step.z), max(map(strength, sides)), rtol=1e-7)
        sides = [step.side + sign * row for sign in (1, -1) for row in unit[step.side == 0]]


@pytest.mark.parametrize("model", FAMILIES)
@pytest.mark.parametrize(("n", "n_steps"), [(80, 10), (300, 25), (600, 40)])
def test_shortlisted_search_follows_the_full_one(model, n, n_steps):
    regression, logs = problem(model, n, 90, seed=1)
    full, short = (grow(regression, logs, n_steps, runner) for runner in (Runner(1), None))
    assert full[-1].taxa == short[-1].taxa
    assert_allclose([step.z for step in short], [step.z for step in full], rtol=1e-3)


@pytest.mark.parametrize("model", FAMILIES)
def test_search_ignores_what_the_covariates_explain(model):
    regression, logs = problem(model, 80, 60, seed=2)
    explained = regression.covariates * np.random.default_rng(0).normal(0, 0.05, 60)
    plain, shifted = (grow(regression, table, 8) for table in (logs, logs + explained))
    assert plain[-1].taxa == shifted[-1].taxa
    assert_allclose([step.z for step in shifted], [step.z for step in plain], rtol=1e-3)


def test_search_is_the_same_a_step_at_a_time():
    regression, logs = problem("weibull", 120, 70, seed=3)
    search = Search(regression, logs, Rules(1.0, -np.inf, 70))
    for number, step in enumerate(grow(regression, logs, 20), 1):
        search.extend(number)
        assert (search.step(number).taxa, search.z[number]) == (step.taxa, step.z)


def test_log_pvalue():
    z = [0.0, -0.5, 2.0, 29.9, 30.1, -80.0]
    assert_allclose([_log_pvalue(x) for x in z], np.log(2) + stats.norm.logsf(np.abs(z)), atol=1e-9)


@pytest.mark.parametrize(("above", "below"), [(1, 1), (1, 30), (5, 200), (40, 3)])
@pytest.mark.parametrize("ratio", [0.01, 1, 8, 300])
def test_tail_of_a_quadratic_form(above, below, ratio):
    weights = np.repeat([1 / above, -ratio / below], [above, below])
    assert_allclose(chance_positive(weights), stats.f.sf(ratio, above, below), rtol=1e-8)


def test_observed_curve():
    time, status = np.array([1.0, 2, 2, 3, 4]), np.array([1, 2, 0, 1, 0])
    entry = np.array([0, 0, 0, 0, 2.5])
    _, event_free, incidence = observed_curve(Outcome(time, status, entry, np.zeros(5, int)))
    assert_allclose(event_free, [3 / 4, 1 / 2, 1 / 4, 1 / 4])
    assert_allclose(incidence, [1 / 4, 1 / 4, 1 / 2, 1 / 2])


def test_permutations_stay_within_strata():
    stratum = np.array([2, 0, 1, 0, 2, 1, 0, 0])
    orders = shuffles(stratum, batches(200, 200, 0)[0])
    assert (stratum[orders] == stratum).all()
    assert (np.sort(orders) == np.arange(8)).all()
    assert len({tuple(order) for order in orders}) > 70


def test_incidence_band_matches_the_spread_over_cohorts(search):
    estimates, errors = [], []
    for seed in range(120):
        adata = om.sim.survival(150, 2, n_signal=0, competing=0.8, rng=seed)
        search(adata, event_value=1, adjust="age")
        row = om.get.survbal_curves(adata, quantiles=0.5, profiles={"age": 62}, times=300).iloc[0]
        estimates.append(np.log(row.incidence))
        errors.append(np.log(row.incidence / row.lower) / stats.norm.ppf(0.975))
    assert_allclose(np.mean(errors), np.std(estimates), rtol=0.2)
