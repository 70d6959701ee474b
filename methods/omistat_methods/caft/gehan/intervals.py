"""95% confidence intervals: the null values that the score test does not reject."""

from dataclasses import replace

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.caft.gehan.model import HypothesisSplit, two_valued
from omistat_methods.caft.gehan.score_test import GehanScoreTest
from omistat_methods.caft.gehan.times import CensoredTimes

_LEVEL = 0.05
_FIRST_STEP, _DOUBLINGS, _BISECTIONS = 0.1, 8, 10


def confidence_limits(test: GehanScoreTest, times: CensoredTimes, coef: Floats) -> Floats:
    """Taxa × contrasts × 2 limits of Γβ, each row of Γ by itself. Infinite if never rejected."""
    limits = np.empty((len(coef), len(test.split.gamma), 2))
    # Far from zero the ridge alone would reject, giving a limit that the data do not.
    model = replace(test.model, regularize=False)
    for row, gamma in enumerate(test.split.gamma):
        single = replace(test, model=model, split=HypothesisSplit.build(model, gamma[None]))
        step = _FIRST_STEP
        if not two_valued(test.model.x[:, gamma != 0]).all():
            step /= 2 * np.std(test.model.x @ single.split.tested, ddof=1)
        for side, direction in enumerate((-step, step)):
            distance = _steps_to_rejection(single, times, coef, direction)
            limits[:, row, side] = coef @ gamma + direction * distance
    return limits


def _steps_to_rejection(
    test: GehanScoreTest, times: CensoredTimes, coef: Floats, step: float
) -> Floats:
    estimate = coef @ test.split.gamma[0]
    accepted, rejected = np.zeros(len(coef)), np.full(len(coef), np.inf)

    def narrow(trial: Floats) -> None:
        """Move one end of each bracket to its trial; NaN leaves a taxon alone."""
        rejects = test.run(times, (estimate + step * trial)[:, None], coef).pvalue < _LEVEL
        np.copyto(rejected, trial, where=rejects)
        np.copyto(accepted, trial, where=~rejects & ~np.isnan(trial))

    for doubling in range(_DOUBLINGS):
        if np.isinf(rejected).any():
            narrow(np.where(np.isinf(rejected), 2.0**doubling, np.nan))
    for _ in range(_BISECTIONS):
        narrow(np.where(np.isinf(rejected), np.nan, (accepted + rejected) / 2))
    return (accepted + rejected) / 2
