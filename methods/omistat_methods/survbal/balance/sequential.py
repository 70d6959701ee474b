"""Test whether a balance with one more taxon fits differently from the one before."""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Array, Floats, Ints
from omistat_methods.survbal.balance.step import Step
from omistat_methods.survbal.hazards.derivatives import make_lanes
from omistat_methods.survbal.hazards.newton import LANES, ROUGH, maximise
from omistat_methods.survbal.hazards.regression import Regression
from omistat_methods.survbal.hazards.risk_sets import starts_run

N_BOOTSTRAP = 1024


@dataclass(frozen=True)
class Comparison:
    """Fine's z with its acceptance limits, or a difference in AIC with its interval."""

    statistic: float
    lower: float
    upper: float
    differs: bool


class FineTest:
    """Fine's (2002) test of two non-nested proportional hazards models."""

    def __init__(self, regression: Regression, logs: Floats, alpha: float) -> None:
        self._regression, self._logs = regression, logs
        self._limit = -float(scipy.special.ndtri(alpha / 2))

    def __call__(self, old: Step, new: Step) -> Comparison:
        """Compare two steps. Tied samples are averaged over their orders."""
        regression, outcome = self._regression, self._regression.outcome
        failing = regression.likelihood.risk.failing
        eta = np.hstack(
            [regression.eta(step.centred(self._logs), step.theta[:, None]) for step in (old, new)]
        )
        order = np.lexsort((outcome.time, outcome.stratum))
        tie = np.empty(len(outcome), np.int64)
        tie[order] = np.cumsum(starts_run(outcome.stratum[order], outcome.time[order])) - 1

        parts, n_tied = np.zeros_like(eta), np.bincount(tie[failing])[tie[failing]]
        for column, log_total in enumerate(regression.log_totals(eta).T):
            mean_log_total = np.bincount(tie[failing], log_total)[tie[failing]] / n_tied
            parts[failing, column] = eta[failing, column] - mean_log_total
        gain, shift = np.diff(parts)[:, 0], np.diff(np.exp(parts))[:, 0]
        stratum_of_tie = np.empty(tie.max() + 1, np.int64)
        stratum_of_tie[tie] = outcome.stratum
        tied = np.bincount(tie, shift)
        earlier = _sums_before(tied, stratum_of_tie)
        spread = np.std(gain - (earlier[tie] + (tied[tie] + shift) / 2))
        z = float(gain.sum() / (np.sqrt(len(gain)) * spread)) if spread > 0 else 0.0
        return Comparison(z, -self._limit, self._limit, abs(z) > self._limit)


def _sums_before(values: Array, sorted_group: Ints) -> Floats:
    before = np.cumsum(values) - values
    return before - before[np.searchsorted(sorted_group, sorted_group)]


def bootstrap_copies(n_samples: int, seed: np.random.SeedSequence) -> Floats:
    """Samples × replicates: how often each sample is drawn."""
    shares = np.full(n_samples, 1 / n_samples)
    return np.random.default_rng(seed).multinomial(n_samples, shares, N_BOOTSTRAP).T.astype(float)


class BootstrapTest:
    """A BCa interval for the difference in AIC between two parametric models."""

    def __init__(self, regression: Regression, logs: Floats, alpha: float, copies: Floats) -> None:
        self._regression, self._logs, self._copies = regression, logs, copies
        self._quantiles = scipy.special.ndtri([alpha / 2, 1 - alpha / 2])
        self._known: dict[int, tuple[Floats, Floats]] = {}

    def __call__(self, old: Step, new: Step) -> Comparison:
        """Compare two steps of one search."""
        (old_parts, old_totals), (parts, totals) = self._refits(old), self._refits(new)
        influence, replicates = -2 * (parts - old_parts), -2 * (totals - old_totals)
        difference = float(influence.sum())
        replicates = replicates[np.isfinite(replicates)]
        below = np.count_nonzero(replicates < difference)
        if not 0 < below < len(replicates):
            return Comparison(difference, np.nan, np.nan, False)
        # At a maximum, leaving a sample out changes the likelihood by its own part, to first order.
        influence -= influence.mean()
        acceleration = np.sum(influence**3) / (6 * np.sum(influence**2) ** 1.5)
        bias = scipy.special.ndtri(below / len(replicates))
        shifted = bias + self._quantiles
        levels = scipy.special.ndtr(bias + shifted / (1 - acceleration * shifted))
        lower, upper = np.quantile(replicates, levels)
        return Comparison(difference, lower, upper, bool(lower > 0 or upper < 0))

    def _refits(self, step: Step) -> tuple[Floats, Floats]:
        """Each sample's log-likelihood, and each replicate's maximum."""
        if len(step.taxa) not in self._known:
            regression, balance = self._regression, step.centred(self._logs)
            lanes = make_lanes(regression.likelihood, 4 * LANES)
            totals = []
            for copies in np.hsplit(self._copies, N_BOOTSTRAP // (4 * LANES)):
                lanes.residuals.copies[:] = copies
                lanes.n_events[:] = regression.likelihood.event @ copies
                maximise(regression.likelihood, lanes, balance, step.theta, ROUGH)
                fitted = np.isfinite(lanes.z)
                theta = np.where(fitted, lanes.theta, step.theta[:, None])
                parts = regression.log_densities(regression.eta(balance, theta), theta)
                totals.append(np.where(fitted, np.einsum("ik,ik->k", parts, copies), np.nan))
            theta = step.theta[:, None]
            parts = regression.log_densities(regression.eta(balance, theta), theta)
            self._known[len(step.taxa)] = parts[:, 0], np.concatenate(totals)
        return self._known[len(step.taxa)]
