"""Grow a balance greedily, a taxon at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.tasks import Runner, spans
from omistat_methods.survbal.candidates import additions, pairs
from omistat_methods.survbal.likelihood import Likelihood, make_lanes
from omistat_methods.survbal.newton import LANES, PRECISE, ROUGH, best_candidate
from omistat_methods.survbal.regression import Regression, wald_log_pvalue
from omistat_methods.survbal.screening import expand, nudged, shortlist

_CELLS_PER_TASK = 2**24


@dataclass(frozen=True)
class Step:
    """A balance and its fit."""

    taxa: tuple[int, ...]
    """In order of entry."""
    side: Ints
    """For every taxon: 1 in the numerator, −1 in the denominator, else 0."""
    z: float
    theta: Floats

    @cached_property
    def log_pvalue(self) -> float:
        """The Wald p-value's logarithm."""
        return wald_log_pvalue(self.z)

    def balance(self, logs: Floats) -> Floats:
        """The balance of each sample."""
        return logs @ balance_weights(self.side)

    def centred(self, logs: Floats) -> Floats:
        """The balance as it was fitted, given the samples that it was fitted on."""
        balance = self.balance(logs)
        return balance - balance.mean()


def balance_weights(side: Ints) -> Floats:
    """The contrast of log abundances that a balance is."""
    above, below = side > 0, side < 0
    return above / max(1, above.sum()) - below / max(1, below.sum())


def empty_step(regression: Regression, n_taxa: int) -> Step:
    """The model without a balance."""
    return Step((), np.zeros(n_taxa, np.int64), 0.0, regression.null_theta)


def grow(regression: Regression, logs: Floats, runner: Runner | None = None) -> Iterator[Step]:
    """The best pair, then each best addition, while any candidate can be fitted.

    With a `runner`, every candidate is fitted. Without one the search is a replicate, of which
    there are many: it fits only the shortlist of each step, and to fewer digits.
    """
    model, (n, n_taxa) = regression.likelihood, logs.shape
    table = np.hstack([logs - logs.mean(axis=0), np.zeros((n, 2)), model.fixed, np.zeros((n, 1))])
    table = np.ascontiguousarray(table)
    lanes, point = make_lanes(model, LANES), make_lanes(model, 1)
    running = np.empty((len(model.risk.sample) + 1, table.shape[1]))
    sums = np.empty((len(model.risk.slots), table.shape[1]))

    theta = regression.null_theta
    if runner is None:
        last_rows = expand(model, point, table, theta, running, sums)
        weighted, means = table * np.sqrt(np.abs(point.weight)), sums * point.inverse_total
        information = weighted.T @ weighted - means.T @ means
        expansion = np.vstack([information[:n_taxa], last_rows])
        candidates = pairs(0, n_taxa, n_taxa)
        best = shortlist(model.has_scale, theta, expansion, theta, expansion, candidates)
        winner, z, theta = best_candidate(model, lanes, table, best, theta, ROUGH)
        i, j = int(best[0][winner]), int(best[1][winner])
    else:
        tasks = spans(n_taxa - 1, _CELLS_PER_TASK // (n * n_taxa))
        found = runner.map(_best_pair, tasks, model, table, theta, n_taxa, label="Pairs of taxa")
        i, j, z, theta = max(found, key=lambda pair: abs(pair[2]))
    if z == 0:
        return
    side, taxa = np.zeros(n_taxa, np.int64), (i, j)
    side[i], side[j] = np.sign(z), -np.sign(z)
    step = Step(taxa, side, abs(z), np.append(theta[:-1], abs(theta[-1])))
    yield step

    for _ in range(n_taxa - 2):
        candidates, theta = additions(table, step.side), step.theta
        if runner is None and len(candidates[0]) > LANES:
            expansion = expand(model, point, table, theta, running, sums)
            moved = nudged(model.has_scale, theta, expansion)
            nearby = expand(model, point, table, moved, running, sums)
            candidates = shortlist(model.has_scale, theta, expansion, moved, nearby, candidates)
        tolerance = PRECISE if runner else ROUGH
        winner, z, theta = best_candidate(model, lanes, table, candidates, theta, tolerance)
        if winner < 0:
            return
        taxon, side = int(candidates[1][winner]), step.side.copy()
        side[taxon] = 1 if candidates[2][winner] > 0 else -1
        step = Step((*step.taxa, taxon), side, z, theta)
        yield step


def _best_pair(
    firsts: slice, model: Likelihood, table: Floats, start: Floats, n_taxa: int
) -> tuple[int, int, float, Floats]:
    candidates, lanes = pairs(firsts.start, firsts.stop, n_taxa), make_lanes(model, LANES)
    winner, z, theta = best_candidate(model, lanes, table, candidates, start, PRECISE)
    return int(candidates[0][winner]), int(candidates[1][winner]), z, theta
