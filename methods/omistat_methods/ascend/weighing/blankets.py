"""Each feature's witnesses: its stepwise predictors, on the samples that have the feature."""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.ascend.screening.correlations import NO_VARIANCE, fisher_z
from omistat_methods.ascend.weighing.pool import WitnessPool
from omistat_methods.common.tasks import Runner, spans

MOST_MEMBERS = 40
"""Of a blanket, or of a pair's witnesses. It bounds the time."""
RIDGE = 1e-8
"""Lets near copies be inverted."""

_LEVEL = 0.05  # for entering a blanket; divided among the candidates of one kind
# Targets × candidates in a task. With few samples they should fit the processor's cache. With many,
# the products with all candidates take the time, and need many targets to outrun memory.
_CELLS_PER_SAMPLE, _LEAST_CELLS, _MOST_CELLS = 512, 2**16, 2**21
_LEAST_TARGETS = 24


@dataclass(frozen=True)
class Blanket:
    """The members, each with its partial correlation and statistic given the others."""

    members: Ints
    correlation: Floats
    z: Floats


def find_blankets(
    pool: WitnessPool, targets: Ints, allowed: Bools, runner: Runner
) -> list[Blanket]:
    """Search the markers, and the features that are `allowed`, a row for each target."""
    n_variables, n_samples = pool.values.shape
    cells = min(max(_CELLS_PER_SAMPLE * n_samples, _LEAST_CELLS), _MOST_CELLS)
    size = max(_LEAST_TARGETS, cells // n_variables)
    tasks = [(targets[span], allowed[span]) for span in spans(len(targets), size)]
    found = runner.stream(_search, tasks, pool, label="ASCEND witnesses")
    return [blanket for blankets in found for blanket in blankets]


def _search(task: tuple[Ints, Bools], pool: WitnessPool) -> list[Blanket]:
    targets, allowed = task
    n_features = len(pool.seen)
    # Kinds of candidate: features, cis markers and other markers.
    kinds = np.zeros((3, len(targets), len(pool.values)), bool)
    kinds[0, :, :n_features], kinds[1] = allowed, pool.cis[targets]
    kinds[2, :, n_features:] = ~kinds[1, :, n_features:]
    n_of_kind = kinds.sum(axis=2)
    n_of_kind[2] = pool.n_markers
    critical = -scipy.special.ndtri(_LEVEL / np.maximum(n_of_kind, 1) / 2)
    first = int(kinds.any(axis=(0, 1)).argmax())  # without ancestors, only markers are read
    grown = _grow(pool, targets, pool.values[first:], kinds[:, :, first:], critical)
    blankets = []
    for row, chosen in enumerate(grown):
        members = first + np.array(chosen, np.int64)
        needed = critical[kinds[:, row, members].argmax(axis=0), row]
        blankets.append(_shrink(pool, targets[row], members, needed))
    return blankets


def _grow(
    pool: WitnessPool, targets: Ints, values: Floats, kinds: Bools, critical: Floats
) -> list[list[int]]:
    """For all targets at once: add the best significant candidate while there is one.

    `variance`, `covariance` (with the target) and `unexplained` are given the members so far.
    """
    seen = pool.seen[targets].astype(float)
    counts = seen.sum(axis=1)
    n, has_gaps = counts - pool.n_covariates, not seen.all()
    variance = np.ones((len(targets), len(values)))
    if has_gaps:
        variance = seen @ (values**2).T - (seen @ values.T) ** 2 / np.maximum(counts, 1)[:, None]
    covariance, unexplained = pool.values[targets] @ values.T, np.ones(len(targets))
    factor: list[Floats] = []  # the members' Cholesky rows
    chosen: list[list[int]] = [[] for _ in targets]
    active = np.arange(len(targets))
    for size in range(MOST_MEMBERS):
        explained = covariance**2 / np.where(variance > RIDGE, variance, np.inf)
        rows = np.arange(len(active))
        leaders = np.array([(explained * kind[active]).argmax(axis=1) for kind in kinds])
        share = explained[rows, leaders] / unexplained * kinds[[[0], [1], [2]], active, leaders]
        least = np.tanh(critical[:, active] / np.sqrt(np.maximum(n[active] - size - 3, 1))) ** 2
        share *= (share > least) & (size < (n[active] - 4) // 3)
        going = np.asarray(share.any(axis=0))
        best = leaders[share.argmax(axis=0), rows][going]
        if not going.all():
            active, unexplained, factor = (
                active[going],
                unexplained[going],
                [f[going] for f in factor],
            )
            covariance, variance, rows = covariance[going], variance[going], rows[: len(active)]
        if not len(active):
            break
        newest = values[best]
        if has_gaps:
            means = (newest * seen[active]).sum(axis=1) / counts[active]
            newest = (newest - means[:, None]) * seen[active]
        row = newest @ values.T
        for earlier in factor:
            row -= earlier[rows, best, None] * earlier
        length = np.sqrt(variance[rows, best])
        row /= length[:, None]
        step = covariance[rows, best] / length
        covariance -= step[:, None] * row
        variance -= row**2
        unexplained = np.maximum(unexplained - step**2, NO_VARIANCE)
        factor.append(row)
        for target, member in zip(active.tolist(), best.tolist(), strict=True):
            chosen[target].append(member)
    return chosen


def _shrink(pool: WitnessPool, target: int, members: Ints, critical: Floats) -> Blanket:
    """Drop the members that later ones made redundant, the weakest first."""
    if not len(members):
        return Blanket(members, np.empty(0), np.empty(0))
    values = pool.values[np.append(members, target)][:, pool.seen[target]]
    values -= values.mean(axis=1, keepdims=True)
    products, n = values @ values.T, values.shape[1] - pool.n_covariates
    products.flat[:: len(products) + 1] *= 1 + RIDGE
    while True:
        precision = np.linalg.inv(products)
        partial = -precision[-1, :-1] / np.sqrt(precision[-1, -1] * precision.diagonal()[:-1])
        z = fisher_z(partial, n - len(members) - 2)
        if (z > critical).all():
            return Blanket(members, partial, z)
        kept = np.arange(len(products)) != np.argmin(z - critical)
        members, critical, products = (
            members[kept[:-1]],
            critical[kept[:-1]],
            products[kept][:, kept],
        )
