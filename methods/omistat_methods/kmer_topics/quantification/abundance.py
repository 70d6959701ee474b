"""Depths of known genomes by Poisson likelihood, and intervals for their shares."""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Floats, Ints

Z_95 = 1.959963984540054
_TINY_MEAN = 1e-9
_MOST_STEPS = 200
_STEP_SIZES = 0.99 * 0.5 ** np.arange(30)  # short of the boundary, which EM could not leave


def fit_depths(counts: Floats, exposure: Floats) -> Floats:
    """Maximise the likelihood of counts with means `depths @ exposure`, over depths ≥ 0.

    EM alone crawls when genomes are alike, so each of its steps is followed by a Newton step.
    """
    totals = np.maximum(exposure.sum(axis=1), _TINY_MEAN)
    seen = (counts > 0) & exposure.any(axis=0)
    profiles, x = exposure[:, seen] / totals[:, None], counts[seen] / counts[seen].sum()
    mix = np.full(len(totals), 1 / len(totals))

    def loss(weights: Floats) -> float:
        return weights.sum() - x @ np.log(np.maximum(weights @ profiles, 1e-300))

    for _ in range(_MOST_STEPS):
        mix = mix * (profiles @ (x / (mix @ profiles)))
        scores = profiles * (np.sqrt(x) / (mix @ profiles))
        hessian, slope = scores @ scores.T, 1 - scores @ np.sqrt(x)
        hessian += np.diag(1e-9 * np.diag(hessian) + 1e-12)
        root = np.linalg.cholesky(hessian)
        target = root.T @ mix - scipy.linalg.solve_triangular(root, slope, lower=True)
        step = scipy.optimize.nnls(root.T, target, maxiter=30 * len(mix))[0] - mix
        if -slope @ step < 1e-14:
            break
        current = loss(mix)
        sizes = (size for size in _STEP_SIZES if loss(mix + size * step) <= current)
        mix = mix + next(sizes, 0) * step
    return np.where(mix < 1e-11, 0, mix) * counts[seen].sum() / totals


def confounded_groups(copies: Floats) -> Ints:
    """A label for each genome, shared by those whose words are combinations of one another's."""
    unit = copies / np.linalg.norm(copies, axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(unit @ unit.T)
    null = vectors[:, values < 1e-12 * values[-1]]
    return scipy.sparse.csgraph.connected_components(np.abs(null @ null.T) > 1e-7)[1]


@dataclass(frozen=True)
class Shares:
    """Shares with their standard errors and 95% limits."""

    share: Floats
    se: Floats
    lower: Floats
    upper: Floats


def estimate_shares(
    depths: Floats, exposure: Floats, sizes: Floats, design_effect: float, groups: Ints
) -> Shares:
    """Shares in proportion to `depths * sizes`. Confounded genomes get their group's limit.

    As in Wilson's interval, the variance is that at the limit, not at the estimate, so a rare
    genome that happened to give no read is still covered.
    """
    covariance, _ = _covariance(depths, exposure)
    total = depths @ sizes
    share = depths * sizes / total
    members = (groups[:, None] == groups).astype(float)
    joint = members @ share
    gradient = (members - joint[:, None]) * sizes / total
    variance = design_effect * np.maximum(0, ((gradient @ covariance) * gradient).sum(axis=1))
    # How fast the variance of a genome's amount grows with the amount. Limits lie a few reads
    # from the estimate, so it is taken there: at a depth of zero it can be arbitrarily steep.
    one_read = design_effect / np.maximum(exposure.sum(axis=1), _TINY_MEAN)
    nearby, means = _covariance(depths + Z_95**2 * one_read, exposure)
    influence = (members * sizes) @ nearby @ (exposure / means)
    growth = design_effect * (influence**2 * exposure).sum(axis=1) / (sizes * total)
    a = 1 + Z_95**2 * growth
    b = Z_95**2 * growth * (1 - 2 * joint) / 2
    centre, half = joint + b / a, np.sqrt(b**2 + a * Z_95**2 * variance) / a
    alone = members.sum(axis=1) == 1
    lower = np.where(alone, np.clip(centre - half, 0, share), 0)
    lower[lower < 1e-12] = 0
    upper = np.clip(centre + half, share, 1)
    return Shares(share, np.where(alone, np.sqrt(variance), np.nan), lower, upper)


def _covariance(depths: Floats, exposure: Floats) -> tuple[Floats, Floats]:
    """Of the depths, were words independent; and the classes' means."""
    means = depths @ exposure + _TINY_MEAN
    information = (exposure / means) @ exposure.T
    scale = 1 / np.sqrt(np.maximum(np.diag(information), 1e-300))
    scales = np.outer(scale, scale)
    covariance = scales * np.linalg.pinv(scales * information, 1e-12, hermitian=True)
    return covariance, means
