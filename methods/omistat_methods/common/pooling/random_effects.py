"""DerSimonian and Laird's random-effects meta-analysis, for many features at once."""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Floats, Ints

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class PooledEffects:
    """By feature."""

    effect: Floats
    se: Floats
    pvalue: Floats
    """Of no effect in any cohort."""
    pvalue_mean: Floats
    """Of effects that average zero over cohorts like these (Hartung and Knapp)."""
    tau: Floats
    """The standard deviation of the cohorts' true effects."""
    i2: Floats
    """The share of the scatter among cohorts that exceeds chance."""
    n_cohorts: Ints


def pool(effects: Floats, se: Floats) -> PooledEffects:
    """Pool features × cohorts. NaN marks no estimate; each feature needs at least two."""
    known = ~np.isnan(effects + se)
    n_cohorts = known.sum(axis=1)
    df = n_cohorts - 1
    effects, variance = np.where(known, effects, 0), np.where(known, se**2, np.inf)

    _, scatter, precision = _average(effects, 1 / variance)
    excess = np.maximum(scatter - df, 0)
    tau2 = excess / (precision - (variance**-2).sum(axis=1) / precision)

    mean, scatter, precision = _average(effects, 1 / (variance + tau2[:, None]))
    z = np.abs(mean) * np.sqrt(precision)
    t = z / np.sqrt(np.maximum(scatter / df, np.finfo(float).tiny))
    return PooledEffects(
        effect=mean,
        se=precision**-0.5,
        pvalue=2 * scipy.special.ndtr(-z),
        pvalue_mean=2 * scipy.special.stdtr(df, -t),
        tau=np.sqrt(tau2),
        i2=excess / (excess + df),
        n_cohorts=n_cohorts,
    )


def normal_se(effect: Floats, se: Floats, df: Floats | float) -> Floats:
    """Widen the standard error of a t-test until the normal tail gives the same p-value."""
    # The ratio of t to z levels off towards 0, and beyond 30 the tail may underflow.
    t = np.clip(np.abs(effect) / se, 1e-3, 30)
    return se * t / -scipy.special.ndtri(scipy.special.stdtr(df, -t))


def _average(effects: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The weighted mean, the weighted sum of squares around it, and the total weight."""
    total = weights.sum(axis=1)
    mean = (weights * effects).sum(axis=1) / total
    return mean, (weights * (effects - mean[:, None]) ** 2).sum(axis=1), total
