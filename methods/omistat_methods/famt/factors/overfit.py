"""How far fitted factors understate the noise along a direction that they did not see."""

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_methods.common.tasks import spans

_N_SHAMS, _BISECTIONS = 32, 40
_GOLDEN = 0.6180339887498949
_CELLS = 2**17


def overfit_factor(eigenvalues: Floats, df: int, n_factors: int) -> float:
    """κ ≥ 1: the procedure's variance ratio along fixed sham contrasts in the residual space.

    `eigenvalues` are those of the residuals' Gram matrix; of the `df` in all, the rest are zero.
    """
    poles = np.append(eigenvalues, 0)
    ranks = np.arange(1, df + 1, dtype=float)
    ratios = []
    for batch in spans(_N_SHAMS, _CELLS // (n_factors * len(poles))):
        fractions = np.outer(np.arange(batch.start, batch.stop) + 1, ranks**2) * _GOLDEN % 1
        shams = scipy.special.ndtri(np.maximum(fractions, 1e-12)) ** 2
        shams /= shams.sum(axis=1, keepdims=True)
        nonzero, zero = np.split(shams, [len(eigenvalues)], axis=1)
        weights = np.column_stack([nonzero, zero.sum(axis=1)])
        ratios.append(_variance_ratios(poles, weights, df, n_factors))
    return max(1.0, float(np.concatenate(ratios).mean()))


def _variance_ratios(poles: Floats, weights: Floats, df: int, q: int) -> Floats:
    """For K = diag(`poles`) and each sham u with u² = `weights`."""
    # Without the direction u, K's eigenvalues are the roots of Σ u²/(γ − λ), one between poles.
    gaps = np.maximum(poles[:q] - poles[1 : q + 1], 1e-12 * poles[0])
    offsets = poles - poles[1 : q + 1, None]
    position = np.full((len(weights), q), 0.5)
    for step in range(2, _BISECTIONS + 2):
        inverse = 1 / (offsets - (position * gaps)[:, :, None])
        position -= np.copysign(0.5**step, (inverse @ weights[:, :, None])[:, :, 0])
    roots = poles[1 : q + 1] + position * gaps
    covariances = 1 / np.sqrt((inverse**2 @ weights[:, :, None])[:, :, 0])
    along = weights @ poles
    noise = (poles.sum() - along - roots.sum(axis=1)) / (df - 1 - q)
    values = covariances / np.maximum(roots - noise[:, None], roots / 2)
    left = along + (roots * values**2 - 2 * values * covariances).sum(axis=1)
    return left / (noise * (1 + (values**2).sum(axis=1)))
