"""Predicted survival and cumulative incidence with pointwise bands, and their observed forms."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from omistat_containers.arrays import Floats, Ints
from omistat_containers.outcome import CENSORED, COMPETING, EVENT, Outcome
from omistat_methods.survbal.likelihood import EXTREME_VALUE, LOGISTIC
from omistat_methods.survbal.regression import FAMILIES, HAZARD_MODELS, LOG_TIME_MODELS, Regression
from omistat_methods.survbal.risk_sets import at_risk, starts_run

Curve = dict[str, Floats]


@dataclass(frozen=True)
class Predictor:
    """What predictions need from a fit. A profile is a balance followed by covariates.

    The first axis of `coefs` and `covariances` is the cause: the event, and under a
    cause-specific Cox model also the competing events together.
    """

    model: str
    centre: Floats
    coefs: Floats
    covariances: Floats
    baseline_time: Floats
    baseline_stratum: Ints
    baseline: Floats
    """Times × causes: at the centre, Σ h, Σ h² and Σ h · (risk-set means) over tied terms."""
    follow_up: Floats
    """The last time in each stratum."""

    @classmethod
    def of(cls, regression: Regression, balance: Floats, theta: Floats) -> Self:
        """From the fit θ of a balance, which need not be centred here."""
        outcome = regression.outcome
        profiles = np.column_stack([balance, regression.covariates])
        centre = profiles.mean(axis=0)
        centred, fits = profiles - centre, [(regression, theta)]
        if regression.model == "cox" and (competing := outcome.status == COMPETING).any():
            swapped = replace(outcome, status=np.where(competing, EVENT, CENSORED))
            other = replace(regression, outcome=swapped)
            fits.append((other, other.fit(centred[:, 0], other.null_theta)))
        estimates = [model.estimates(centred[:, 0], fitted) for model, fitted in fits]
        coefs = np.array([estimate.coef for estimate in estimates])
        covariances = np.array([estimate.covariance for estimate in estimates])
        if regression.is_parametric:  # move the intercept to a balance of 0
            shift = np.eye(coefs.shape[1])
            shift[len(centre), 0] = -centre[0]
            coefs, covariances = coefs @ shift.T, shift @ covariances @ shift.T
        follow_up = np.zeros(len(outcome.strata))
        np.maximum.at(follow_up, outcome.stratum, outcome.time)
        baseline = _baseline([model for model, _ in fits], centred, coefs)
        return cls(regression.model, centre, coefs, covariances, *baseline, follow_up)

    @property
    def quantity(self) -> str:
        """What a curve shows."""
        return "incidence" if self.model == "fine_gray" or len(self.coefs) > 1 else "survival"

    def curve(self, profile: Floats, stratum: int, times: Floats | None, alpha: float) -> Curve:
        """Columns `time`, the quantity, `lower` and `upper`.

        By default the times are those of events, or a parametric model's percentiles.
        """
        z = -scipy.special.ndtri(alpha / 2)
        if self.model not in HAZARD_MODELS:
            return self._parametric_curve(profile, times, z)
        rows = self.baseline_stratum == stratum
        causes = [
            _hazard_steps(profile - self.centre, coef, self.baseline[rows, cause])
            for cause, coef in enumerate(self.coefs)
        ]
        if len(causes) > 1:
            values = _cause_specific_incidence(causes, self.covariances, z)
        else:
            hazard, squares, gradient = (np.cumsum(part, axis=0) for part in causes[0])
            margin = z * np.sqrt(squares + _quadratic(gradient, self.covariances[0]))
            values = np.exp(-np.maximum([hazard, hazard + margin, hazard - margin], 0))
            values = 1 - values[[0, 2, 1]] if self.model == "fine_gray" else values
        if times is None:
            times = self.baseline_time[rows]
        else:
            values = np.hstack([np.full((3, 1), float(self.quantity == "survival")), values])
            values = values[:, np.searchsorted(self.baseline_time[rows], times, side="right")]
            values[:, times > self.follow_up[stratum]] = np.nan
        return {"time": times, self.quantity: values[0], "lower": values[1], "upper": values[2]}

    def _parametric_curve(self, profile: Floats, times: Floats | None, z: float) -> Curve:
        """The band is formed on the scale of g(time), and can be read along either axis."""
        coef, row, family = self.coefs[0], np.append(profile, 1), FAMILIES[self.model]
        location = row @ coef[: len(row)]
        has_scale, log_time = len(coef) > len(row), self.model in LOG_TIME_MODELS
        sigma = np.exp(coef[-1]) if has_scale else 1.0
        to_time = _bounded_exp if log_time else np.asarray
        if times is None:
            times = to_time(location + sigma * _residual_at(family, np.arange(99, 0, -1) / 100))
            times = times[(times >= 0) & (times <= self.follow_up[0])]
        response = np.log(np.maximum(times, np.finfo(float).tiny)) if log_time else times
        gradient = np.tile(row, (len(times), 1))
        if has_scale:
            gradient = np.column_stack([gradient, response - location])
        margin = z * np.sqrt(_quadratic(gradient, self.covariances[0]))
        survival, lower, upper = (
            _survival_at(family, (response + sign * margin - location) / sigma)
            for sign in (0, 1, -1)
        )
        earliest, latest = (np.maximum(to_time(response + s * margin), 0) for s in (-1, 1))
        band = {"lower": lower, "upper": upper, "time_lower": earliest, "time_upper": latest}
        return {"time": times, "survival": survival, **band}


def _baseline(
    causes: list[Regression], centred: Floats, coefs: Floats
) -> tuple[Floats, Ints, Floats]:
    outcome, size = causes[0].outcome, centred.shape[1]
    failing = np.concatenate([cause.likelihood.risk.failing for cause in causes])
    failing = failing[np.lexsort((outcome.time[failing], outcome.stratum[failing]))]
    is_first = starts_run(outcome.stratum[failing], outcome.time[failing])
    row = np.zeros(len(outcome), np.int64)
    row[failing] = np.cumsum(is_first) - 1
    baseline = np.zeros((is_first.sum(), len(causes), size + 2))
    columns = np.column_stack([np.ones(len(outcome)), centred])
    for k, (cause, coef) in enumerate(zip(causes, coefs, strict=True)):
        risk = cause.likelihood.risk
        sums = at_risk(risk, _bounded_exp(centred @ coef[:size]), columns)
        hazard = 1 / sums[:, :1]
        parts = np.hstack([hazard, hazard**2, hazard**2 * sums[:, 1:]])
        np.add.at(baseline[:, k], row[risk.failing], parts)
    return outcome.time[failing[is_first]], outcome.stratum[failing[is_first]], baseline


def _hazard_steps(profile: Floats, coef: Floats, baseline: Floats) -> tuple[Floats, Floats, Floats]:
    """At each time: the hazard's step, its variance at fixed coefficients, and its gradient."""
    risk = _bounded_exp(profile @ coef)
    gradient = risk * (baseline[:, :1] * profile - baseline[:, 2:])
    return risk * baseline[:, 0], risk**2 * baseline[:, 1], gradient


def _cause_specific_incidence(
    causes: list[tuple[Floats, Floats, Floats]], covariances: Floats, z: float
) -> Floats:
    """The Aalen-Johansen estimate from both hazards, with a delta-method band on the log scale."""
    own, total = causes[0][0], causes[0][0] + causes[1][0]
    event_free = np.exp(total - np.cumsum(total))
    incidence = np.cumsum(event_free * -np.expm1(-total) * own / total)
    variance = np.zeros(len(own))
    # The derivative of F(t) in a cause's hazard at u ≤ t is lead(u) − F(t).
    leads = (incidence + event_free * np.exp(-total), incidence)
    for (_, squares, gradient), lead, covariance in zip(causes, leads, covariances, strict=True):
        moments = [np.cumsum(squares * lead**power) for power in range(3)]
        variance += moments[2] - 2 * incidence * moments[1] + incidence**2 * moments[0]
        effect = np.cumsum(lead[:, None] * gradient, 0) - incidence[:, None] * np.cumsum(
            gradient, 0
        )
        variance += _quadratic(effect, covariance)
    factor = _bounded_exp(z * np.sqrt(np.abs(variance)) / np.where(incidence > 0, incidence, 1))
    return np.array([incidence, incidence / factor, np.minimum(incidence * factor, 1)])


def _quadratic(rows: Floats, matrix: Floats) -> Floats:
    return np.maximum(np.sum(rows @ matrix * rows, axis=1), 0)


def _bounded_exp(x: Floats) -> Floats:
    return np.exp(np.clip(x, -150, 150))


def _survival_at(family: int, residual: Floats) -> Floats:
    if family == EXTREME_VALUE:
        return np.exp(-_bounded_exp(residual))
    return (scipy.special.expit if family == LOGISTIC else scipy.special.ndtr)(-residual)


def _residual_at(family: int, survival: Floats) -> Floats:
    if family == EXTREME_VALUE:
        return np.log(-np.log(survival))
    return -(scipy.special.logit if family == LOGISTIC else scipy.special.ndtri)(survival)


def observed_curve(outcome: Outcome) -> tuple[Floats, Floats, Floats]:
    """Distinct times, with the Kaplan-Meier event-free share and Aalen-Johansen incidence."""
    times, index = np.unique(outcome.time, return_inverse=True)
    entered = np.searchsorted(np.sort(outcome.entry), times)
    n_at_risk = entered - np.searchsorted(np.sort(outcome.time), times)
    event_free = np.cumprod(1 - np.bincount(index, outcome.status != CENSORED) / n_at_risk)
    steps = np.append(1, event_free[:-1]) * np.bincount(index, outcome.event) / n_at_risk
    return times, event_free, np.cumsum(steps)
