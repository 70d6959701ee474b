"""The factors' values along the tested directions, by robust regression across features.

Throughout, `effects` is d × features and `loadings` is q × features, both in units of each
feature's noise. The values A are d × q.
"""

from collections.abc import Callable

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_methods.common.tasks import spans
from omistat_methods.famt.model.linear import squares

_MOST_FITS, _TOLERANCE = 50, 1e-6
_HUBER_QUANTILE, _BISQUARE_QUANTILE = 0.82, 0.998
_CLEARLY_BETTER = 1.1
_TILE = 4096


def factor_values(effects: Floats, loadings: Floats) -> Floats:
    """Huber's fit refined by the bisquare, unless a start from zero explains more features."""
    d, m = effects.shape
    median, huber_cut, bisquare_cut = scipy.special.chdtri(
        d, 1 - np.array([0.5, _HUBER_QUANTILE, _BISQUARE_QUANTILE])
    )

    def spread(distances: Floats) -> float:
        return max(float(np.median(distances)) / np.sqrt(median), 1e-12)

    def huber(distances: Floats, _: Floats) -> Floats:
        cut = spread(distances) * np.sqrt(huber_cut)
        return cut / np.maximum(distances, cut)

    def bisquare_at(distances: Floats, tau: float) -> Floats:
        return np.maximum(1 - distances**2 / (tau**2 * bisquare_cut), 0) ** 2

    def bisquare(distances: Floats, values: Floats) -> Floats:
        return bisquare_at(distances, min(spread(distances), np.sqrt(1 + np.sum(values**2) / d)))

    _, weights = _reweight(effects, loadings, np.ones(m), huber)
    first, _ = _reweight(effects, loadings, weights, bisquare)
    second, _ = _reweight(effects, loadings, bisquare_at(np.sqrt(squares(effects)), 1), bisquare)
    support = [_null_support(effects, loadings, values) for values in (first, second)]
    return second if support[1] > _CLEARLY_BETTER * support[0] else first


def undo_attenuation(values: Floats, loadings: Floats, noise: float) -> Floats:
    """Noise in the loadings, of total variance `noise`, pulls A to zero: at most double it."""
    strength, axes = np.linalg.eigh(loadings @ loadings.T / noise)
    return values @ (axes / np.maximum(1 - 1 / np.maximum(strength, 1), 0.5)) @ axes.T


def _reweight(
    effects: Floats, loadings: Floats, weights: Floats, weigh: Callable[[Floats, Floats], Floats]
) -> tuple[Floats, Floats]:
    values = np.full((len(effects), len(loadings)), np.inf)
    for _ in range(_MOST_FITS):
        previous, values = values, _least_squares(effects, loadings, weights)
        weights = weigh(np.sqrt(squares(effects - np.dot(values, loadings))), values)
        if np.linalg.norm(values - previous) < _TOLERANCE:
            break
    return values, weights


def _least_squares(effects: Floats, loadings: Floats, weights: Floats) -> Floats:
    gram, roots = np.zeros((len(loadings), len(loadings))), np.sqrt(weights)
    for tile in spans(len(weights), _TILE):
        weighted = loadings[:, tile] * roots[tile]
        gram += weighted @ weighted.T
    return np.asarray(np.linalg.lstsq(gram, loadings @ (effects * weights).T)[0].T, float)


def _null_support(effects: Floats, loadings: Floats, values: Floats) -> float:
    """The summed null density of the features, up to a constant."""
    root = np.linalg.cholesky(np.eye(len(values)) + values @ values.T)
    whitened = np.dot(np.linalg.inv(root), effects - np.dot(values, loadings))
    return np.exp(-squares(whitened) / 2).sum() / np.prod(np.diag(root))
