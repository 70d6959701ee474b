"""Bootstrap p-values: resample the counts' rows but not the design, which breaks all links."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.caft.gehan.centre import centre
from omistat_methods.caft.gehan.model import GehanModel
from omistat_methods.caft.gehan.times import censored_times
from omistat_methods.common.tasks import spans

_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class RowResampler:
    """Refits the tested taxa on resampled rows."""

    counts: Floats
    """Taxa × samples."""
    depth: Floats
    model: GehanModel
    gamma: Floats
    recentre: bool
    """Whether to subtract each replicate's centre, as the observed effects had theirs."""

    def replicate(self, rows: Ints) -> tuple[Floats, Floats]:
        """The taxa × d null effects w*, NaN where unusable, and the replicate's centre."""
        effects = np.full((len(self.counts), len(self.gamma)), np.nan)
        if self.depth[rows].all():
            for taxa in spans(len(effects), _BLOCK_CELLS // len(rows)):
                times = censored_times(self.counts[taxa, rows], self.depth[rows])
                effects[taxa] = self.model.fit(times) @ self.gamma.T
        middle = centre(effects)
        return effects - middle if self.recentre else effects, middle


def resample(
    seeds: list[np.random.SeedSequence], resampler: RowResampler, canonical: Ints
) -> list[tuple[Floats, Floats]]:
    """A replicate per seed. Drawing in a `canonical` order makes the rows' order irrelevant."""
    n, place = len(canonical), np.argsort(canonical)
    draws = (np.random.default_rng(seed).integers(n, size=n) for seed in seeds)
    return [resampler.replicate(canonical[draw][place]) for draw in draws]


def bootstrap_pvalues(observed: Floats, replicates: Floats) -> tuple[Floats, Floats]:
    """Tail and chi-square p-values of taxa × d effects, from taxa × B × d replicates."""
    d = observed.shape[1]
    usable = ~np.isnan(replicates.sum(axis=2))
    count = usable.sum(axis=1)
    mean = np.nansum(replicates, axis=1) / np.maximum(count, 1)[:, None]
    deviations = np.where(usable[:, :, None], replicates - mean[:, None], 0)
    # The observed effect goes through the same arithmetic, so that equal values stay equal.
    points = np.concatenate([(observed - mean)[:, None], deviations], axis=1)
    precision = np.linalg.pinv(deviations.mT @ deviations, hermitian=True)
    distance = np.einsum("tbi,tij,tbj->tb", points, precision, points)
    beyond = np.sum(usable & (distance[:, 1:] >= distance[:, :1]), axis=1)
    chi = np.where(count > d, (1 + beyond) / (1 + count), np.nan)
    if d > 1:
        return chi, chi
    tails = [
        compare(replicates[:, :, 0], observed) for compare in (np.greater_equal, np.less_equal)
    ]
    smaller = np.sum(tails, axis=2).min(axis=0)
    return np.where(count > 0, np.minimum(1, (1 + 2 * smaller) / (1 + count)), np.nan), chi
