"""The variables that may serve as witnesses, and the pairs worth weighing."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_methods.ascend.ancestry import FEWEST_SAMPLES, ScreenedTiers
from omistat_methods.ascend.screening.columns import Centred
from omistat_methods.ascend.screening.correlations import fisher_z
from omistat_methods.ascend.screening.prescreen import count_passing, read_candidates

_LINKED_Z = 3.0  # two variables are plainly linked if their marginal z is above this
_QUIET_SAMPLE = 5000  # of the pairs that are not, only so many are weighed
_LINKED_SAMPLE = 250_000  # of those that are, so many are plenty to learn the mixture from


@dataclass(frozen=True)
class WitnessPool:
    """The foreground features, then the markers that are cis or pass any feature's prescreen."""

    values: Floats
    """Variables × samples, centred, of unit length, and 0 in the gaps."""
    seen: Bools
    """Features × samples."""
    cis: Bools
    """Features × variables."""
    pleiotropy: Floats
    """The odds that a variable acts on both features of a pair by itself."""
    origin: Ints
    """Each variable's number before the markers were narrowed."""
    n_covariates: int
    n_markers: int
    """Before the prescreen."""


@dataclass(frozen=True)
class ChosenPairs:
    """The pairs to weigh, as 2 × pairs, in the order of their first feature."""

    tracked: Array
    """Weighed in every round."""
    stands_for: Floats
    """How many pairs each of those counts as in the mixture."""
    deferred: Array
    """Weighed once, at the end."""
    skipped: Bools
    """Above the diagonal: the quiet pairs, if they are too many to weigh."""


def gather_pool(tiers: ScreenedTiers, foreground: Centred) -> tuple[WitnessPool, Floats]:
    """The pool, and the marginal statistics among the features."""
    read = read_candidates(tiers.candidates, foreground, tiers.transform, published=False)
    size, lost = len(read.z), tiers.transform.n_covariates
    wanted = np.asarray(tiers.cis.any(axis=0))
    for z in read.z:
        order = np.argsort(-z)
        wanted[order[: count_passing(z[order], tiers.n_hypotheses, tiers.prescreen)]] = True
    origin = np.append(np.arange(size), size + np.flatnonzero(wanted))
    features, seen = read.values[:size], read.present[:size].copy()
    among = fisher_z(features @ features.T, seen.sum(axis=1)[:, None] - lost - 3)
    n_linked = np.append((among > _LINKED_Z).sum(axis=0), (read.z > _LINKED_Z).sum(axis=0))[origin]
    pool = WitnessPool(
        values=read.values if wanted.all() else read.values[origin],
        seen=seen,
        cis=np.hstack([np.zeros((size, size), bool), tiers.cis[:, wanted]]),
        # Twice the share of the features, other than the pair, that it is linked to.
        pleiotropy=np.maximum(2 * (n_linked - 2), 1) / size,
        origin=origin,
        n_covariates=lost,
        n_markers=tiers.n_hypotheses,
    )
    return pool, among if seen.all() else np.minimum(among, among.T)


def testable_pairs(pool: WitnessPool) -> Bools:
    """The pairs that share enough samples."""
    if pool.seen.all():
        return ~np.eye(len(pool.seen), dtype=bool)
    seen = pool.seen.astype(np.float32)
    testable = seen @ seen.T >= FEWEST_SAMPLES + pool.n_covariates
    np.fill_diagonal(testable, False)
    return testable


def choose_pairs(marginal_z: Floats, neighbours: Bools, testable: Bools) -> ChosenPairs:
    """Only neighbours can be links, so until the end even samples may stand for other pairs.

    The mixture must know how many those are, and what like, but not each of them.
    """
    tracked, others = np.triu(testable & neighbours), np.triu(testable & ~neighbours)
    quiet = others & (marginal_z < _LINKED_Z)
    linked = others & ~quiet
    weights = []
    for stratum, most in ((quiet, _QUIET_SAMPLE), (linked, _LINKED_SAMPLE)):
        cells = np.flatnonzero(stratum)
        weights.append(max(1.0, len(cells) / most))
        if len(cells) > most:
            ranks = np.linspace(0, len(cells) - 1, most).astype(int)
            cells = cells[np.argsort(marginal_z[stratum])[ranks]]
        tracked.flat[cells] = True
    return ChosenPairs(
        tracked=np.array(np.nonzero(tracked), np.int32),
        stands_for=np.select([quiet[tracked], linked[tracked]], weights, 1.0),
        deferred=np.array(np.nonzero(linked & ~tracked), np.int32),
        skipped=quiet & (weights[0] > 1),
    )
