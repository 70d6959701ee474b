"""MiRKAT-S: kernel score tests of a whole community against a Cox model's residuals."""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Array, Floats, Ints
from omistat_methods.common.tasks import Rng, Runner
from omistat_methods.survbal.regression import Regression
from omistat_methods.survbal.resampling import Batch, batches, shuffles
from omistat_methods.survbal.risk_sets import at_risk

_FEWEST_FOR_ANALYTIC = 100
_PERMUTATIONS_PER_TASK = 250
_TIE = 1e-10


@dataclass(frozen=True)
class CommunityTest:
    """Results by kernel, and over all kernels. Those of permutations are NaN without any."""

    statistic: Floats
    pvalue: Floats
    pvalue_analytic: Floats
    pvalue_permutation: Floats
    omnibus: float
    cauchy: float


def bray_curtis(counts: Floats) -> Floats:
    """Distances between proportions."""
    proportions = counts / counts.sum(axis=1, keepdims=True)
    distance = scipy.spatial.distance
    return distance.squareform(distance.pdist(proportions, "cityblock")) / 2


def jaccard(counts: Floats) -> Floats:
    """Distances between the sets of taxa present."""
    present = (counts > 0).astype(float)
    shared, richness = present @ present.T, present.sum(axis=1)
    return 1 - shared / (richness[:, None] + richness - shared)


def aitchison(logs: Floats) -> Floats:
    """Euclidean distances between centred log-ratios."""
    distance = scipy.spatial.distance
    return distance.squareform(distance.pdist(logs - logs.mean(axis=1, keepdims=True)))


def gower_kernel(distances: Floats) -> Floats:
    """The doubly centred −d²/2, with its negative eigenvalues set to zero."""
    kernel = -(distances**2) / 2
    kernel -= kernel.mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    root = _root(kernel, 0.0)
    return root @ root.T


def _root(matrix: Floats, smallest: float) -> Floats:
    """R such that R Rᵀ is the part of a symmetric matrix with eigenvalues above `smallest`."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors[:, values > smallest] * np.sqrt(values[values > smallest])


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
    tested = runner.map(_analytic_test, distances, residuals, noise, label="Kernels")
    kernels = [kernel for kernel, _, _ in tested]
    statistic, analytic = np.array([numbers for _, *numbers in tested]).T
    if not n_permutations:
        unknown = np.full(len(kernels), np.nan)
        return CommunityTest(statistic, analytic, analytic, unknown, np.nan, cauchy(analytic))

    tasks = batches(n_permutations, _PERMUTATIONS_PER_TASK, rng)
    shared = kernels, residuals, cox.outcome.stratum
    permuted = runner.map(_permuted_statistics, tasks, *shared, label="Community permutations")
    # The data count as one of the permutations, so the omnibus compares like with like.
    statistics = np.hstack([statistic[:, None], *permuted])
    below = np.array([np.searchsorted(np.sort(row), row * (1 - _TIE)) for row in statistics])
    pvalues = (n_permutations + 1 - below) / (n_permutations + 1)
    smallest = pvalues.min(axis=0)
    pvalue = analytic if len(residuals) >= _FEWEST_FOR_ANALYTIC else pvalues[:, 0]
    omnibus = float(np.mean(smallest <= smallest[0]))
    return CommunityTest(statistic, pvalue, analytic, pvalues[:, 0], omnibus, cauchy(pvalue))


def _null_model(cox: Regression, theta: Floats) -> tuple[Floats, Floats]:
    """Martingale residuals, and a matrix N that makes them N · (standard normals)."""
    n, model = len(cox.outcome), cox.likelihood
    fit, covariates = cox.lane(np.zeros(n), theta).residuals, model.fixed
    shares = at_risk(model.risk, fit.relative_risk[:, 0], np.eye(n)) * fit.inverse_total
    variance = np.diag(fit.weight[:, 0]) - shares.T @ shares
    own = np.where(np.diag(variance) < 1e-12, 1e-10, np.diag(variance))
    along = variance @ covariates
    noise = _root(variance - along @ np.linalg.pinv(covariates.T @ along) @ along.T, 1e-12)
    basis = np.linalg.qr(np.sqrt(own)[:, None] * covariates)[0]
    return fit.slope[:, 0], noise - basis @ (basis.T @ noise)


def _analytic_test(
    distances: Floats, residuals: Floats, noise: Floats
) -> tuple[Floats, float, float]:
    """The kernel, its Q, and the p-value of Q over the residuals' sum of squares."""
    kernel = gower_kernel(distances)
    statistic = float(residuals @ kernel @ residuals)
    ratio = statistic / (residuals @ residuals or 1)
    weights = np.linalg.eigvalsh(noise.T @ (kernel @ noise - ratio * noise))
    return kernel, statistic, chance_positive(weights)


def _permuted_statistics(
    batch: Batch, kernels: list[Floats], residuals: Floats, stratum: Ints
) -> Floats:
    permuted = residuals[shuffles(stratum, batch)]
    return np.array([np.sum(permuted @ kernel * permuted, axis=1) for kernel in kernels])


def chance_positive(weights: Array) -> float:
    """Pr(Σ weights · χ²₁ > 0), with the same relative accuracy however small it is.

    It is (1/π) ∫ Re[M(s) / s] dt along s = c + it, for the moment generating function M. With c
    at the saddle point the integrand neither cancels nor underflows.
    """
    weights = weights[np.abs(weights) > 1e-12 * np.abs(weights).max(initial=0)]
    if not (weights < 0).any():
        return 1.0
    if not (weights > 0).any():
        return float(np.finfo(float).tiny)
    weights = weights / weights.max()
    saddle = scipy.optimize.brentq(
        lambda s: s * np.sum(weights / (1 - 2 * s * weights)) - 1, 0, 0.5 - 1e-12
    )
    tilted = weights / (1 - 2 * saddle * weights)
    width, step = (2 * np.sum(tilted**2) + saddle**-2) ** -0.5, 0.05
    u = np.arange(0, 30, step)  # t = width · sinh(u) makes the tail fall exponentially
    t = width * np.sinh(u)
    ratio = np.exp(-np.log(1 - 2j * np.outer(t, tilted)).sum(axis=1) / 2) / (saddle + 1j * t)
    integrand = ratio.real * width * np.cosh(u)
    area = step * (integrand.sum() - integrand[0] / 2) / np.pi
    chance = np.exp(-np.log1p(-2 * saddle * weights).sum() / 2) * area
    return float(np.clip(chance, np.finfo(float).tiny, 1))


def cauchy(pvalues: Floats) -> float:
    """Liu and Xie's combination. A p-value of 1, as from a constant kernel, would veto the rest."""
    if (pvalues == 1).all():
        return 1.0
    mean = np.mean(1 / np.tan(np.pi * np.maximum(pvalues[pvalues < 1], 1e-300)))
    return float(np.arctan2(1, mean) / np.pi)
