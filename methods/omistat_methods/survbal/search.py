"""Grow a balance greedily: the best pair of taxa, then each best addition."""

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.common.tasks import Runner, spans
from omistat_methods.survbal.candidates import Candidates, pairs
from omistat_methods.survbal.derivatives import make_lanes
from omistat_methods.survbal.expansion import make_workspace
from omistat_methods.survbal.growth import GROWING, REJECTED, Rules, grow, make_growth
from omistat_methods.survbal.likelihood import Likelihood
from omistat_methods.survbal.newton import LANES, PRECISE, ROUGH, best_candidate
from omistat_methods.survbal.regression import Regression
from omistat_methods.survbal.sequential import BootstrapTest, Comparison, FineTest
from omistat_methods.survbal.step import Step

_CELLS_PER_TASK = 2**24


class Search:
    """A search that goes only as far as it is asked to.

    With a `runner`, every candidate is fitted. Without one the search is a replicate, of which
    there are many: it fits only the shortlist of each step, and to fewer digits.
    """

    def __init__(
        self,
        regression: Regression,
        logs: Floats,
        rules: Rules,
        test: FineTest | BootstrapTest | None = None,
        runner: Runner | None = None,
    ) -> None:
        model, n_taxa = regression.likelihood, logs.shape[1]
        self._growth = make_growth(logs, regression.null_theta)
        self._test, self._status = test, GROWING
        table = self._growth.table
        if runner is None:
            width = most_fitted = _shortlist_size(model.event.sum())
            opening, tolerance = pairs(0, n_taxa, n_taxa), ROUGH
        else:
            width, most_fitted, tolerance = LANES, 2 * n_taxa, PRECISE
            tasks = spans(n_taxa - 1, _CELLS_PER_TASK // logs.size)
            shared = model, table, regression.null_theta, n_taxa
            found = runner.map(_best_pair, tasks, *shared, label="Pairs of taxa")
            _, opening = max(found, key=lambda pair: pair[0])
        memory = make_lanes(model, width), make_workspace(model, table), self._growth
        self._arguments = (model, *memory, opening, rules, most_fitted, tolerance)
        # Ctrl-C takes effect, and the sequential test runs, only between calls of the kernel.
        self._steps_per_call = 1 if test else max(1, _CELLS_PER_TASK // logs.size)
        self.n_steps, self.z = 0, self._growth.z
        self.comparisons: list[Comparison | None] = [None]
        """The sequential test of each step from the first, if there is a test."""

    @property
    def n_accepted(self) -> int:
        """The steps so far, less a last one that a rule rejected."""
        return self.n_steps - (self._status == REJECTED)

    def extend(self, n_steps: int) -> None:
        """Go on until there are so many steps, unless the search ends first."""
        while self.n_steps < n_steps and self._status == GROWING:
            done, wanted = self.n_steps, min(n_steps, self.n_steps + self._steps_per_call)
            self.n_steps, self._status = grow(*self._arguments, done, wanted)
            if self._test and self.n_steps > done > 0:
                comparison = self._test(self.step(done), self.step(self.n_steps))
                self.comparisons.append(comparison)
                if not comparison.differs:
                    self._status = REJECTED

    def step(self, number: int) -> Step:
        """A step that has been taken. Step 0 is the model without a balance."""
        growth = self._growth
        taxa, side = growth.taxa[: number + (number > 0)], np.zeros_like(growth.side)
        side[taxa] = growth.side[taxa]
        return Step(tuple(taxa.tolist()), side, float(self.z[number]), growth.theta[number])


def _shortlist_size(n_events: float) -> int:
    """The more events, the surer the ranking."""
    return 32 if n_events < 100 else 16 if n_events < 200 else 8


def _best_pair(
    firsts: slice, model: Likelihood, table: Floats, start: Floats, n_taxa: int
) -> tuple[float, Candidates]:
    """The largest |z| among some pairs, and that pair."""
    candidates, lanes = pairs(firsts.start, firsts.stop, n_taxa), make_lanes(model, LANES)
    winner, z = best_candidate(model, lanes, table, candidates, start, start.copy(), PRECISE, True)
    first, second, weight = candidates
    return abs(z), (first[[winner]], second[[winner]], weight[[winner]])
