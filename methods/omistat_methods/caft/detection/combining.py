"""One p-value from several that depend on one another."""

import numpy as np

from omistat_containers.arrays import Floats

_LARGEST_P = 0.9  # a p-value near 1 would cancel a small one
# A mixture model of which score finds a taxon: changed taxa have p-values from Beta(0.2, 1).
_PROMISING = 0.01
_BETA_SHAPE = 0.2
_CHANGED_SHARE = 0.05
_PRIOR_CREDIT = 0.5
_ROUNDS = 10


def cauchy(p: Floats, weights: Floats) -> Floats:
    """Liu and Xie's combination along the first axis. NaN is left out."""
    weights = np.where(np.isnan(p), 0, weights)
    terms = np.nansum(weights / np.tan(np.pi * np.clip(p, 1e-300, _LARGEST_P)), axis=0)
    total = weights.sum(axis=0)
    return np.arctan2(1, terms / np.where(total > 0, total, np.nan)) / np.pi


def combine_scores(p: Floats) -> Floats:
    """Combine scores × taxa p-values, favouring the scores that find the *other* taxa."""
    promising = p.min(axis=0) < _PROMISING
    density = _BETA_SHAPE * np.clip(p[:, promising], 1e-300, _LARGEST_P) ** (_BETA_SHAPE - 1)
    weights = np.ones((len(p), 1))
    for _ in range(_ROUNDS):
        credit = _CHANGED_SHARE * density * weights / weights.sum()
        credit /= credit.sum(axis=0) + 1 - _CHANGED_SHARE
        weights = credit.sum(axis=1, keepdims=True) + _PRIOR_CREDIT
    weights = np.repeat(weights, p.shape[1], axis=1)
    weights[:, promising] -= credit
    return cauchy(p, weights)
