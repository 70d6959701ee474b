"""MiRKAT-S: kernel score tests of a whole community against a Cox model's residuals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.shuffling import Batch, batches, shuffles
from omistat_methods.common.tasks import Rng, Runner
from omistat_methods.community.kernel_tests import (
    cauchy,
    chance_positive,
    gower_centred,
    matrix_root,
    permutation_pvalues,
)
from omistat_methods.survbal.hazards.regression import Regression
from omistat_methods.survbal.hazards.risk_sets import at_risk

_FEWEST_FOR_ANALYTIC = 100
_PERMUTATIONS_PER_TASK = 250


@dataclass(frozen=True)
class CommunityTest:
    """Results by kernel, and over all kernels. Those of permutations are NaN without any."""

    statistic: Floats
    pvalue: Floats
    pvalue_analytic: Floats
    pvalue_permutation: Floats
    omnibus: float
    cauchy: float


def community_test(
    cox: Regression,
    theta: Floats,
    distances: list[Floats],
    n_permutations: int,
    rng: Rng,
    runner: Runner,
) -> CommunityTest:
    """Test each matrix of distances against the fit θ of the covariates."""
    residuals, noise = _null_model(cox, theta)
    shared: tuple[Any, ...] = residuals, noise, noise.T @ noise
    tested = runner.map(_analytic_test, distances, *shared, label="Kernels")
    roots = [root for root, _, _ in tested]
    statistic, analytic = np.array([numbers for _, *numbers in tested]).T
    if not n_permutations:
        unknown = np.full(len(roots), np.nan)
        return CommunityTest(statistic, analytic, analytic, unknown, np.nan, cauchy(analytic))

    tasks = batches(n_permutations, _PERMUTATIONS_PER_TASK, rng)
    shared = roots, residuals, cox.outcome.stratum
    permuted = runner.map(_permuted_statistics, tasks, *shared, label="Community permutations")
    by_permutation, omnibus = permutation_pvalues(statistic, np.hstack(permuted))
    pvalue = analytic if len(residuals) >= _FEWEST_FOR_ANALYTIC else by_permutation
    return CommunityTest(statistic, pvalue, analytic, by_permutation, omnibus, cauchy(pvalue))


def _null_model(cox: Regression, theta: Floats) -> tuple[Floats, Floats]:
    """Martingale residuals, and a matrix N that makes them N · (standard normals)."""
    n, model = len(cox.outcome), cox.likelihood
    fit, covariates = cox.lane(np.zeros(n), theta).residuals, model.fixed
    shares = at_risk(model.risk, fit.relative_risk[:, 0], np.eye(n)) * fit.inverse_total
    variance = np.diag(fit.weight[:, 0]) - shares.T @ shares
    own = np.where(np.diag(variance) < 1e-12, 1e-10, np.diag(variance))
    along = variance @ covariates
    variance -= along @ np.linalg.pinv(covariates.T @ along) @ along.T
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(variance, tol=1e-12, lower=True)
    noise = np.tril(factor)[np.argsort(order), :rank]  # any root serves, and this is the cheapest
    basis = np.linalg.qr(np.sqrt(own)[:, None] * covariates)[0]
    return fit.slope[:, 0], noise - basis @ (basis.T @ noise)


def _analytic_test(
    distances: Floats, residuals: Floats, noise: Floats, noise_products: Floats
) -> tuple[Floats, float, float]:
    """A root of the kernel, Q, and the p-value of Q over the residuals' sum of squares."""
    root = matrix_root(gower_centred(distances), 0.0)
    statistic, seen = float(np.sum((residuals @ root) ** 2)), noise.T @ root
    ratio = statistic / (residuals @ residuals or 1)
    weights = np.linalg.eigvalsh(seen @ seen.T - ratio * noise_products)
    return root, statistic, chance_positive(weights)


def _permuted_statistics(
    batch: Batch, roots: list[Floats], residuals: Floats, stratum: Ints
) -> Floats:
    permuted = residuals[shuffles(stratum, batch)]
    return np.array([np.sum((permuted @ root) ** 2, axis=1) for root in roots])
