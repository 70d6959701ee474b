"""The partial correlations of all pairs, and their p-values by the linear model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats
from omistat_methods.associate.screening.adjustment import Adjusted, Strata, Stratum
from omistat_methods.caft.detection.cells import log_sizes, split_cells
from omistat_methods.caft.detection.combining import cauchy
from omistat_methods.caft.detection.scores import MID, SCORE_NAMES, four_scores, middle
from omistat_methods.caft.detection.tails import normal_p
from omistat_methods.preprocessing.composition import Composition

_FEWEST_DF = 2


@dataclass(frozen=True)
class PairSide:
    """The columns of one table, ready to be multiplied with another's."""

    by_stratum: list[Adjusted]
    varies_within: Bools
    n_scores: int = 1
    """A composition has several columns for each taxon, score by score."""

    @classmethod
    def of(cls, values: Floats, strata: Strata) -> Self:
        """From samples × features."""
        return cls([level.adjusted(values) for level in strata.used], strata.varies_within(values))

    @classmethod
    def of_scores(cls, scores: Floats, strata: Strata) -> Self:
        """From `unthinned_scores`. As in CAFT, the partner alone decides the stratum."""
        follows = np.ones(scores.shape[1] // len(SCORE_NAMES), bool)
        return cls([level.adjusted(scores) for level in strata.used], follows, len(SCORE_NAMES))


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


def correlate(values: Floats, features: PairSide, strata: Strata) -> Floats:
    """Effects and p-values, as 2 × partners × features, of samples × some partners."""
    partners = PairSide.of(values, strata)
    results = [
        _in_stratum(*sides, features.n_scores)
        for sides in zip(partners.by_stratum, features.by_stratum, strata.used, strict=True)
    ]
    if len(results) == 1:
        return results[0]
    return np.where(np.outer(partners.varies_within, features.varies_within), *results[::-1])


def _in_stratum(partners: Adjusted, features: Adjusted, stratum: Stratum, n_scores: int) -> Floats:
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
    p = normal_p(r * np.sqrt(np.maximum(df, 0) + 1)).reshape(shape).swapaxes(0, 1)
    return np.array([r.reshape(shape)[:, MID], cauchy(p, np.ones((n_scores, 1, 1)))])
