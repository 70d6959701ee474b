"""Orient factors, which changes no test. Loadings are factors × features."""

from collections.abc import Callable

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.common.tasks import spans
from omistat_methods.famt.model.linear import squares

_MOST_STEPS, _TOLERANCE = 1000, 1e-5
_FEW_FACTORS, _TILE = 10, 2048


def signs(loadings: Floats) -> Floats:
    """±1 per factor, such that its largest loadings are mostly positive."""
    return np.copysign(1, np.einsum("kj,kj,kj->k", loadings, loadings, loadings))


def varimax(loadings: Floats) -> Floats:
    """The rotation T, for loadings Tᵀ × `loadings`, with Kaiser's normalisation."""
    unit = loadings / np.sqrt(np.maximum(squares(loadings), np.finfo(float).tiny))
    cubic, gram = _cubic_term(unit), unit @ unit.T
    rotation, previous = np.eye(len(unit)), 0.0
    for _ in range(_MOST_STEPS):
        linear = gram @ rotation
        mean_squares = np.sum(rotation * linear, axis=0) / unit.shape[1]
        left, singular, right = np.linalg.svd(cubic(rotation) - linear * mean_squares)
        rotation = left @ right
        if singular.sum() < previous * (1 + _TOLERANCE):
            break
        previous = singular.sum()
    return rotation


def _cubic_term(unit: Floats) -> Callable[[Floats], Floats]:
    """T ↦ N (Nᵀ T)³. With few factors, N's fourth moments spare each step a pass over N."""
    q, m = unit.shape
    if q > _FEW_FACTORS:
        return lambda rotation: unit @ ((rotated := unit.T @ rotation) ** 2 * rotated)
    moments = np.zeros((q * q, q * q))
    for tile in spans(m, _TILE):
        pairs = (unit[:, None, tile] * unit[:, tile]).reshape(q * q, -1)
        moments += pairs @ pairs.T
    return lambda t: moments.reshape(q, -1) @ np.einsum("ak,bk,ck->abck", t, t, t).reshape(-1, q)
