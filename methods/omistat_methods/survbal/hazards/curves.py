"""Predicted survival and cumulative incidence with pointwise bands."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from omistat_containers.arrays import Floats, Ints
from omistat_containers.outcome import CENSORED, COMPETING, EVENT
from omistat_methods.common.tasks import spans
from omistat_methods.survbal.hazards.likelihood import EXTREME_VALUE, LOGISTIC
from omistat_methods.survbal.hazards.regression import (
    FAMILIES,
    HAZARD_MODELS,
    LOG_TIME_MODELS,
    Regression,
)
from omistat_methods.survbal.hazards.risk_sets import at_risk, starts_run

Curve = dict[str, Floats]

_CACHED_CELLS = 2**18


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
    def of(cls, regression: Regression, balance: Floats, theta: Floats, doubt: float = 1.0) -> Self:
        """From the fit θ of a balance, which need not be centred. `doubt` multiplies its SE."""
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
        covariances[:, 0] *= doubt
        covariances[:, :, 0] *= doubt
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

    def linear(self, profiles: Floats) -> Floats:
        """The event's linear predictor, less any intercept."""
        return profiles @ self.coefs[0, : len(self.centre)]

    def curve(self, profile: Floats, stratum: int, times: Floats | None, alpha: float) -> Curve:
        """Columns `time`, the quantity, `lower` and `upper`.

        By default the times are those of events, or a parametric model's percentiles.
        """
        if times is None and self.model in HAZARD_MODELS:
            times = self.baseline_time[self.baseline_stratum == stratum]
        elif times is None:
            residuals = _residual_at(FAMILIES[self.model], np.arange(99, 0, -1) / 100)
            times = self._to_time(self._location(profile[None]) + self._sigma * residuals)
            times = times[(times >= 0) & (times <= self.follow_up[0])]
        columns = self.curves(profile[None], stratum, times, alpha)
        return {"time": times, **{name: values[0] for name, values in columns.items()}}

    def curves(self, profiles: Floats, stratum: int, times: Floats, alpha: float) -> Curve:
        """Profiles × times: the quantity, `lower` and `upper`."""
        z = -scipy.special.ndtri(alpha / 2)
        if self.model not in HAZARD_MODELS:
            return self._parametric_curves(profiles, times, z)
        rows, centred = self.baseline_stratum == stratum, profiles - self.centre
        ends = np.searchsorted(self.baseline_time[rows], times, side="right")
        baseline = self.baseline[rows][: ends.max(initial=0)]
        if len(self.coefs) > 1:  # each profile needs its own pass over the event times
            blocks = spans(len(centred), _CACHED_CELLS // max(1, baseline.size))
            values = np.hstack([self._incidence(centred[b], baseline, ends, z) for b in blocks])
        else:
            sums = _sums_until(baseline[:, 0].T, ends).T
            hazard, squares, gradient = _hazard(centred, self.coefs[0], sums)
            margin = z * np.sqrt(squares + _quadratic(gradient, self.covariances[0]))
            values = np.exp(-np.maximum([hazard, hazard + margin, hazard - margin], 0))
            values = 1 - values[[0, 2, 1]] if self.model == "fine_gray" else values
        values[:, :, times > self.follow_up[stratum]] = np.nan
        return dict(zip((self.quantity, "lower", "upper"), values, strict=True))

    def _incidence(self, centred: Floats, baseline: Floats, ends: Ints, z: float) -> Floats:
        """The Aalen-Johansen estimate, with a delta-method band on the log scale."""
        own, other = (
            np.outer(_bounded_exp(centred @ coef), baseline[:, cause, 0])
            for cause, coef in enumerate(self.coefs)
        )
        total = own + other
        before, ending = np.exp(total - np.cumsum(total, axis=1)), -np.expm1(-total)
        steps = before * ending * own / total
        path, incidence = np.cumsum(steps, axis=1), _sums_until(steps, ends)
        variance = np.zeros_like(incidence)
        # The derivative of F(t) in a cause's hazard at u ≤ t is lead(u) − F(t).
        for cause, lead in enumerate((path + before * (1 - ending), path)):
            columns = np.ascontiguousarray(baseline[:, cause].T)
            led = _sums_until(lead[:, None] * columns, ends).mT
            sums = led - incidence[:, :, None] * _sums_until(columns, ends).T
            sums[:, :, 1] = _sums_until(lead * lead * columns[1], ends) - incidence * (
                led[:, :, 1] + sums[:, :, 1]
            )
            _, squares, gradient = _hazard(centred, self.coefs[cause], sums)
            variance += squares + _quadratic(gradient, self.covariances[cause])
        factor = _bounded_exp(z * np.sqrt(np.abs(variance)) / np.where(incidence > 0, incidence, 1))
        return np.array([incidence, incidence / factor, np.minimum(incidence * factor, 1)])

    def _parametric_curves(self, profiles: Floats, times: Floats, z: float) -> Curve:
        """The band is formed on the scale of g(time), and can be read along either axis."""
        log_time, size = self.model in LOG_TIME_MODELS, profiles.shape[1]
        response = np.log(np.maximum(times, np.finfo(float).tiny)) if log_time else times
        distance = response - self._location(profiles)[:, None]
        gradient = np.ones((*distance.shape, self.coefs.shape[1]))
        gradient[:, :, :size], gradient[:, :, size + 1 :] = profiles[:, None], distance[:, :, None]
        margin = z * np.sqrt(_quadratic(gradient, self.covariances[0]))
        survival, lower, upper = (
            _survival_at(FAMILIES[self.model], (distance + sign * margin) / self._sigma)
            for sign in (0, 1, -1)
        )
        earliest, latest = (np.maximum(self._to_time(response + s * margin), 0) for s in (-1, 1))
        band = {"lower": lower, "upper": upper, "time_lower": earliest, "time_upper": latest}
        return {"survival": survival, **band}

    def _location(self, profiles: Floats) -> Floats:
        return self.linear(profiles) + self.coefs[0, len(self.centre)]

    @property
    def _sigma(self) -> float:
        has_scale = self.coefs.shape[1] > len(self.centre) + 1
        return float(np.exp(self.coefs[0, -1])) if has_scale else 1.0

    def _to_time(self, response: Floats) -> Floats:
        return _bounded_exp(response) if self.model in LOG_TIME_MODELS else response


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


def _sums_until(values: Floats, ends: Ints) -> Floats:
    """Along the last axis, the sum before each end. The largest end is the axis' length."""
    cuts, places = np.unique(np.append(0, ends), return_inverse=True)
    sums = np.zeros((*values.shape[:-1], len(cuts)))
    np.cumsum(np.add.reduceat(values, cuts[:-1], axis=-1), axis=-1, out=sums[..., 1:])
    return sums[..., places[1:]]


def _hazard(centred: Floats, coef: Floats, sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Profiles × times: a hazard, its variance at fixed coefficients, and its gradient in them.

    `sums` add up rows of the baseline, for each time and maybe for each profile.
    """
    risk = _bounded_exp(centred @ coef)[:, None]
    gradient = risk[:, :, None] * (sums[..., :1] * centred[:, None] - sums[..., 2:])
    return risk * sums[..., 0], risk**2 * sums[..., 1], gradient


def _quadratic(rows: Floats, matrix: Floats) -> Floats:
    return np.maximum(np.sum(rows @ matrix * rows, axis=-1), 0)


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
