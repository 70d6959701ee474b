"""The fast numerics against plain formulas over all pairs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

from omistat_methods.caft.gehan.centre import centre
from omistat_methods.caft.gehan.scores import RankedTimes
from omistat_methods.caft.gehan.solver import fit_gehan
from omistat_methods.caft.gehan.sorting import resort
from omistat_methods.caft.gehan.times import censored_times


def problem(seed, n, p, *, rarefied=False):
    rng = np.random.default_rng(seed)
    x = np.where(np.arange(p) % 2, rng.normal(size=(n, p)), rng.integers(2, size=(n, p)))
    counts = rng.negative_binomial(0.5, 0.1, (1, n)).astype(float)
    depth = np.full(n, 1000.0) if rarefied else rng.integers(500, 5000, n).astype(float)
    return censored_times(counts, depth), x - x.mean(axis=0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("n", "p", "options"),
    [
        (30, 1, {}),
        (30, 3, {}),
        (30, 3, {"rarefied": True}),
        (12, 2, {}),
        (35, 9, {}),
    ],
)
def test_the_minimum_equals_a_linear_programme(seed, n, p, options):
    times, x = problem(seed, n, p, **options)
    beta = fit_gehan(times, x, 1e-4, np.zeros((1, p)), np.zeros((1, n)))[0]
    weights = np.outer(times.event, np.ones(n))
    i, k = np.nonzero(weights)
    gaps, steps = times.time[0, k] - times.time[0, i], x[k] - x[i]
    best = optimize.linprog(
        np.r_[np.zeros(p), weights[i, k]],
        sparse.hstack([-steps, -sparse.eye(len(i))]),
        -gaps,
        bounds=[(None, None)] * p + [(0, None)] * len(i),
    ).x[:p]

    def objective(b):
        return weights[i, k] @ np.maximum(gaps - steps @ b, 0) + 1e-4 / 2 * b @ b

    assert objective(beta) <= objective(best) + 1e-10


@pytest.mark.parametrize("options", [{}, {"rarefied": True}])
def test_scores_equal_their_definitions(options):
    times, x = problem(0, 25, 2, **options)
    fitted = x @ [0.3, 0]
    residual, event = times.time[0] - fitted, times.event[0]
    above = residual[None, :] - residual[:, None]
    h = np.where(np.abs(above) < 1e-8, 0.5, above > 0)
    pair = event[:, None] * h
    at_risk = (h > 0) * 1.0
    risk_mean = at_risk @ x / at_risk.sum(axis=1, keepdims=True)
    sums = (event * at_risk.sum(axis=1))[:, None] * (x - risk_mean)
    exposure = (at_risk * event[:, None]).T
    compensator = exposure.sum(axis=1)[:, None] * x - exposure @ risk_mean

    ranked = RankedTimes(times, fitted[None])
    assert_allclose(ranked.rank_scores()[0], (pair - pair.T).sum(axis=1), atol=1e-9)
    expected = [sums, (sums - compensator)]
    assert_allclose(np.squeeze(ranked.martingale_terms(x)), expected, atol=1e-9)


@pytest.mark.parametrize("size", [1, 2, 30, 5000])
def test_sorting_copes_with_ties_and_clusters(size):
    rng = np.random.default_rng(size)
    for values in (
        rng.normal(size=size),
        rng.integers(3, size=size) * 1.0,
        rng.integers(3, size=size) + 1e-13 * rng.normal(size=size),
        0.5 ** rng.integers(1000, size=size),
    ):
        order, keys = np.arange(size, dtype=np.uint32), np.empty(size)
        resort(values, order, keys, np.empty(5 * size + 2, np.uint32))
        assert list(keys) == list(values[order]) == sorted(values)
        assert len(set(order)) == size


def test_the_centre_is_affine_equivariant():
    rng = np.random.default_rng(0)
    points, matrix, shift = rng.standard_t(3, (50, 3)), rng.normal(size=(3, 3)), rng.normal(size=3)
    assert_allclose(centre(points @ matrix + shift), centre(points) @ matrix + shift, atol=1e-10)


def test_the_centre_of_degenerate_points():
    assert_allclose(centre(np.ones((5, 2))), [1, 1])
    assert_allclose(centre(np.outer([0.0, 1, 2, 7, 9], [1, 2])), [2, 4], atol=1e-10)
    assert np.isnan(centre(np.eye(2))).all()


def test_singletons_at_equal_depth_converge_to_no_effect():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=(15, 3)).astype(float)
    counts = (rng.random((300, 15)) < 0.2).astype(float)
    times = censored_times(counts, np.full(15, 30.0))
    beta = fit_gehan(times, x - x.mean(axis=0), 0.15, np.zeros((300, 3)), np.zeros((300, 15)))
    assert_allclose(beta, 0, atol=1e-10)
