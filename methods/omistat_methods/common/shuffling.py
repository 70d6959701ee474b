"""Random orders for permutation tests, cut into tasks that do not depend on the workers."""

from typing import TypeAlias

import numpy as np

from omistat_containers.arrays import Ints
from omistat_methods.common.tasks import Rng, seeds, spans

Batch: TypeAlias = tuple[np.random.SeedSequence, int]

MOST_REPLICATES = 1_000_000


def batches(count: int, size: int, rng: Rng) -> list[Batch]:
    """Tasks of up to `size` replicates: a seed and a count each."""
    sizes = [span.stop - span.start for span in spans(count, size)]
    return list(zip(seeds(rng, len(sizes)), sizes, strict=True))


def shuffles(stratum: Ints, batch: Batch) -> Ints:
    """Replicates × samples: random orders that keep each sample within its stratum."""
    seed, count = batch
    orders = np.empty((count, len(stratum)), np.int64)
    keys = stratum + np.random.default_rng(seed).random(orders.shape) / 2
    orders[:, np.argsort(stratum, kind="stable")] = np.argsort(keys, axis=1)
    return orders
