"""Shrink the features' variances towards a common value or a trend (Smyth 2004)."""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Floats

_TREND_TERMS, _FEATURES_PER_TERM = 4, 10  # a cubic, unless features are few


@dataclass(frozen=True)
class Moderated:
    """Posterior variances."""

    variance: Floats
    prior_df: float
    df: Floats
    """The feature's own and the prior's together."""


def moderate(rss: Floats, df: Floats, means: Floats | None = None) -> Moderated:
    """Fit the prior to the moments of the log variances, with a trend in the rank of `means`."""
    known = (df > 0) & (rss > 0)
    if (count := np.count_nonzero(known)) < 3:
        return Moderated(np.where(known, rss, np.nan) / np.maximum(df, 1), 0.0, np.maximum(df, 1))
    sizes, repeats = np.unique(df[known], return_counts=True)
    variances = rss[known] / df[known]
    logs = np.log(variances) - _log_bias(sizes)[np.searchsorted(sizes, df[known])]
    terms = 1 if means is None else int(np.clip(count // _FEATURES_PER_TERM, 1, _TREND_TERMS))
    trend = np.full(len(rss), logs.mean())
    if means is not None:
        powers = np.vander(2 * np.searchsorted(np.sort(means), means) / len(means) - 1, terms)
        trend = powers @ np.linalg.lstsq(powers[known], logs)[0]
    scatter = np.sum((logs - trend[known]) ** 2) / (count - terms)
    excess = scatter - _trigamma(sizes / 2) @ repeats / count
    if excess <= 1e-8:
        prior = np.exp(trend) * np.mean(variances / np.exp(trend[known]))
        return Moderated(prior, np.inf, df + np.inf)
    prior_df = 2 * scipy.optimize.brentq(lambda x: _trigamma(x) - excess, 1e-4, 1e9)
    prior = np.exp(trend + _log_bias(prior_df))
    return Moderated((prior_df * prior + rss) / (prior_df + df), prior_df, prior_df + df)


def _log_bias(df: Floats) -> Floats:
    """The mean log of a χ² variable over its degrees of freedom."""
    return scipy.special.digamma(df / 2) - np.log(df / 2)


def _trigamma(x: Floats) -> Floats:
    return scipy.special.zeta(2, x)
