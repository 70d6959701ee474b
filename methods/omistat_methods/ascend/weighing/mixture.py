"""Learn from all pairs how common each explanation is, so that confounded data bring caution."""

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.ascend.weighing.explanations import EXPLANATION

_EM_STEPS = 100  # stopping early also keeps rare explanations alive
# With few pairs, plain causes get the benefit of the doubt.
_PSEUDO_COUNTS = np.array([1, 1, 1, 4, 0.3, 0.3, 0.3, 1])
_TINY = 1e-300


def fit_mixture(likelihoods: list[Floats], stands_for: list[Floats]) -> Floats:
    """The prior of each row of a likelihood, by EM. Both directions are alike.

    The pairs come in blocks, each of which is read twice while it is in the processor's cache.
    """
    weights, n_rows = np.full(len(EXPLANATION), 1 / len(EXPLANATION)), np.bincount(EXPLANATION)
    for _ in range(_EM_STEPS):
        totals = np.zeros(len(weights))
        for likelihood, count in zip(likelihoods, stands_for, strict=True):
            totals += likelihood @ (count / (weights @ likelihood + _TINY))
        counts = np.bincount(EXPLANATION, weights * totals) + _PSEUDO_COUNTS
        weights = (counts / counts.sum() / n_rows)[EXPLANATION]
    return weights


def posterior(likelihood: Floats, weights: Floats) -> Floats:
    """Explanations × pairs."""
    return likelihood * weights[:, None] / (weights @ likelihood + _TINY)
