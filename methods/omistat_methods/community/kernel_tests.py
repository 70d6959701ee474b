"""Kernels from distances, the tail of their quadratic forms, and one p-value over several."""

import numpy as np
import scipy

from omistat_containers.arrays import Array, Floats

_TIE = 1e-10  # statistics this close, relatively, differ by rounding alone


def gower_centred(distances: Floats) -> Floats:
    """The doubly centred −d²/2, whose trace is PERMANOVA's total sum of squares."""
    centred = -(distances**2) / 2
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred


def matrix_root(matrix: Floats, smallest: float) -> Floats:
    """R such that R Rᵀ is the part of a symmetric matrix with eigenvalues above `smallest`."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors[:, values > smallest] * np.sqrt(values[values > smallest])


def permutation_pvalues(observed: Floats, permuted: Floats) -> tuple[Floats, float]:
    """Each kernel's p-value, and the omnibus: that of the smallest, by the same permutations.

    `permuted` is kernels × permutations.
    """
    # The data count as one of the permutations, so the omnibus compares like with like.
    pvalues = share_as_large(np.column_stack([observed, permuted]))
    smallest = pvalues.min(axis=0)
    return pvalues[:, 0], float(np.mean(smallest <= smallest[0]))


def share_as_large(statistics: Floats) -> Floats:
    """For each value, the share of its row that is at least as large."""
    below = [np.searchsorted(np.sort(row), row - _TIE * np.abs(row)) for row in statistics]
    return (statistics.shape[1] - np.array(below)) / statistics.shape[1]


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
