"""The whole selection: grow a balance, stop, and choose its size."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.errors import check_number
from omistat_methods.common.tasks import Runner
from omistat_methods.survbal.balance.search import BalanceSearch, StoppingRules
from omistat_methods.survbal.balance.sequential import BootstrapTest, FineTest, bootstrap_copies
from omistat_methods.survbal.balance.step import Step
from omistat_methods.survbal.hazards.folds import deal
from omistat_methods.survbal.hazards.regression import Regression

SizeRule = Literal["min_decrement", "min_pvalue", "cv"]

_PATIENCE = 5  # sizes tried past the best cross-validated one


@dataclass(frozen=True)
class SearchRules:
    """The arguments of `tl.survbal` that end the search and choose the size."""

    stopping_pvalue: float
    selection: SizeRule
    selection_threshold: float
    max_size: int | None
    sequential_test: bool
    sequential_alpha: float

    def __post_init__(self) -> None:
        check_number("stopping_pvalue", self.stopping_pvalue, 0, 1)
        check_number("selection_threshold", self.selection_threshold, 0, 1)
        check_number("sequential_alpha", self.sequential_alpha, 0, 1, exclusive=True)
        if self.max_size is not None:
            check_number("max_size", self.max_size, 2, whole=True)


@dataclass(frozen=True)
class SearchPath:
    """A search and the step chosen from it."""

    search: BalanceSearch
    chosen: Step
    cv_gains: Floats
    """Steps × folds: the held-out log-likelihood above that of no balance. Empty without "cv"."""


@dataclass(frozen=True)
class SelectionProcedure:
    """A fixed map from log abundances to a balance, which resampling repeats in full."""

    regression: Regression
    rules: SearchRules
    n_folds: int
    seed: np.random.SeedSequence

    def take(self, samples: Array) -> Self:
        """The same procedure on some of the samples."""
        return replace(self, regression=self.regression.take(samples))

    def run(self, logs: Floats, runner: Runner | None = None) -> SearchPath:
        """Search and choose. Without a `runner` this is a replicate: see `BalanceSearch`."""
        gains, most = np.empty((0, 0)), logs.shape[1]
        if self.rules.selection == "cv":
            gains = self._cv_gains(logs)
            most = _steps_within_one_se(gains)
        search = self._search(logs, runner)
        search.extend(most + 1)
        number = min(most, search.n_accepted)
        if self.rules.selection == "min_pvalue":
            number = int(np.argmax([abs(step.z) for step in search.steps[: number + 1]]))
        return SearchPath(search, search.steps[number], gains)

    def _search(self, logs: Floats, runner: Runner | None = None) -> BalanceSearch:
        rules, n_taxa = self.rules, logs.shape[1]
        decrement = rules.selection_threshold if rules.selection == "min_decrement" else -math.inf
        stops = StoppingRules(
            rules.stopping_pvalue, decrement, min(rules.max_size or n_taxa, n_taxa)
        )
        return BalanceSearch(self.regression, logs, stops, self._sequential_test(logs), runner)

    def _sequential_test(self, logs: Floats) -> FineTest | BootstrapTest | None:
        if not self.rules.sequential_test:
            return None
        if self.regression.is_parametric:
            return BootstrapTest(self.regression, logs, self.rules.sequential_alpha, self._copies)
        return FineTest(self.regression, logs, self.rules.sequential_alpha)

    @cached_property
    def _copies(self) -> Floats:
        return bootstrap_copies(len(self.regression.outcome), self.seed)

    @cached_property
    def _folds(self) -> list[tuple[Bools, Self]]:
        fold = deal(self.regression.outcome, self.n_folds, self.seed)
        return [(fold != k, self.take(fold != k)) for k in range(self.n_folds)]

    def _cv_gains(self, logs: Floats) -> Floats:
        folds = [self._held_out_gains(logs, *fold) for fold in self._folds]
        gains = [np.zeros(len(folds))]
        while len(gains) - np.argmax(np.sum(gains, axis=1)) <= _PATIENCE:
            # A fold whose search has ended keeps its last balance.
            gains.append(
                np.array([next(f, last) for f, last in zip(folds, gains[-1], strict=True)])
            )
        return np.array(gains[1:])

    def _held_out_gains(self, logs: Floats, train: Bools, inner: Self) -> Iterator[float]:
        """Verweij and van Houwelingen's ℓ_all − ℓ_train, at the training fit of each step."""

        def held_out(step: Step) -> float:
            balance = step.balance(logs)
            balance -= balance[train].mean()
            theta = self.regression.theta_of(inner.regression.coefficients(step.theta)[0])
            on_all = self.regression.loglik(balance, theta)
            return on_all - inner.regression.loglik(balance[train], step.theta)

        search = inner._search(logs[train])
        baseline = held_out(search.steps[0])
        for number in itertools.count(1):
            search.extend(number)
            if search.n_accepted < number:
                return
            yield held_out(search.steps[number]) - baseline


def cv_summary(gains: Floats) -> tuple[Floats, Floats]:
    """For 0, 1, … steps: the total gain, and the standard error of its distance from the best."""
    gains = np.vstack([np.zeros(gains.shape[1]), gains])
    total = gains.sum(axis=1)
    distance = gains[np.argmax(total)] - gains
    return total, distance.std(axis=1, ddof=1) * math.sqrt(gains.shape[1])


def _steps_within_one_se(gains: Floats) -> int:
    """The fewest steps, possibly none, whose gain is within a standard error of the best."""
    total, error = cv_summary(gains)
    return int(np.argmax(total + error >= total.max()))
