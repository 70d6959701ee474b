"""What both procedures return, and the removal of factors from a matrix."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.famt.blocks import Table
from omistat_methods.famt.linear_model import Test

NULL_PVALUE = 0.05
"""Features with a larger p-value are taken to be null when factors are scored."""


@dataclass(frozen=True)
class FactorFit:
    """A feature is its linear model, plus `scale` × `scores` × `loadings`, plus noise."""

    raw: Test
    adjusted: Test
    scores: Floats
    """Samples × factors."""
    loadings: Floats
    """Factors × features, in units of `scale`."""
    uniqueness: Floats
    """The noise variance, in units of `scale` squared."""
    scale: Floats

    @property
    def n_factors(self) -> int:
        """Q."""
        return len(self.loadings)


def subtract_factors(table: Table, scores: Floats, loadings: Floats) -> Floats:
    """The matrix less `scores` × `loadings`."""
    return table.gather(_subtract, [loadings], scores, label="Adjusting")[0]


def estimate_scores(table: Table, centre: Floats, loadings: Floats, weights: Floats) -> Floats:
    """Samples × factors: each sample regressed on the loadings, by weighted least squares."""
    weighted = loadings * weights
    parts = table.stream(_project, [centre, weighted], label="Scoring samples")
    return sum(part for _, part in parts) @ np.linalg.pinv(weighted @ loadings.T, hermitian=True)


def _subtract(values: Floats, loadings: Floats, scores: Floats) -> tuple[Floats]:
    values -= scores @ loadings
    return (values,)


def _project(values: Floats, centre: Floats, weighted: Floats) -> Floats:
    values -= centre
    return values @ weighted.T
