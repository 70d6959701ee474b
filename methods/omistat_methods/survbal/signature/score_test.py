"""A permutation test of whether any taxa go with the outcome, be they few or many."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.shuffling import Batch, batches, shuffles
from omistat_methods.common.tasks import Rng, Runner
from omistat_methods.community.kernel_tests import share_as_large
from omistat_methods.survbal.hazards.regression import Regression
from omistat_methods.survbal.signature.adjustment import covariate_basis, log_ratios

# The statistic for few taxa is a log Bayes factor: two of them have z ~ N(0, 5).
_SPARSE_SLOPE, _SPARSE_ODDS = 0.4, 0.9
_CELLS_PER_TASK = 2**17
_FLOOR = 1e-18  # squares below this are rounding error


@dataclass(frozen=True)
class AssociationTest:
    """The sum of a data set's reciprocal ranks by two statistics, and its permutations' sums."""

    observed: float
    null: Floats
    pvalue: float


def score_test(
    cox: Regression, logs: Floats, count: int, rng: Rng, runner: Runner
) -> AssociationTest:
    """Permute the residuals of the model without taxa, within strata."""
    outcome, ratios = cox.outcome, log_ratios(logs, cox)
    fit = cox.lane(np.zeros(len(outcome)), cox.null_theta).residuals
    # Both halves estimate a residual's variance. It travels with the residual, so the test
    # holds where censoring makes some samples' residuals smaller than others'.
    variance = outcome.event + fit.weight[:, 0]
    shared = fit.slope[:, 0], variance / variance.sum(), covariate_basis(cox), ratios, ratios**2
    tasks = batches(count, _CELLS_PER_TASK // max(logs.shape), rng)
    permuted = runner.map(_permuted, tasks, outcome.stratum, *shared, label="Permutations")
    statistics = np.hstack([_statistics(np.arange(len(outcome))[None], *shared), *permuted])
    combined = np.sum(1 / (share_as_large(statistics) * (count + 1)), axis=0)
    return AssociationTest(combined[0], combined[1:], float(share_as_large(combined[None])[0, 0]))


def _permuted(batch: Batch, stratum: Ints, *shared: Floats) -> Floats:
    return _statistics(shuffles(stratum, batch), *shared)


def _statistics(
    orders: Ints, residual: Floats, variance: Floats, basis: Floats, ratios: Floats, squares: Floats
) -> Floats:
    """2 × orders: the evidence for many small effects, and for a few large ones."""
    residuals = residual[orders]
    residuals -= residuals @ basis @ basis.T
    lengths = np.sum(residuals**2, axis=1, keepdims=True)
    z_squared = (residuals @ ratios) ** 2 / np.maximum(
        lengths * (variance[orders] @ squares), _FLOOR
    )
    odds = np.exp(np.minimum(_SPARSE_SLOPE * z_squared, 600)) * (_SPARSE_ODDS / ratios.shape[1])
    return np.array([z_squared.sum(axis=1), np.log1p(odds).sum(axis=1)])
