"""The likelihood's slope and curvature at a fit, along columns that are not in the model."""

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.survbal.hazards.regression import Regression
from omistat_methods.survbal.hazards.risk_sets import at_risk, over_terms

_COLLINEAR = 1e-10  # relative information at which a covariate repeats the others


class Curvature:
    """∂ℓ/∂η and H = −∂²ℓ/∂η² at θ, which must be at its maximum in the covariates."""

    def __init__(self, regression: Regression, balance: Floats, theta: Floats) -> None:
        lane, self._regression = regression.lane(balance, theta), regression
        self._at, self.slope = lane.residuals, lane.residuals.slope[:, 0]
        self._along_fixed = fixed = regression.likelihood.fixed
        if fixed.size:
            values, vectors = np.linalg.eigh(lane.information[:-1, :-1, 0], UPLO="L")
            known = values > _COLLINEAR * values[-1].clip(0)
            self._along_fixed = self._plain(fixed) @ (vectors[:, known] / np.sqrt(values[known]))

    def times(self, columns: Floats) -> Floats:
        """H · columns, with the covariates profiled out. xᵀHx is the information on x's effect."""
        curved = self._plain(columns)
        if self._along_fixed.size:
            curved -= self._along_fixed @ (self._along_fixed.T @ columns)
        return curved

    def _plain(self, columns: Floats) -> Floats:
        at, risk = self._at, self._regression.likelihood.risk
        curved = at.weight * columns
        if not self._regression.is_parametric:
            sums = at_risk(risk, at.relative_risk[:, 0], columns)
            sums *= at.inverse_total**2
            shared = over_terms(risk, sums, len(columns))
            shared *= at.relative_risk
            curved -= shared
        return curved
