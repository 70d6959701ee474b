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
_ROUGH = 1e-3  # enough to start from, or to compare two solutions
_HUBER_QUANTILE, _BISQUARE_QUANTILE = 0.82, 0.998
_CLEARLY_BETTER = 1.1
_TILE, _MOST_PRODUCTS = 4096, 60


def factor_values(effects: Floats, loadings: Floats) -> Floats:
    """Huber's fit refined by the bisquare, unless a start from zero explains more features."""
    d, m = effects.shape
    median, huber_cut, bisquare_cut = scipy.special.chdtri(
        d, 1 - np.array([0.5, _HUBER_QUANTILE, _BISQUARE_QUANTILE])
    )

    def spread(squared: Floats) -> float:
        """The variance that the median distance implies."""
        return max(_median(squared) / median, 1e-24)

    def huber(squared: Floats, _: Floats) -> Floats:
        cut = spread(squared) * huber_cut
        return np.sqrt(cut / np.maximum(squared, cut))

    def bisquare_at(squared: Floats, variance: float) -> Floats:
        return np.maximum(variance * bisquare_cut - squared, 0) ** 2  # any multiple will do

    def bisquare(squared: Floats, values: Floats) -> Floats:
        return bisquare_at(squared, min(spread(squared), 1 + np.vdot(values, values) / d))

    def reweight(
        weights: Floats, weigh: Callable[[Floats, Floats], Floats], tolerance: float = _TOLERANCE
    ) -> tuple[Floats, Floats]:
        values = np.full((d, len(loadings)), np.inf)
        for _ in range(_MOST_FITS):
            previous, values = values, least_squares(weights)
            weights = weigh(squares(effects - np.dot(values, loadings)), values)
            if np.linalg.norm(values - previous) < tolerance:
                break
        return values, weights

    least_squares, from_zero = _solver(effects, loadings), bisquare_at(squares(effects), 1)
    first, _ = reweight(reweight(np.ones(m), huber, _ROUGH)[1], bisquare)
    second, _ = reweight(from_zero, bisquare, _ROUGH)
    support = [_null_support(effects, loadings, values) for values in (first, second)]
    return reweight(from_zero, bisquare)[0] if support[1] > _CLEARLY_BETTER * support[0] else first


def undo_attenuation(values: Floats, loadings: Floats, noise: float) -> Floats:
    """Noise in the loadings, of total variance `noise`, pulls A to zero: at most double it."""
    strength, axes = np.linalg.eigh(loadings @ loadings.T / noise)
    return values @ (axes / np.maximum(1 - 1 / np.maximum(strength, 1), 0.5)) @ axes.T


def _median(squared: Floats) -> float:
    """The square of the median distance. One selection takes a fifth of `np.median`'s time."""
    middle = len(squared) // 2
    parted = np.partition(squared, middle)
    lower = parted[middle] if len(squared) % 2 else parted[:middle].max()
    return (np.sqrt(lower) + np.sqrt(parted[middle])) ** 2 / 4


def _solver(effects: Floats, loadings: Floats) -> Callable[[Floats], Floats]:
    """Weights ↦ A by least squares. With few factors, products made once spare each fit a pass."""
    q, both = len(loadings), np.vstack([loadings, effects])
    upper = np.triu_indices(q, m=len(both))
    places, products = np.zeros((len(both), len(both)), int), None
    places[upper] = np.arange(len(upper[0]))
    places = np.maximum(places, places.T)[:q]
    if len(upper[0]) <= _MOST_PRODUCTS:
        products = np.concatenate([both[k:] * both[k] for k in range(q)])

    def solve(weights: Floats) -> Floats:
        if products is None:
            tiles = spans(len(weights), _TILE)
            sums = np.sum([(loadings[:, t] * weights[t]) @ both[:, t].T for t in tiles], axis=0)
        else:
            sums = (products @ weights)[places]
        return np.asarray(np.linalg.lstsq(sums[:, :q], sums[:, q:])[0].T, float)

    return solve


def _null_support(effects: Floats, loadings: Floats, values: Floats) -> float:
    """The summed null density of the features, up to a constant."""
    root = np.linalg.cholesky(np.eye(len(values)) + values @ values.T)
    whitened = np.dot(np.linalg.inv(root), effects - np.dot(values, loadings))
    return np.exp(-squares(whitened) / 2).sum() / np.prod(np.diag(root))
