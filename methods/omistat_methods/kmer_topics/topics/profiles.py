"""Compare profiles of depth across the samples."""

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints

FAINT = 0.3  # added to depths, since ratios of smaller ones are mostly noise
SAME = 0.2  # profiles this close differ by noise
_PART, _FARTHEST_PART = 0.35, 0.45  # of the distance between genomes, and at most


def weights(depths: Floats) -> Floats:
    """How much a sample tells about a profile: little if shallow, and at most 1."""
    return depths / (depths + 1)


def distance(a: Floats, b: Floats, where: Bools | bool = True) -> tuple[Floats, Floats]:
    """The root mean square log ratio over the last axis, and the samples' summed weight."""
    weight = weights(np.maximum(a, b)) * where
    squares = (weight * np.log((a + FAINT) / (b + FAINT)) ** 2).sum(axis=-1)
    evidence = weight.sum(axis=-1)
    return np.sqrt(squares / np.maximum(evidence, 1e-9)), evidence


def weighted_median(values: Floats, weight: Floats) -> float:
    """The value with half the weight on either side."""
    return float(np.quantile(values, 0.5, weights=weight + 1e-9, method="inverted_cdf"))


def part_limit(depths: Floats, sizes: Floats) -> float:
    """How far coverage bias may set parts of a genome apart: less if genomes are alike too."""
    large = depths[sizes >= weighted_median(sizes, sizes) / 2]
    totals = large.sum(axis=1, keepdims=True) + 1e-9
    large = large * np.median(totals) / totals
    distances = np.array([distance(profile, large)[0] for profile in large])
    usual = np.median(distances[distances > SAME]) if (distances > SAME).any() else 1.0
    return float(np.clip(_PART * usual, SAME, _FARTHEST_PART))


def separations(depths: Floats) -> Floats:
    """Each profile's distance from the most nearly proportional other one; NaN if it is alone."""
    totals = depths.sum(axis=1, keepdims=True) + 1e-9
    distances = np.array([distance(own, depths * own.sum() / totals)[0] for own in depths])
    np.fill_diagonal(distances, np.nan)
    return np.fmin.reduce(distances, axis=1)


def leaders(depths: Floats, sizes: Floats, limit: float, most_ratio: float = np.inf) -> Ints:
    """For each profile, the largest one to which it is proportional, which may be itself."""
    leader, totals = np.arange(len(sizes)), depths.sum(axis=1) + 1e-9
    found = np.zeros(len(sizes), bool)
    for profile in np.argsort(-sizes, kind="stable"):
        ratios = totals[profile] / totals
        others = np.flatnonzero(found & (np.maximum(ratios, 1 / ratios) < most_ratio))
        distances, _ = distance(depths[profile], depths[others] * ratios[others, None])
        if distances.min(initial=np.inf) < limit:
            leader[profile] = others[distances.argmin()]
        else:
            found[profile] = True
    return leader
