"""The posterior of a log-contrast: how sure each taxon's effect is, and the weights that predict.

The partial likelihood is replaced by its normal approximation, first at no effect and then at the
posterior mean that this gives.
"""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.survbal.hazards.curvature import Curvature
from omistat_methods.survbal.hazards.regression import Regression
from omistat_methods.survbal.signature.adjustment import log_ratios
from omistat_methods.survbal.signature.gibbs import GibbsDraws, draw

DENSE_VARIANCES = (0.0, 0.01, 0.03, 0.08, 0.2, 0.5, 1.2)
"""The values of pτ: from no dense signal to one that dominates the log hazard."""

# The first pass only places the approximation. A mean settles sooner than a share does.
_FIRST_SWEEPS, _WEIGHT_SWEEPS, _CONFIDENCE_SWEEPS = 200, 400, 2000
_LEAST_SPREAD, _NO_INFORMATION = 1e-8, 1e-9


@dataclass(frozen=True)
class TaxonConfidence:
    """For each taxon, the chance that it has an effect in its more likely direction."""

    chance: Floats
    direction: Ints

    @property
    def qvalue(self) -> Floats:
        """The expected share of wrong taxa among those at least as sure."""
        doubt = np.sort(1 - self.chance)
        count = np.searchsorted(doubt, 1 - self.chance, side="right")
        return np.cumsum(doubt)[count - 1] / count


def taxon_confidence(cox: Regression, logs: Floats, random: np.random.Generator) -> TaxonConfidence:
    """Without a dense part, which would explain away the taxa that do stand out."""
    effects = _Contrast(cox, logs).posterior(np.zeros(1), _CONFIDENCE_SWEEPS, random).sparse_part()
    higher, lower = np.mean(effects > 0, axis=0), np.mean(effects < 0, axis=0)
    return TaxonConfidence(np.maximum(higher, lower), np.where(higher >= lower, 1, -1))


def score_weights(cox: Regression, logs: Floats, random: np.random.Generator) -> Floats:
    """The posterior mean log hazard ratio of each log abundance. They add up to zero."""
    contrast, taus = _Contrast(cox, logs), np.array(DENSE_VARIANCES) / logs.shape[1]
    weights = contrast.posterior(taus, _WEIGHT_SWEEPS, random).mean / contrast.scale
    return weights - weights.mean()


class _Contrast:
    """A model with an effect for each taxon."""

    def __init__(self, cox: Regression, logs: Floats) -> None:
        ratios = log_ratios(logs, cox)
        # Halfway between equal effects per log and per standard deviation, which would favour
        # the most variable taxa or the rarest.
        spread = np.maximum(ratios.std(axis=0), _LEAST_SPREAD)
        self.scale = np.sqrt(spread * spread.mean())
        self._cox, self._columns = cox, ratios / self.scale
        # With more taxa than samples, the work is done in the space that the samples span.
        self._basis, self._coordinates = None, self._columns
        if len(logs) < logs.shape[1]:
            self._basis, triangle = np.linalg.qr(self._columns.T)
            self._coordinates = np.ascontiguousarray(triangle.T)

    def posterior(self, taus: Floats, n_sweeps: int, random: np.random.Generator) -> GibbsDraws:
        first = draw(*self._likelihood(np.zeros(len(self.scale))), taus, _FIRST_SWEEPS, random)
        return draw(*self._likelihood(first.mean), taus, n_sweeps, random)

    def _likelihood(self, beta: Floats) -> tuple[Floats, Floats]:
        """The `root` and `target` of the normal approximation at β."""
        offset, coordinates = self._columns @ beta, self._coordinates
        at = Curvature(self._cox, offset, self._cox.fit_others(offset, float(beta.any())))
        curved = at.times(coordinates)
        values, vectors = np.linalg.eigh(coordinates.T @ curved)
        known = values > _NO_INFORMATION * max(values[-1], 1)
        vectors, lengths = vectors[:, known], np.sqrt(values[known])
        target = (at.slope @ coordinates + offset @ curved) @ vectors / lengths
        root = vectors * lengths if self._basis is None else self._basis @ (vectors * lengths)
        return np.ascontiguousarray(root), target
