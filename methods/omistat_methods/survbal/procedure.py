"""The whole selection: grow a balance, stop, and choose its size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import scipy

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.outcome import Outcome
from omistat_methods.common.tasks import Runner
from omistat_methods.survbal.regression import Regression
from omistat_methods.survbal.search import Step, empty_step, grow
from omistat_methods.survbal.sequential import BootstrapTest, Comparison, FineTest, bootstrap_copies

SizeRule = Literal["min_decrement", "min_pvalue", "cv"]

_PATIENCE = 5  # sizes tried past the best cross-validated one


@dataclass(frozen=True)
class Path:
    """The steps of a search, including one that ended it, and the step chosen."""

    steps: list[Step]
    comparisons: list[Comparison | None]
    chosen: Step
    cv_gains: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """Steps × folds: the held-out log-likelihood above that of no balance."""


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
        """Search and choose. Without a `runner` this is a replicate: see `search.grow`."""
        gains = self._cv_gains(logs) if self.size_rule == "cv" else np.empty((0, 0))
        log_decrement = scipy.special.log1p(-self.threshold)
        steps, comparisons = [], []
        chosen = empty_step(self.regression, logs.shape[1])
        for step, comparison in self._steps(logs, runner):
            steps.append(step)
            comparisons.append(comparison)
            if comparison and not comparison.differs:
                break
            if self.size_rule == "cv":
                if len(steps) > _steps_within_one_se(gains):
                    break
                chosen = step
            elif self.size_rule == "min_pvalue":
                chosen = step if abs(step.z) > abs(chosen.z) else chosen
            elif chosen.taxa and step.log_pvalue - chosen.log_pvalue > log_decrement:
                break
            else:
                chosen = step
        return Path(steps, comparisons, chosen, gains)

    def _steps(
        self, logs: Floats, runner: Runner | None = None
    ) -> Iterator[tuple[Step, Comparison | None]]:
        """Each step with its sequential test, until a stopping rule ends the search."""
        test, previous = self._sequential_test(logs), None
        for step in grow(self.regression, logs, runner):
            comparison = test(previous, step) if test and previous else None
            yield step, comparison
            is_weak = math.exp(step.log_pvalue) >= self.stopping_pvalue
            if (
                is_weak
                or len(step.taxa) >= self.max_size
                or (comparison and not comparison.differs)
            ):
                return
            previous = step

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

        baseline = held_out(empty_step(inner.regression, logs.shape[1]))
        for step, comparison in inner._steps(logs[train]):
            if comparison is None or comparison.differs:
                yield held_out(step) - baseline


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
