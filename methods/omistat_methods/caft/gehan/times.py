"""Counts as censored times t = −log10(relative abundance)."""

from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Floats


class CensoredTimes(NamedTuple):
    """Taxa × samples."""

    time: Floats
    event: Floats
    """1 if there is a read, and 0 if the time is censored at that of one read."""


def censored_times(counts: Floats, depth: Floats) -> CensoredTimes:
    """The times of taxa × samples counts."""
    counts = np.ascontiguousarray(counts)
    return CensoredTimes(np.log10(depth / np.maximum(counts, 1)), (counts > 0).astype(float))
