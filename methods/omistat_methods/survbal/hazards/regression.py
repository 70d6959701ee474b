"""A survival regression on covariates and one score, which is called the balance here."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import scipy

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.outcome import CENSORED, COMPETING, SurvivalOutcome
from omistat_methods.survbal.hazards.derivatives import Lanes, make_lanes
from omistat_methods.survbal.hazards.likelihood import (
    EXTREME_VALUE,
    HAZARDS,
    LOGISTIC,
    NORMAL,
    Likelihood,
)
from omistat_methods.survbal.hazards.newton import NO_INFORMATION, PRECISE, maximise
from omistat_methods.survbal.hazards.risk_sets import (
    at_risk,
    efron_risk_sets,
    fine_gray_risk_sets,
    no_risk_sets,
    over_terms,
)

Model = Literal[
    "cox", "fine_gray", "weibull", "exponential", "lognormal", "loglogistic", "gaussian", "logistic"
]

FAMILIES = {
    "cox": HAZARDS,
    "fine_gray": HAZARDS,
    "weibull": EXTREME_VALUE,
    "exponential": EXTREME_VALUE,
    "lognormal": NORMAL,
    "gaussian": NORMAL,
    "loglogistic": LOGISTIC,
    "logistic": LOGISTIC,
}
HAZARD_MODELS = tuple(name for name, family in FAMILIES.items() if family == HAZARDS)
LOG_TIME_MODELS = ("weibull", "exponential", "lognormal", "loglogistic")


@dataclass(frozen=True)
class Estimates:
    """A fit in the data's units: the balance, the covariates, then any intercept and ln σ."""

    coef: Floats
    covariance: Floats
    """Huge for a coefficient that cannot be estimated."""
    loglik: float


@dataclass(frozen=True)
class Regression:
    """An outcome and its covariates under a model. Balances given to it must be centred."""

    model: str
    outcome: SurvivalOutcome
    covariates: Floats

    def take(self, samples: Array) -> Self:
        """The same model on some of the samples."""
        return type(self)(self.model, self.outcome.take(samples), self.covariates[samples])

    @property
    def is_parametric(self) -> bool:
        """Whether coefficients act on time, so that a positive one means *lower* risk."""
        return self.model not in HAZARD_MODELS

    @property
    def has_scale(self) -> bool:
        """Whether σ is estimated."""
        return self.is_parametric and self.model != "exponential"

    @cached_property
    def response(self) -> Floats:
        """g(time) of a parametric model."""
        return np.log(self.outcome.time) if self.model in LOG_TIME_MODELS else self.outcome.time

    @cached_property
    def _spreads(self) -> Floats:
        return _spread(self.covariates)

    @cached_property
    def _response_spread(self) -> Floats:
        return _spread(self.response)

    @cached_property
    def likelihood(self) -> Likelihood:
        """The model as the kernels take it, with standardised columns."""
        n = len(self.outcome)
        columns, offset = [_standardised(self.covariates)], np.zeros(n)
        if self.is_parametric:
            risk = no_risk_sets()
            columns.insert(0, np.ones((n, 1)))
            if self.has_scale:
                columns.insert(0, -_standardised(self.response[:, None]))
            else:
                offset = self.response.mean() - self.response
        else:
            risk = (efron_risk_sets if self.model == "cox" else fine_gray_risk_sets)(self.outcome)
        fixed, event = np.ascontiguousarray(np.hstack(columns)), self.outcome.event.astype(float)
        return Likelihood(
            FAMILIES[self.model], self.has_scale, fixed, offset, event, np.ones(n), risk
        )

    @cached_property
    def null_theta(self) -> Floats:
        """θ of the model without a balance."""
        start = np.zeros(self.likelihood.fixed.shape[1] + 1)
        start[0] = self.has_scale
        return self.fit(np.zeros(len(self.outcome)), start)

    def lane(self, balance: Floats, theta: Floats) -> Lanes:
        """One lane, with everything in it computed at θ."""
        lane = make_lanes(self.likelihood, 1)
        maximise(self.likelihood, lane, balance, theta, PRECISE, most_passes=0)
        return lane

    def fit(self, balance: Floats, start: Floats) -> Floats:
        """θ at the maximum."""
        lane = make_lanes(self.likelihood, 1)
        maximise(self.likelihood, lane, balance, start, PRECISE)
        return lane.theta[:, 0]

    def fit_others(self, balance: Floats, effect: float) -> Floats:
        """θ at the maximum among those that give the balance this `effect`."""
        model, theta = self.likelihood, self.null_theta.copy()
        if effect and model.fixed.size:
            held, lane = (
                model._replace(offset=model.offset + effect * balance),
                make_lanes(model, 1),
            )
            maximise(held, lane, np.zeros(len(balance)), theta, PRECISE)
            theta = lane.theta[:, 0]
        theta[-1] = effect
        return theta

    def eta(self, balance: Floats, theta: Floats) -> Floats:
        """Samples × fits, for a θ in each column of `theta`."""
        model = self.likelihood
        return model.offset[:, None] + model.fixed @ theta[:-1] + balance[:, None] * theta[-1]

    def log_densities(self, eta: Floats, theta: Floats) -> Floats:
        """Samples × fits: each sample's part of a parametric log-likelihood, on the time scale."""
        event, residual = self.outcome.event[:, None], -eta
        family = FAMILIES[self.model]
        if family == EXTREME_VALUE:
            parts = event * residual - np.exp(np.minimum(residual, 300))
        elif family == LOGISTIC:
            parts = event * residual - (1 + event) * np.logaddexp(0, residual)
        else:
            density = -(residual**2 + math.log(2 * math.pi)) / 2
            parts = np.where(event, density, scipy.special.log_ndtr(-residual))
        if self.has_scale:
            parts += event * np.log(theta[0] / self._response_spread)
        return parts - event * self.response[:, None] * (self.model in LOG_TIME_MODELS)

    def log_totals(self, eta: Floats) -> Floats:
        """Terms × fits: the log of the total relative risk in each term's risk set."""
        model, top = self.likelihood, eta.max(axis=0)
        totals = at_risk(model.risk, model.ones, np.exp(eta - top))
        return np.log(np.maximum(totals, np.finfo(float).tiny)) + top

    def loglik(self, balance: Floats, theta: Floats) -> float:
        """The log-likelihood, or log partial likelihood, at θ."""
        eta = self.eta(balance, theta[:, None])
        if self.is_parametric:
            return float(self.log_densities(eta, theta[:, None]).sum())
        return float(eta[self.outcome.event].sum() - self.log_totals(eta).sum())

    def coefficients(self, theta: Floats) -> tuple[Floats, Floats]:
        """θ as `Estimates.coef`, and the Jacobian of that change."""
        size, q = len(theta), self.covariates.shape[1]
        jacobian, spread = np.zeros((size, size)), self._spreads
        jacobian[0, -1] = 1
        jacobian[1 : q + 1, size - 1 - q : -1] = np.diag(1 / spread)
        if not self.is_parametric:
            return jacobian @ theta, jacobian
        jacobian[q + 1, size - 2 - q] = 1
        jacobian[q + 1, size - 1 - q : -1] = -self.covariates.mean(axis=0) / spread
        sigma = self._response_spread / theta[0] if self.has_scale else 1.0
        jacobian *= sigma
        coef = jacobian @ theta
        if self.has_scale:
            jacobian[:, 0] = np.append(-coef[:-1], -1) / theta[0]
            coef[-1] = np.log(sigma)
        coef[q + 1] += self.response.mean()
        return coef, jacobian

    def risk_coefficients(self, theta: Floats) -> Floats:
        """Those of the balance and covariates, signed so that more means earlier events."""
        coef = self.coefficients(theta)[0][: 1 + self.covariates.shape[1]]
        return -coef if self.is_parametric else coef

    def theta_of(self, coef: Floats) -> Floats:
        """The inverse of `coefficients`, to try a fit from other samples on these."""
        q = self.covariates.shape[1]
        theta = np.append(coef[1 : q + 1] * self._spreads, coef[0])
        if not self.is_parametric:
            return theta
        centre = self.covariates.mean(axis=0) @ coef[1 : q + 1] - self.response.mean()
        theta = np.append(coef[q + 1] + centre, theta)
        if not self.has_scale:
            return theta
        return np.append(self._response_spread, theta) / np.exp(coef[-1])

    def estimates(self, balance: Floats, theta: Floats) -> Estimates:
        """The fit at θ. Fine-Gray gets a sandwich covariance, as its weights call for."""
        lane = self.lane(balance, theta)
        lower = lane.information[:, :, 0]
        floor = NO_INFORMATION * np.eye(len(theta))
        covariance = np.linalg.inv(lower + np.tril(lower, -1).T + floor)
        if self.model == "fine_gray":
            residuals = self._score_residuals(lane)
            covariance = covariance @ (residuals.T @ residuals + floor) @ covariance
        coef, jacobian = self.coefficients(theta)
        return Estimates(coef, jacobian @ covariance @ jacobian.T, self.loglik(balance, theta))

    def _score_residuals(self, lane: Lanes) -> Floats:
        risk, means = self.likelihood.risk, lane.means[:, :, 0].T
        expected = over_terms(risk, means * lane.residuals.inverse_total, len(self.outcome))
        residuals = (
            lane.residuals.slope * lane.design[:, :, 0].T + lane.residuals.relative_risk * expected
        )
        residuals[risk.failing] -= means
        for stratum in np.unique(self.outcome.stratum):
            members = self.outcome.stratum == stratum
            residuals[members] += self._censoring_residuals(lane, members)
        return residuals

    def _censoring_residuals(self, lane: Lanes, members: Bools) -> Floats:
        """What each sample of a stratum adds to the score through the estimate of G.

        This is Fine and Gray's ψ. A censoring at u lowers the weight that each competing event
        before u has in the terms from u on.
        """
        risk, outcome = self.likelihood.risk, self.outcome.take(members)
        times, index = np.unique(outcome.time, return_inverse=True)
        censored = outcome.status == CENSORED
        n_at_risk = np.cumsum(np.bincount(index)[::-1])[::-1]
        hazard = np.bincount(index, censored) / n_at_risk
        uncensored = np.cumprod(np.append(1, 1 - hazard[:-1]))

        def by_time(positions: Ints, weights: Floats, columns: Floats) -> Floats:
            sums = np.zeros((len(times), 1 + columns.shape[1]))
            np.add.at(sums, positions, np.column_stack([weights, weights[:, None] * columns]))
            return sums

        weights = (
            lane.residuals.relative_risk[members, 0]
            * (outcome.status == COMPETING)
            / uncensored[index]
        )
        competing = by_time(index, weights, lane.design[:, members, 0].T)
        before = np.cumsum(competing, axis=0) - competing
        terms = members[risk.failing]
        term_index = np.searchsorted(times, self.outcome.time[risk.failing[terms]])
        weights = lane.residuals.inverse_total[terms, 0] * uncensored[term_index]
        onwards = np.cumsum(by_time(term_index, weights, lane.means[:, terms, 0].T)[::-1], 0)[::-1]
        effect = before[:, 1:] * onwards[:, :1] - before[:, :1] * onwards[:, 1:]
        effect /= n_at_risk[:, None]
        return (
            censored[:, None] * effect[index] - np.cumsum(effect * hazard[:, None], axis=0)[index]
        )


def wald_pvalue(z: Any) -> Any:
    """The two-sided p-value of a z, or of each in an array."""
    return 2 * scipy.special.ndtr(-np.abs(z))


def wald_log_pvalue(z: Any) -> Any:
    """Its logarithm, which does not underflow."""
    return math.log(2) + scipy.special.log_ndtr(-np.abs(z))


def _spread(columns: Floats) -> Floats:
    """Standard deviations; 1 for a column that is constant, as one may be within a fold."""
    return np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), 1.0)


def _standardised(columns: Floats) -> Floats:
    return (columns - columns.mean(axis=0)) / _spread(columns)
