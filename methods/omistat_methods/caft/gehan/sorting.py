"""Sort residuals in about linear time, starting from their last order."""

import numpy as np

from omistat_containers.arrays import Array, Floats
from omistat_methods.common.kernels import kernel

_SMALL_BUCKET = 24


@kernel
def resort(values: Floats, order: Array, keys: Floats, scratch: Array) -> None:
    """Rearrange `order` so that `keys = values[order]` ascends. `scratch` has 5 × size + 2."""
    size = len(values)
    for i in range(size):
        keys[i] = values[order[i]]
    budget = size  # near the optimum the order barely changes, and insertion is all it takes
    while not _insertion_sort(keys, order, budget):
        _spread_into_buckets(values, order, keys, scratch)
        budget = size * size


@kernel
def _insertion_sort(keys: Floats, order: Array, budget: int) -> bool:
    """Sort both arrays by `keys`, or give up after `budget` moves."""
    one = np.uint64(1)  # unsigned positions spare numba its check for negative indices
    for i in range(one, np.uint64(len(keys))):
        key = keys[i]
        if key < keys[i - one]:
            item, j = order[i], np.uint64(i)
            while j > 0 and key < keys[j - one]:
                keys[j], order[j] = keys[j - one], order[j - one]
                j -= one
                budget -= 1
            keys[j], order[j] = key, item
            if budget < 0:
                return False
    return True


@kernel
def _spread_into_buckets(values: Floats, order: Array, keys: Floats, scratch: Array) -> None:
    """Order by buckets of equal width, and split crowded buckets again."""
    size = len(values)
    items, bucket, ends = scratch[:size], scratch[size : 2 * size], scratch[2 * size : 4 * size]
    crowded = scratch[4 * size :]
    crowded[0], crowded[1], n_crowded = 0, size, 2
    while n_crowded:
        n_crowded -= 2
        start, stop = np.uint64(crowded[n_crowded]), np.uint64(crowded[n_crowded + 1])
        low = high = keys[start]
        for i in range(start, stop):
            low, high = min(low, keys[i]), max(high, keys[i])
        if not high - low > 1e-290:
            continue
        n_buckets = 2 * int(stop - start)
        per_unit = (n_buckets - 1) / (high - low)
        for b in range(n_buckets):
            ends[b] = 0
        for i in range(start, stop):
            items[i], bucket[i] = order[i], np.uint32((keys[i] - low) * per_unit)
        for i in range(start, stop):
            ends[bucket[i]] += 1
        position = np.int64(start)
        for b in range(n_buckets):
            count = ends[b]
            if count > _SMALL_BUCKET:
                crowded[n_crowded], crowded[n_crowded + 1] = position, position + count
                n_crowded += 2
            ends[b] = position
            position += count
        for i in range(start, stop):
            place = ends[bucket[i]]
            ends[bucket[i]] = place + 1
            order[place], keys[place] = items[i], values[items[i]]
