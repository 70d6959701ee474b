"""The whole selection: grow a balance, stop, and choose its size."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.outcome import Outcome
from omistat_methods.common.tasks import Runner
from omistat_methods.survbal.growth import Rules
from omistat_methods.survbal.regression import Regression
from omistat_methods.survbal.search import Search
from omistat_methods.survbal.sequential import BootstrapTest, FineTest, bootstrap_copies
from omistat_methods.survbal.step import Step

SizeRule = Literal["min_decrement", "min_pvalue", "cv"]

_PATIENCE = 5  # sizes tried past the best cross-validated one


@dataclass(frozen=True)
class Path:
    """A search and the step chosen from it."""

    search: Search
    chosen: Step
    cv_gains: Floats
    """Steps × folds: the held-out log-likelihood above that of no balance. Empty without "cv"."""


def deal(outcome: Outcome, n_groups: int, seed: np.random.SeedSequence) -> Ints:
    """Random groups with even shares of each stratum and of each way that follow-up ends."""
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.random(len(outcome)), outcome.stratum, outcome.status))
    groups = np.empty(len(outcome), np.int64)
    groups[order] = rng.permutation(n_groups)[np.arange(len(outcome)) % n_groups]
    return groups


@dataclass(frozen=True)
class Procedure:
    """A fixed map from log abundances to a balance, which resampling repeats in full."""

    regression: Regression
    stopping_pvalue: float
    size_rule: str
    threshold: float
    sequential_alpha: float | None
    max_size: int
    n_folds: int
    seed: np.random.SeedSequence

    def take(self, samples: Array) -> Self:
        """The same procedure on some of the samples."""
        return replace(self, regression=self.regression.take(samples))

    def run(self, logs: Floats, runner: Runner | None = None) -> Path:
        """Search and choose. Without a `runner` this is a replicate: see `Search`."""
        gains, most = np.empty((0, 0)), logs.shape[1]
        if self.size_rule == "cv":
            gains = self._cv_gains(logs)
            most = _steps_within_one_se(gains)
        search = self._search(logs, runner)
        search.extend(most + 1)
        number = min(most, search.n_accepted)
        if self.size_rule == "min_pvalue":
            number = int(np.argmax(np.abs(search.z[: number + 1])))
        return Path(search, search.step(number), gains)

    def _search(self, logs: Floats, runner: Runner | None = None) -> Search:
        decrement = self.threshold if self.size_rule == "min_decrement" else -math.inf
        size = int(min(self.max_size, logs.shape[1]))
        rules = Rules(float(self.stopping_pvalue), float(decrement), size)
        return Search(self.regression, logs, rules, self._sequential_test(logs), runner)

    def _sequential_test(self, logs: Floats) -> FineTest | BootstrapTest | None:
        if self.sequential_alpha is None:
            return None
        if self.regression.is_parametric:
            return BootstrapTest(self.regression, logs, self.sequential_alpha, self._copies)
        return FineTest(self.regression, logs, self.sequential_alpha)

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
        baseline = held_out(search.step(0))
        for number in itertools.count(1):
            search.extend(number)
            if search.n_accepted < number:
                return
            yield held_out(search.step(number)) - baseline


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
