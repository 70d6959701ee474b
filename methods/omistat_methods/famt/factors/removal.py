"""What both procedures return, and the removal of factors from a matrix."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_methods.famt.model.blocks import FeatureBlocks
from omistat_methods.famt.model.f_test import FTest

NULL_PVALUE = 0.05
"""Features with a larger p-value are taken to be null when factors are scored."""


@dataclass(frozen=True)
class FactorFit:
    """A feature is its linear model, plus `scale` × `scores` × `loadings`, plus noise."""

    raw: FTest
    adjusted: FTest
    scores: Floats
    """Samples × factors."""
    loadings: Floats
    """Factors × features, in units of `scale`."""
    uniqueness: Floats
    """The noise variance, in units of `scale` squared."""
    scale: Floats
    informative: Bools
    """The features from which the factors were found."""

    @property
    def n_factors(self) -> int:
        """Q."""
        return len(self.loadings)


def subtract_factors(table: FeatureBlocks, scores: Floats, loadings: Floats) -> Floats:
    """The matrix less `scores` × `loadings`."""
    return table.gather(_subtract, [loadings], scores, label="Adjusting")[0]


def estimate_scores(
    table: FeatureBlocks, centre: Floats, loadings: Floats, weights: Floats
) -> Floats:
    """Samples × factors: each sample's observed values regressed on the weighted loadings."""
    n, q = table.shape[0], len(loadings)
    sums, grams = np.zeros((n, q)), np.zeros((n, q, q))
    for _, parts in table.stream(_project, [centre, loadings, weights], label="Scoring samples"):
        sums += parts[0]
        grams += parts[1]
    return np.einsum("ikl,il->ik", np.linalg.pinv(grams, hermitian=True), sums) if q else sums


def _subtract(values: Floats, loadings: Floats, scores: Floats) -> tuple[Floats]:
    values -= scores @ loadings
    return (values,)


def _project(
    values: Floats, centre: Floats, loadings: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    values -= centre
    gaps, weighted = np.isnan(values), loadings * weights
    values[gaps] = 0
    grams = np.tile(weighted @ loadings.T, (len(values), 1, 1))
    for i in np.flatnonzero(gaps.any(axis=1)):
        grams[i] = weighted[:, ~gaps[i]] @ loadings[:, ~gaps[i]].T
    return values @ weighted.T, grams
