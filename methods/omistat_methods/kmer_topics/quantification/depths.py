"""Depths of genomes by Poisson likelihood: class counts have means depths @ copies + background."""

from typing import Any

import numpy as np
import scipy

from omistat_containers.arrays import Floats

TINY_MEAN = 1e-9
_MOST_STEPS = 200
_STEP_SIZES = 0.99 * 0.5 ** np.arange(30)  # short of the boundary, which EM could not leave


def rough_depths(counts: Floats, copies: Any, n_steps: int) -> Floats:
    """EM on sparse copies. It settles quickly between species, and slowly within them."""
    totals, seen = copies.sum(axis=1), np.flatnonzero(counts)
    copies, counts = copies[:, seen], counts[seen]
    by_class, depths = copies.T.tocsr(), np.ones(len(totals))
    for _ in range(n_steps):
        depths *= copies @ (counts / (by_class @ depths)) / totals
    return depths


def fit_depths(counts: Floats, copies: Floats, background: Floats) -> Floats:
    """Maximise the likelihood over depths ≥ 0, for a few genomes.

    EM alone crawls when genomes are alike, so each of its steps is followed by a Newton step.
    """
    totals, seen = copies.sum(axis=1), (counts > 0) & copies.any(axis=0)
    if not (n := counts[seen].sum()):
        return np.zeros(len(totals))
    profiles, x, rest = copies[:, seen] / totals[:, None], counts[seen] / n, background[seen] / n
    mix = np.full(len(totals), 1 / len(totals))

    def loss(weights: Floats) -> float:
        return weights.sum() - x @ np.log(np.maximum(weights @ profiles + rest, 1e-300))

    for _ in range(_MOST_STEPS):
        mix = mix * (profiles @ (x / (mix @ profiles + rest)))
        scores = profiles * (np.sqrt(x) / (mix @ profiles + rest))
        hessian, slope = scores @ scores.T, 1 - scores @ np.sqrt(x)
        hessian += np.diag(1e-9 * np.diag(hessian) + 1e-12)
        root = np.linalg.cholesky(hessian)
        target = root.T @ mix - scipy.linalg.solve_triangular(root, slope, lower=True)
        step = scipy.optimize.nnls(root.T, target, maxiter=30 * len(mix))[0] - mix
        if -slope @ step < 1e-13:
            break
        current = loss(mix)
        sizes = (size for size in _STEP_SIZES if loss(mix + size * step) <= current)
        mix = mix + next(sizes, 0) * step
    return np.where(mix < 1e-9, 0, mix) * n / totals


def depth_covariance(depths: Floats, copies: Floats, background: Floats) -> tuple[Floats, Floats]:
    """Of the depths, were words independent; and the classes' means."""
    means = depths @ copies + background + TINY_MEAN
    information = (copies / means) @ copies.T
    scale = 1 / np.sqrt(np.diag(information))
    scales = np.outer(scale, scale)
    return scales * np.linalg.pinv(scales * information, 1e-12, hermitian=True), means
