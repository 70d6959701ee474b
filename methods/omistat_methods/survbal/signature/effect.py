"""What a score that is taken as given says about the outcome."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_containers.outcome import SurvivalOutcome
from omistat_methods.survbal.hazards.regression import LOG_TIME_MODELS, Regression, wald_pvalue

_UNBOUNDED_SE = 20  # per standard deviation: the likelihood is flat, or has no maximum


@dataclass(frozen=True)
class ScoreEffect:
    """A score's log hazard ratio."""

    coef: float
    se: float

    @property
    def pvalue(self) -> float:
        """Wald's, two-sided."""
        return float(wald_pvalue(self.coef / self.se))

    def hazard_ratios(self) -> Floats:
        """The estimate and its 95% limits; NaN if the events are too few to bound it."""
        if not self.se < _UNBOUNDED_SE:
            return np.full(3, np.nan)
        margin = scipy.special.ndtri(0.975) * self.se
        return np.exp(self.coef + np.array([0, -margin, margin]))


def score_effect(regression: Regression, score: Floats) -> ScoreEffect:
    """Of a score that was fixed before these samples' outcomes were seen."""
    centred = score - score.mean()
    fit = regression.estimates(centred, regression.fit(centred, regression.null_theta))
    return ScoreEffect(fit.coef[0], math.sqrt(abs(fit.covariance[0, 0])))


def standardised(score: Floats) -> Floats:
    """With mean 0 and standard deviation 1."""
    return (score - score.mean()) / (score.std() or 1)


def calibration_slope(model: str, outcome: SurvivalOutcome, linear: Floats) -> float:
    """The coefficient of another fit's linear predictor: 1 if its effects have the right size."""
    if np.ptp(linear) == 0 or (model in LOG_TIME_MODELS and not outcome.time.all()):
        return math.nan
    regression = Regression(model, outcome, np.empty((len(outcome), 0)))
    effect = score_effect(regression, standardised(linear))
    is_bounded = regression.is_parametric or effect.se < _UNBOUNDED_SE
    return effect.coef / linear.std() if is_bounded else math.nan
