"""The partial correlations of all pairs, and their p-values by the linear model."""

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_methods.associate.screening.adjustment import Adjusted, Stratum
from omistat_methods.caft.detection.cells import log_sizes, split_cells
from omistat_methods.caft.detection.combining import cauchy
from omistat_methods.caft.detection.scores import MID, SCORE_NAMES, four_scores, middle
from omistat_methods.caft.detection.tails import normal_p
from omistat_methods.preprocessing.composition import Composition

_FEWEST_DF = 2


def unthinned_scores(table: Composition) -> tuple[Floats, Floats]:
    """Samples × (scores × taxa), and the log depth to adjust them for in place of thinning."""
    blocks = split_cells(table.values)
    sizes, parts = log_sizes(blocks, table.totals), []
    for cells in blocks:
        scaled = cells.value / np.exp(sizes)[cells.sample]
        levels = -np.expm1(-scaled / cells.quartiles(scaled))
        carrier_mean = cells.by_cell(cells.total(middle(levels)) / cells.carriers)
        scores = cells.matrix(four_scores(1.0, levels, carrier_mean))
        parts.append(scores.reshape(len(sizes), len(SCORE_NAMES), -1))
    depth = sizes if table.kind == "counts" else sizes - np.log(table.limits)
    return np.concatenate(parts, axis=2).reshape(len(sizes), -1), depth


def normal_ranks(values: Floats) -> Floats:
    """Each column's ranks as normal quantiles, so that outliers make no discoveries."""
    ranks = scipy.stats.rankdata(values, axis=0, nan_policy="omit")
    return scipy.special.ndtri((ranks - 0.5) / np.count_nonzero(~np.isnan(values), axis=0))


def correlate(
    values: Floats, features: list[Adjusted], strata: list[Stratum], n_scores: int
) -> Floats:
    """Effects and p-values, as 2 × partners × features, of samples × some partners.

    `features` are adjusted for each stratum, and hold `n_scores` columns for each, score by score.
    With two strata, the effect is that of the one with the smaller p-value.
    """
    first, *others = (
        in_stratum(stratum.adjusted(values), adjusted, stratum, n_scores)
        for stratum, adjusted in zip(strata, features, strict=True)
    )
    if not others:
        return first
    (second,) = others
    effect = np.where(np.isnan(second[1]) | (first[1] < second[1]), first[0], second[0])
    return np.array([effect, over_strata([first[1], second[1]])])


def over_strata(pvalues: list[Floats]) -> Floats:
    """Fisher's combination of two independent p-values, or the only one that is not NaN."""
    if len(pvalues) == 1:
        return pvalues[0]
    product = np.maximum(pvalues[0] * pvalues[1], 1e-300)
    return np.where(np.isnan(product), np.fmin(*pvalues), product * (1 - np.log(product)))


def in_stratum(partners: Adjusted, features: Adjusted, stratum: Stratum, n_scores: int) -> Floats:
    """`correlate` for one stratum. Gaps leave each pair the samples that have both."""
    x, y = partners.values, features.values
    r, n = x.T @ y, np.array(float(len(x)))
    is_known = np.outer(x.any(axis=0), y.any(axis=0)) & stratum.is_testable
    if partners.observed is not None or features.observed is not None:
        in_x = np.ones_like(x) if partners.observed is None else partners.observed
        in_y = np.ones_like(y) if features.observed is None else features.observed
        n = in_x.T @ in_y
        r /= np.sqrt(np.maximum(((x**2).T @ in_y) * (in_x.T @ y**2), 1e-300))
    df = n - stratum.rank - 1
    r = np.where(is_known & (df >= _FEWEST_DF), np.clip(r, -1, 1), np.nan)
    if n_scores == 1:
        return np.array([r, scipy.special.betainc(np.maximum(df, 1) / 2, 0.5, 1 - r**2)])
    shape = len(r), n_scores, -1
    # The normal deviate of the t-test, near enough to pick candidates and far quicker.
    z = np.sqrt(np.maximum(df - 0.5, 0) * -np.log(np.maximum(1 - r**2, 1e-300)))
    p = normal_p(z).reshape(shape).swapaxes(0, 1)
    effect = r.reshape(shape)[:, MID]
    return np.array(
        [effect, np.where(np.isnan(effect), np.nan, cauchy(p, np.ones((n_scores, 1, 1))))]
    )
