"""What all taxa share: the design, the depths, and the hypothesis."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_containers.matrix import Matrix
from omistat_methods.caft.gehan.solver import fit_gehan
from omistat_methods.caft.gehan.times import CensoredTimes, censored_times

_VANISHING_RIDGE = 1e-4  # picks the smallest of the unpenalised minimisers


@dataclass(frozen=True)
class GehanModel:
    """The regression that every taxon gets."""

    x: Floats
    """The centred design."""
    depth: Floats
    regularize: bool

    @property
    def penalty(self) -> float:
        """κ."""
        return min(len(self.x) / 100, 1.0) if self.regularize else 0.0

    def times(self, block: Matrix) -> CensoredTimes:
        """The times of a samples × taxa block."""
        return censored_times(block.dense().T, self.depth)

    def fit(self, times: CensoredTimes) -> Floats:
        """Taxa × p unrestricted coefficients, NaN for a taxon without reads."""
        start = np.where(times.event.any(axis=1, keepdims=True), np.zeros(self.x.shape[1]), np.nan)
        offset = np.zeros(times.time.shape)
        return fit_gehan(times, self.x, self.penalty or _VANISHING_RIDGE, start, offset)

    def fit_restricted(
        self, times: CensoredTimes, split: "HypothesisSplit", null: Floats, near: Floats
    ) -> Floats:
        """The coefficients under Γβ = `null` (a row per taxon), searched for from `near`."""
        known = null @ split.tested.T
        start = (near + 0 * known) @ split.free  # a taxon without a null value stays NaN
        ridge = self.penalty or _VANISHING_RIDGE
        return known + fit_gehan(times, split.x_free, ridge, start, known @ self.x.T) @ split.free.T


@dataclass(frozen=True)
class HypothesisSplit:
    """The design rewritten for a hypothesis: β = `tested` · Γβ + `free` · λ."""

    gamma: Floats
    tested: Floats
    free: Floats
    x_free: Floats
    x_tested: Floats
    """The tested columns' residual on the free ones."""

    @classmethod
    def build(cls, model: GehanModel, gamma: Floats) -> Self:
        """Split the model by Γ."""
        unit_rows = gamma / np.linalg.norm(gamma, axis=1, keepdims=True)
        # Untested columns stay as they are, since mixing them would mix their units.
        involved = np.abs(gamma).sum(axis=0) > 0
        free = np.eye(len(involved))[:, ~involved]
        mixed = np.zeros((len(involved), involved.sum() - len(gamma)))
        mixed[involved] = np.linalg.svd(unit_rows[:, involved])[2][len(gamma) :].T
        free = np.hstack([mixed, free])
        tested = np.linalg.pinv(unit_rows) / np.linalg.norm(gamma, axis=1)
        x_free, x_tested = model.x @ free, model.x @ tested
        basis = np.linalg.qr(x_free)[0]
        return cls(gamma, tested, free, x_free, x_tested - basis @ (basis.T @ x_tested))


def two_valued(columns: Floats) -> Bools:
    """Which columns take just two values."""
    return ((columns == columns.min(axis=0)) | (columns == columns.max(axis=0))).all(axis=0)
