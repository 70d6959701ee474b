"""How often each claim recurs on resampled data."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_containers.matrix import Matrix
from omistat_methods.ascend.ancestry import Ancestry, ScreenedTiers
from omistat_methods.common.tasks import Runner

Procedure = Callable[[ScreenedTiers, Runner], Ancestry]


def stability(
    tiers: ScreenedTiers, procedure: Procedure, seeds: list[np.random.SeedSequence], runner: Runner
) -> Floats:
    """[a, b]: the share of resamples that claim a → b."""
    loaded = replace(
        tiers, candidates=_loaded(tiers.candidates), foreground=_loaded(tiers.foreground)
    )
    counts = np.zeros((tiers.foreground.shape[1],) * 2)
    for claims in runner.stream(_claims, seeds, loaded, procedure, label="ASCEND bootstrap"):
        counts += claims
    return counts / len(seeds)


def _loaded(matrix: Matrix) -> Matrix:
    """Only the chosen values, so that workers are sent no file and no other feature."""
    return Matrix.whole(
        matrix.stored() if matrix.shape[1] else np.empty(matrix.shape), matrix.missing_value
    )


def _claims(seed: np.random.SeedSequence, tiers: ScreenedTiers, procedure: Procedure) -> Bools:
    n_samples = tiers.foreground.shape[0]
    # Repeated samples would inflate every test, so each one drawn counts once.
    rows = np.unique(np.random.default_rng(seed).integers(n_samples, size=n_samples))
    return procedure(tiers.on_samples(rows), Runner(n_jobs=1)).ancestral > 0
