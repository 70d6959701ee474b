"""The exact nearest features, by mean squared difference over the samples that have both.

A single-precision matrix product gives every distance to within a known error. Only a feature
that might then be among the nearest is measured in full.
"""

from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_methods.common.gaps import list_gaps
from omistat_methods.common.kernels import kernel
from omistat_methods.common.tasks import spans

_DONORS_PER_TILE = 1024
_UNDERFLOW = 1e-30


class Features(NamedTuple):
    """Features × samples, with 0 in the gaps."""

    values: Floats
    seen: Bools
    rank: Ints
    """The lower of two equally near features wins."""
    rounded: Array
    """The values in single precision and in `unit`s, so that no square overflows."""
    unit: float
    squares: Array
    """Each rounded feature's sum of squares, less its part of the most that rounding can cost."""
    gaps: Ints
    """The samples that each feature lacks, end to end."""
    gap_starts: Ints


def prepare(values: Floats, seen: Bools, rank: Ints) -> Features:
    """Get features ready to be searched. A random order keeps full measurements rare."""
    unit = float(max(values.max(initial=0), -values.min(initial=0))) or 1.0
    rounded = np.divide(values, unit, out=np.empty(values.shape, np.float32))
    squares = np.einsum("ij,ij->i", rounded, rounded) * (1 - _error(seen.shape[1])) - _UNDERFLOW
    return Features(values, seen, rank, rounded, unit, squares, *list_gaps(seen))


def _error(n_samples: int) -> float:
    """A bound on the relative error of the single-precision sums."""
    return 4 * (n_samples + 4) * float(np.finfo(np.float32).eps)


def nearest(features: Features, targets: Ints, k: int) -> Ints:
    """Targets × k other features, or −1 where too few share a sample with the target.

    It is quickest for targets whose gaps are in the same few samples.
    """
    own, seen = features.rounded[targets].T.copy(), features.seen[targets].T
    lacking = np.flatnonzero(~seen.all(axis=1))
    own_seen = np.array(seen, np.float32, order="C")
    terms = np.vstack([-2 * own, own_seen[lacking] - 1])
    neighbours, distances = np.full((len(targets), k), -1), np.full((len(targets), k), np.inf)
    counts = own_seen.sum(axis=0) * (1 + _error(len(own)))
    fixed = own * own, own_seen, features.squares[targets], counts, np.empty_like(counts)
    for tile in spans(len(features.values), _DONORS_PER_TILE):
        donors = features.rounded[tile]
        products = np.hstack([donors, donors.take(lacking, axis=1) ** 2]) @ terms
        _keep_nearest(features, targets, *fixed, tile.start, products, neighbours, distances)
    return neighbours


@kernel(reorder_sums=True)
def _keep_nearest(
    features: Features,
    targets: Ints,
    own_squared: Array,
    own_seen: Array,
    own_squares: Array,
    own_counts: Array,
    furthest: Array,
    first: int,
    products: Array,
    neighbours: Ints,
    distances: Floats,
) -> None:
    """Offer the donors from `first` on to each target.

    `products` (donors × targets) lacks the sums of squares, and the part in the donor's gaps.
    `furthest` is room for each target's last distance, in units.
    """
    width, unit = len(targets), features.unit
    for t in range(width):
        furthest[t] = min(distances[t, -1] / unit / unit, 5.0)  # no distance exceeds 4 units
    for row in range(len(products)):
        donor, excess = first + row, products[row]
        squares = features.squares[donor]
        for t in range(width):  # a lower bound on Σ ((x − y)² − furthest) over shared samples
            excess[t] += squares + own_squares[t] - furthest[t] * own_counts[t]
        for gap in range(features.gap_starts[donor], features.gap_starts[donor + 1]):
            sample = features.gaps[gap]
            for t in range(width):
                excess[t] += furthest[t] * own_seen[sample, t] - own_squared[sample, t]
        is_near = False
        for t in range(width):
            is_near |= excess[t] <= 0
        if is_near:
            for t in range(width):
                if excess[t] <= 0 and targets[t] != donor:
                    distance = _distance(features.values, features.seen, targets[t], donor)
                    _insert(donor, distance, features.rank, neighbours[t], distances[t])
                    furthest[t] = min(distances[t, -1] / unit / unit, 5.0)


@kernel(reorder_sums=True)
def _distance(values: Floats, seen: Bools, first: int, second: int) -> float:
    """NaN without a shared sample."""
    total, count = 0.0, 0.0
    for sample in range(values.shape[1]):
        shared = seen[first, sample] & seen[second, sample]
        difference = values[first, sample] - values[second, sample]
        total += shared * difference * difference
        count += shared
    return total / count


@kernel
def _insert(donor: int, distance: float, rank: Ints, neighbours: Ints, distances: Floats) -> None:
    """Put a donor in its place in a sorted list, if it has one."""
    for place in range(len(distances) - 1, -1, -1):
        is_tied = distance == distances[place] and rank[donor] < rank[neighbours[place]]
        if not (distance < distances[place] or is_tied):
            return
        if place + 1 < len(distances):
            neighbours[place + 1], distances[place + 1] = neighbours[place], distances[place]
        neighbours[place], distances[place] = donor, distance
