"""Distances between samples, from abundances in any unit per sample."""

import numpy as np
import scipy
from scipy import sparse

from omistat_containers.arrays import Bools, Floats


def bray_curtis(abundances: Floats) -> Floats:
    """Distances between proportions."""
    return _pairwise(_shares(abundances), "cityblock") / 2


def jaccard(abundances: Floats) -> Floats:
    """Distances between the sets of taxa present."""
    return _unshared(abundances > 0, 1.0)


def aitchison(logs: Floats) -> Floats:
    """Euclidean distances between centred log-ratios."""
    return _pairwise(logs - logs.mean(axis=1, keepdims=True), "euclidean")


def unweighted_unifrac(abundances: Floats, below: sparse.csc_array, lengths: Floats) -> Floats:
    """The share of two samples' branch length that only one has. `below` is taxa × branches."""
    return _unshared(abundances @ below > 0, lengths)


def weighted_unifrac(abundances: Floats, below: sparse.csc_array, lengths: Floats) -> Floats:
    """Differences in abundance along the branches, normalised to lie between 0 and 1."""
    mass = _shares(abundances) @ below * lengths
    depth = mass.sum(axis=1)
    return _pairwise(mass, "cityblock") / np.maximum(depth[:, None] + depth, np.finfo(float).tiny)


def _shares(abundances: Floats) -> Floats:
    return abundances / abundances.sum(axis=1, keepdims=True)


def _pairwise(rows: Floats, metric: str) -> Floats:
    distance = scipy.spatial.distance
    return distance.squareform(distance.pdist(np.ascontiguousarray(rows), metric))


def _unshared(present: Bools, weights: Floats | float) -> Floats:
    weighted = present * np.sqrt(weights)
    shared = weighted @ weighted.T
    own = np.diag(shared)
    either: Floats = own[:, None] + own - shared
    return (either - shared) / np.maximum(either, np.finfo(float).tiny)
