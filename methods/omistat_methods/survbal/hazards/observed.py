"""Kaplan-Meier and Aalen-Johansen curves."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.outcome import CENSORED, SurvivalOutcome


@dataclass(frozen=True)
class ObservedCurve:
    """Values at each distinct time."""

    time: Floats
    n_at_risk: Floats
    any_hazard: Floats
    event_hazard: Floats

    @property
    def event_free(self) -> Floats:
        """The share without an event of any kind."""
        return np.cumprod(1 - self.any_hazard, dtype=np.float64)

    @property
    def incidence(self) -> Floats:
        """The share with the event of interest."""
        return np.cumsum(np.append(1, self.event_free[:-1]) * self.event_hazard)

    def incidence_at(self, time: float) -> tuple[float, float]:
        """With its standard error by the delta method, which is Greenwood's if nothing competes."""
        if not (end := np.searchsorted(self.time, time, side="right")):
            return 0.0, 0.0
        incidence, before = self.incidence[:end], np.append(1, self.event_free)[:end]
        ending, own = self.any_hazard[:end], self.event_hazard[:end]
        later = (incidence[-1] - incidence) / np.where(ending < 1, 1 - ending, 1)
        parts = later**2 * ending * (1 - ending) + before**2 * own * (1 - own)
        parts -= 2 * later * before * own * (1 - ending)
        return incidence[-1], np.sqrt(max(np.sum(parts / self.n_at_risk[:end]), 0))


def observed_curve(outcome: SurvivalOutcome) -> ObservedCurve:
    """Of all the samples, whatever their strata."""
    times, index = np.unique(outcome.time, return_inverse=True)
    entered = np.searchsorted(np.sort(outcome.entry), times)
    n_at_risk = (entered - np.searchsorted(np.sort(outcome.time), times)).astype(float)
    ended, events = (np.bincount(index, x) for x in (outcome.status != CENSORED, outcome.event))
    return ObservedCurve(times, n_at_risk, ended / n_at_risk, events / n_at_risk)
