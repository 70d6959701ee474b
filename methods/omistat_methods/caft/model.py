"""What all taxa share: the design in the solver's units, the depths, and the hypothesis."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_containers.matrix import Matrix
from omistat_methods.caft.atoms import Atoms, make_atoms
from omistat_methods.caft.gehan import fit_gehan

_VANISHING_RIDGE = 1e-4  # picks the smallest of the unpenalised minimisers


@dataclass(frozen=True)
class Model:
    """The regression that every taxon gets."""

    x: Floats
    """The centred design, divided by `scale`."""
    scale: Floats
    depth: Floats
    regularize: bool
    share: Floats | None = None
    """Under the depth correction, the share of its reads that each sample keeps."""

    @classmethod
    def build(cls, design: Floats, depth: Floats, *, regularize: bool, rescale: bool) -> Self:
        """With `rescale`, the ridge and so the results do not depend on the columns' units."""
        scale = np.ones(design.shape[1])
        if rescale:
            scale = np.where(two_valued(design), np.ptp(design, axis=0), design.std(0, ddof=1) / 10)
        return cls((design - design.mean(axis=0)) / scale, scale, depth, regularize)

    @property
    def penalty(self) -> float:
        """κ."""
        return min(len(self.x) / 100, 1.0) if self.regularize else 0.0

    def atoms(self, block: Matrix) -> Atoms:
        """The atoms of a samples × taxa block."""
        return make_atoms(block.dense().T, self.depth, self.share)

    def fit(self, atoms: Atoms, wanted: Bools) -> Floats:
        """Taxa × p unrestricted coefficients, NaN unless wanted."""
        start = np.where(wanted[:, None], np.zeros(self.x.shape[1]), np.nan)
        offset = np.zeros((len(wanted), len(self.x)))
        return fit_gehan(atoms, self.x, self.penalty or _VANISHING_RIDGE, start, offset)

    def fit_restricted(self, atoms: Atoms, split: "Split", null: Floats, near: Floats) -> Floats:
        """The coefficients under Γβ = `null` (a row per taxon), searched for from `near`."""
        known = null @ split.tested.T
        start = (near + 0 * known) @ split.free  # a taxon without a null value stays NaN
        ridge = self.penalty or _VANISHING_RIDGE
        return known + fit_gehan(atoms, split.x_free, ridge, start, known @ self.x.T) @ split.free.T


@dataclass(frozen=True)
class Split:
    """The design rewritten for a hypothesis: β = `tested` · Γβ + `free` · λ."""

    gamma: Floats
    """Γ in the solver's units."""
    tested: Floats
    free: Floats
    x_free: Floats
    x_tested: Floats
    """The tested columns' residual on the free ones."""

    @classmethod
    def build(cls, model: Model, gamma: Floats) -> Self:
        """Split by a Γ that is in the user's units."""
        gamma = gamma / model.scale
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
