"""Grow a balance greedily: the best pair of taxa, then each best addition."""

import math
from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.tasks import Runner, spans
from omistat_methods.survbal.balance.candidates import CandidateScreen, additions, taken
from omistat_methods.survbal.balance.sequential import BootstrapTest, Comparison, FineTest
from omistat_methods.survbal.balance.step import Step
from omistat_methods.survbal.hazards.derivatives import Lanes, make_lanes
from omistat_methods.survbal.hazards.likelihood import Likelihood
from omistat_methods.survbal.hazards.newton import LANES, Candidates, best_candidate
from omistat_methods.survbal.hazards.regression import Regression, wald_log_pvalue

_CELLS_PER_TASK = 2**24
_CELLS_TO_SCREEN = 2**16  # fewer samples × candidates are fitted faster than they are ranked
_PROMISING_PAIRS = 4 * LANES  # the score test ranks the best pair among the first few


@dataclass(frozen=True)
class StoppingRules:
    """When to stop."""

    pvalue: float
    """End at a step whose Wald p-value reaches this."""
    decrement: float
    """Reject a step that lowers the p-value by less than this share."""
    size: int
    """End with this many taxa. It must not exceed the number there are."""


@dataclass(frozen=True)
class _Winner:
    first: int
    second: int
    weight: float
    z: float
    """Zero if no candidate could be fitted."""
    theta: Floats


class BalanceSearch:
    """A search that goes only as far as it is asked to.

    With a `runner`, the best of all candidates wins each step. Without one the search is a
    replicate, of which there are many: on large tables it fits only the promising candidates.
    """

    def __init__(
        self,
        regression: Regression,
        logs: Floats,
        rules: StoppingRules,
        test: FineTest | BootstrapTest | None = None,
        runner: Runner | None = None,
    ) -> None:
        self._regression, self._rules, self._test, self._runner = regression, rules, test, runner
        n, n_taxa = logs.shape
        self._table, self._sums = np.zeros((n, n_taxa + 2)), np.zeros((2, n))
        np.subtract(logs, logs.mean(axis=0), out=self._table[:, :n_taxa])
        self._lanes = make_lanes(regression.likelihood, LANES)
        self._screen = CandidateScreen(regression, self._table)
        self._has_ended = self._last_is_rejected = False
        self.steps = [Step((), np.zeros(n_taxa, np.int64), 0.0, regression.null_theta)]
        """Step 0 has no balance, and step s has s + 1 taxa."""
        self.comparisons: list[Comparison | None] = [None]
        """The sequential test of each step from the first, if there is a test."""

    @property
    def n_accepted(self) -> int:
        """The steps so far. A last one that a rule rejected is on the path, but does not count."""
        return len(self.steps) - 1 - self._last_is_rejected

    def extend(self, n_steps: int) -> None:
        """Go on until there are so many steps, unless the search ends first."""
        while len(self.steps) <= n_steps and not self._has_ended:
            last = self.steps[-1]
            step = self._with_best_addition(last) if last.taxa else self._best_pair()
            if step is None:
                self._has_ended = True
                return
            self.steps.append(step)
            self._last_is_rejected = bool(last.taxa) and self._rejects(last, step)
            self._has_ended = (
                self._last_is_rejected
                or math.exp(wald_log_pvalue(step.z)) >= self._rules.pvalue
                or len(step.taxa) >= self._rules.size
            )

    def _rejects(self, last: Step, step: Step) -> bool:
        if self._test:
            self.comparisons.append(comparison := self._test(last, step))
            if not comparison.differs:
                return True
        log_ratio = wald_log_pvalue(step.z) - wald_log_pvalue(last.z)
        return bool(math.exp(min(log_ratio, 700)) > 1 - self._rules.decrement)

    def _best_pair(self) -> Step | None:
        model, start = self._regression.likelihood, self._regression.null_theta
        pairs, shared = self._screen.pairs, (model, self._table, start)
        is_large = len(pairs[0]) * len(self._table) > _CELLS_TO_SCREEN
        if is_large and self._runner is None:
            pairs = self._screen.promising_pairs(_PROMISING_PAIRS)
        elif is_large and not model.fixed.size:
            early = _fit(self._screen.promising_pairs(LANES), *shared, self._lanes)
            pairs = self._screen.possible_pairs(abs(early.z))
        if self._runner is None:
            best = _fit(pairs, *shared, self._lanes)
        else:
            tasks = [
                taken(pairs, s) for s in spans(len(pairs[0]), _CELLS_PER_TASK // len(self._table))
            ]
            found = self._runner.map(_fit, tasks, *shared, label="Pairs of taxa")
            best = max(found, key=lambda winner: abs(winner.z))
        if not best.z:
            return None
        side, sign = np.zeros_like(self.steps[0].side), 1 if best.z > 0 else -1
        self._enter(side, best.first, sign)  # the pair is turned so that z is positive
        self._enter(side, best.second, -sign)
        best.theta[-1] *= sign
        return Step((best.first, best.second), side, abs(best.z), best.theta)

    def _with_best_addition(self, last: Step) -> Step | None:
        candidates = additions(last.side, self._sums, self._table)
        if self._runner is None and len(candidates[0]) * len(self._table) > _CELLS_TO_SCREEN:
            balance = [1 / np.sum(last.side > 0), -1 / np.sum(last.side < 0)] @ self._sums
            candidates = self._screen.promising_additions(candidates, balance, last.theta)
        best = _fit(candidates, self._regression.likelihood, self._table, last.theta, self._lanes)
        if not best.z:
            return None
        side = last.side.copy()
        self._enter(side, best.second, 1 if best.weight > 0 else -1)
        return Step((*last.taxa, best.second), side, best.z, best.theta)

    def _enter(self, side: Ints, taxon: int, sign: int) -> None:
        side[taxon] = sign
        self._sums[0 if sign > 0 else 1] += self._table[:, taxon]


def _fit(
    candidates: Candidates,
    model: Likelihood,
    table: Floats,
    start: Floats,
    lanes: Lanes | None = None,
) -> _Winner:
    lanes = lanes or make_lanes(model, LANES)
    place, z, theta = best_candidate(model, lanes, table, candidates, start)
    first, second, weight = (part[place].item() for part in candidates)
    return _Winner(first, second, weight, z, theta)
