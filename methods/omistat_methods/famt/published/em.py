"""The authors' EM fit of a factor model, for several numbers of factors in the same readings.

A model is kept as weights on the samples, from which a block's loadings are one product.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats
from omistat_containers.errors import warn
from omistat_containers.messages import Argument
from omistat_methods.famt.factors.spectrum import Residuals, to_unit_residuals
from omistat_methods.famt.model.linear import LinearModel

SMALLEST_UNIQUENESS = 1e-10
_MOST_ITERATIONS = 2000


@dataclass(frozen=True)
class FactorModel:
    """The state after an M step and the E step that follows it."""

    weights: Floats
    """Samples × factors: a feature's loadings are these times its unit residuals."""
    uniqueness: Floats
    scores: Floats
    score_covariance: Floats

    def next_step(self) -> tuple[Floats, Floats]:
        """The next M step's weights, and the second moments of the scores."""
        n = len(self.scores)
        moments = self.score_covariance + self.scores.T @ self.scores / n
        return self.scores @ np.linalg.inv(moments) * np.sqrt(n - 1) / n, moments


def fit_em(
    residuals: Residuals, null: Bools, axes: Floats, sizes: list[int], tolerance: float
) -> dict[int, FactorModel]:
    """A model for each number of factors, started at the principal axes and scored on `null`."""
    models = _iterate(residuals, null, {k: (axes[:, :k], np.eye(k)) for k in sizes})
    for _ in range(_MOST_ITERATIONS):
        new = _iterate(residuals, null, {k: models[k].next_step() for k in sizes})
        sizes = [
            k for k in sizes if np.mean((new[k].uniqueness - models[k].uniqueness) ** 2) > tolerance
        ]
        models |= new
        if not sizes:
            return models
    warn(
        f"The EM fit had not converged after {_MOST_ITERATIONS:,} steps.",
        ("Raise ", Argument("tolerance", bare=True), "."),
    )
    return models


def _iterate(
    residuals: Residuals, null: Bools, steps: dict[int, tuple[Floats, Floats]]
) -> dict[int, FactorModel]:
    n, m = residuals.table.shape
    weights = np.hstack([weights for weights, _ in steps.values()])
    moments = [moments for _, moments in steps.values()]
    uniqueness, sums = np.empty((len(steps), m)), np.zeros_like(weights)
    arguments = [residuals.keep_tested, null], residuals.model, weights, moments
    for features, (part, added) in residuals.table.stream(_step, *arguments, label="EM"):
        uniqueness[:, features] = part
        sums += added
    models = {}
    for i, (k, columns) in enumerate(zip(steps, _columns(moments), strict=True)):
        covariance = scipy.linalg.inv(np.eye(k) + weights[:, columns].T @ sums[:, columns])
        scores = np.sqrt(n - 1) * sums[:, columns] @ covariance
        models[k] = FactorModel(weights[:, columns], uniqueness[i], scores, covariance)
    return models


def _step(
    values: Floats,
    keep_tested: Bools,
    null: Bools,
    model: LinearModel,
    weights: Floats,
    moments: list[Floats],
) -> tuple[Floats, Floats]:
    """A block's uniquenesses ψ, and its share of C Ψ⁻¹ B over the null features."""
    unit = to_unit_residuals(values, keep_tested, model)
    loadings = weights.T @ unit
    uniqueness = np.empty((len(moments), unit.shape[1]))
    for i, rows in enumerate(_columns(moments)):
        common = np.einsum("kj,kj->j", np.dot(moments[i], loadings[rows]), loadings[rows])
        uniqueness[i] = np.maximum(1 - common, SMALLEST_UNIQUENESS)
        loadings[rows] *= null / uniqueness[i]
    return uniqueness, unit @ loadings.T


def _columns(moments: list[Floats]) -> list[slice]:
    ends = np.cumsum([len(block) for block in moments])
    return [slice(end - len(block), end) for end, block in zip(ends, moments, strict=True)]
