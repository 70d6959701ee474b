"""What the signature and its test hold fixed: strata, covariates and sequencing depth."""

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_methods.survbal.hazards.regression import Regression

_LEAST_DEPTH_SPREAD = 0.01  # in natural logs; below it the table is as good as rarefied
_EVENTS_FOR_HINGES = 50  # two more coefficients would cost a smaller study too much
_CLEAR = 0.001  # a p-value; at 0.01 the taxa's own effect too often passed for that of depth


def depth_terms(depth: Floats, n_events: int) -> Floats:
    """Log depth, with hinges at its tertiles so that batches of different depth are covered."""
    logs = np.log(depth)[:, None]
    if logs.std() < _LEAST_DEPTH_SPREAD:
        return logs[:, :0]
    if n_events < _EVENTS_FOR_HINGES:
        return logs
    hinges = np.maximum(logs - np.quantile(logs, [1 / 3, 2 / 3]), 0)
    return np.hstack([logs, hinges[:, hinges.std(axis=0) >= _LEAST_DEPTH_SPREAD]])


def adjusted_model(regression: Regression, depth: Floats | None) -> Regression:
    """The proportional hazards model that stands for `regression`, given the depth if any."""
    outcome, columns = regression.outcome, [regression.covariates]
    if depth is not None:
        columns.append(depth_terms(depth, int(outcome.event.sum())))
    model = "cox" if regression.is_parametric else regression.model
    return Regression(model, outcome, np.hstack(columns))


def model_for_weights(regression: Regression, cox: Regression) -> Regression:
    """`cox` if its depth terms clearly predict the outcome, and otherwise `cox` without them.

    Depth goes with the community, so holding it fixed for nothing cost 0.004 of C-index.
    """
    plain, zero = adjusted_model(regression, None), np.zeros(len(cox.outcome))
    n_terms = cox.covariates.shape[1] - plain.covariates.shape[1]
    gain = cox.loglik(zero, cox.null_theta) - plain.loglik(zero, plain.null_theta)
    return cox if n_terms and scipy.special.chdtrc(n_terms, 2 * gain) < _CLEAR else plain


def covariate_basis(cox: Regression) -> Floats:
    """Orthonormal columns that span the covariates within strata."""
    covariates = _within_strata(cox.likelihood.fixed, cox)
    return scipy.linalg.orth(covariates, rcond=1e-7) if covariates.size else covariates


def log_ratios(logs: Floats, cox: Regression) -> Floats:
    """The part of the centred log-ratios that strata and covariates leave unexplained."""
    ratios = _within_strata(logs - logs.mean(axis=1, keepdims=True), cox)
    basis = covariate_basis(cox)
    return ratios - basis @ (basis.T @ ratios)


def _within_strata(columns: Floats, cox: Regression) -> Floats:
    centred, stratum = np.empty_like(columns), cox.outcome.stratum
    for members in (stratum == k for k in np.unique(stratum)):
        centred[members] = columns[members] - columns[members].mean(axis=0)
    return centred
