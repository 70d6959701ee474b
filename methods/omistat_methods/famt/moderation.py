"""Shrink the features' variances towards a common value (Smyth 2004)."""

import numpy as np
import scipy

from omistat_containers.arrays import Floats


def moderate(variances: Floats, df: int) -> tuple[Floats, float]:
    """Posterior variances and the prior's degrees of freedom, from the moments of the logs."""
    if len(variances) < 3:
        return variances, 0.0
    logs = np.log(variances) - _log_bias(df)
    excess = logs.var(ddof=1) - _trigamma(df / 2)
    if excess <= 1e-8:
        return np.full_like(variances, variances.mean()), np.inf
    prior_df = 2 * scipy.optimize.brentq(lambda x: _trigamma(x) - excess, 1e-4, 1e9)
    prior = np.exp(logs.mean() + _log_bias(prior_df))
    return (prior_df * prior + df * variances) / (prior_df + df), prior_df


def _log_bias(df: float) -> float:
    """The mean log of a χ² variable over its degrees of freedom."""
    return scipy.special.digamma(df / 2) - np.log(df / 2)


def _trigamma(x: float) -> float:
    return scipy.special.zeta(2, x)
