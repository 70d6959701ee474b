"""The search against fitting every candidate."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from omistat_containers.outcome import SurvivalOutcome
from omistat_methods.common.tasks import Runner
from omistat_methods.survbal.balance.candidates import CandidateScreen
from omistat_methods.survbal.balance.search import BalanceSearch, StoppingRules
from omistat_methods.survbal.balance.step import balance_weights
from omistat_methods.survbal.hazards.regression import FAMILIES, Regression


def grow(regression, logs, n_steps, runner=None):
    rules = StoppingRules(1.0, -np.inf, logs.shape[1])
    search = BalanceSearch(regression, logs, rules, runner=runner)
    search.extend(n_steps)
    assert len(search.steps) == n_steps + 1
    return search.steps[1:]


def test_a_late_group_of_unbounded_risk_is_as_good_as_a_stratum(problem):
    regression, logs = problem("cox", 120, 12, seed=4)
    time, status = regression.outcome.time, regression.outcome.status.copy()
    entry, order = time * np.random.default_rng(0).uniform(0, 0.9, 120), np.argsort(time)
    group = np.isin(np.arange(120), order[60:62])
    status[group], entry[group] = 1, time[order[59:61]].mean()  # they fail as soon as they enter
    adjusted = Regression(
        "cox", SurvivalOutcome(time, status, entry, np.zeros(120, int)), group[:, None] * 1.0
    )
    stratified = Regression(
        "cox", SurvivalOutcome(time, status, entry, group * 1), np.empty((120, 0))
    )
    expected = grow(stratified, logs, 5, Runner(1))
    for runner in (Runner(1), None):
        steps = grow(adjusted, logs, 5, runner)
        assert steps[-1].taxa == expected[-1].taxa
        assert_allclose([s.z for s in steps], [s.z for s in expected], rtol=1e-4)


@pytest.mark.parametrize("model", FAMILIES)
def test_search_equals_fitting_every_candidate_to_the_end(problem, model):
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
def test_shortlisted_search_follows_the_full_one(problem, model, n, n_steps):
    regression, logs = problem(model, n, 90, seed=1)
    full, short = (grow(regression, logs, n_steps, runner) for runner in (Runner(1), None))
    assert full[-1].taxa == short[-1].taxa
    assert_allclose([step.z for step in short], [step.z for step in full], rtol=1e-3)


@pytest.mark.parametrize("model", FAMILIES)
def test_search_ignores_what_the_covariates_explain(problem, model):
    regression, logs = problem(model, 80, 60, seed=2)
    explained = regression.covariates * np.random.default_rng(0).normal(0, 0.05, 60)
    plain, shifted = (grow(regression, table, 8) for table in (logs, logs + explained))
    assert plain[-1].taxa == shifted[-1].taxa
    assert_allclose([step.z for step in shifted], [step.z for step in plain], rtol=1e-3)


@pytest.mark.parametrize("model", ["cox", "fine_gray"])
def test_no_pair_beats_its_bound(problem, model):
    regression, logs = problem(model, 150, 12, seed=3, effect=1.5)
    regression = Regression(model, regression.outcome, np.empty((150, 0)))
    table = np.pad(logs - logs.mean(axis=0), [(0, 0), (0, 2)])
    screen, left_out = CandidateScreen(regression, table), 0
    for i, j, _ in zip(*screen.pairs, strict=True):
        ratio = table[:, i] - table[:, j]
        theta = regression.fit(ratio, regression.null_theta)
        z = abs(theta[0]) * np.sqrt(regression.lane(ratio, theta).information[0, 0, 0])
        kept = list(zip(*screen.possible_pairs(z)[:2], strict=True))
        assert (i, j) in kept
        left_out += 66 - len(kept)
    assert left_out > 500
