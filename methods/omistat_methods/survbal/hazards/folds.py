"""Split a cohort at random."""

import numpy as np

from omistat_containers.arrays import Ints
from omistat_containers.outcome import SurvivalOutcome


def deal(outcome: SurvivalOutcome, n_groups: int, seed: np.random.SeedSequence) -> Ints:
    """Random groups with even shares of each stratum and of each way that follow-up ends."""
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.random(len(outcome)), outcome.stratum, outcome.status))
    groups = np.empty(len(outcome), np.int64)
    groups[order] = rng.permutation(n_groups)[np.arange(len(outcome)) % n_groups]
    return groups
