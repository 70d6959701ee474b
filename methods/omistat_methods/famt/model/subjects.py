"""Repeated measures: compare samples within subjects, or else subjects with one another."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Floats, Ints
from omistat_methods.famt.model.linear import LinearModel

_LEAST_WITHIN = 0.25  # of the information on the effect: with less, averages tell more


@dataclass(frozen=True)
class SubjectRows:
    """Merges the samples of each subject, coded from 0, into a row."""

    codes: Ints

    @property
    def count(self) -> int:
        """How many subjects there are."""
        return int(self.codes.max()) + 1

    def total(self, values: Floats) -> Floats:
        """The sum of a subject's samples."""
        n = len(self.codes)
        return sparse.csr_array((np.ones(n), (self.codes, np.arange(n)))) @ values

    def mean(self, values: Floats) -> Floats:
        """The mean of a subject's observed values, or NaN."""
        observed = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return self.total(np.where(observed, values, 0)) / self.total(1.0 * observed)


def varies_within(model: LinearModel, subjects: Ints) -> bool:
    """Whether enough of what `model` tests survives an intercept for each subject."""
    left = model.tested.copy()
    LinearModel.build(model.basis[:, model.n_tested :], None, subjects).subtract_fit(left)
    shares = np.linalg.eigvalsh(left.T @ left)
    return bool(shares.mean() >= _LEAST_WITHIN and shares.min() > 1e-9)
