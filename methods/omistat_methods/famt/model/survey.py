"""The first reading of a matrix: each feature's plain fit, and what may keep it from a test."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_methods.famt.model.blocks import FeatureBlocks
from omistat_methods.famt.model.linear import LinearModel, squares

LARGEST_VALUE = 1e100
_ROUNDING = 1e-13


@dataclass(frozen=True)
class PlainFit:
    """Each feature's least-squares fit. Gaps count as the mean, so then the fit is rough."""

    tested: Floats
    """d × features: coordinates along the tested directions."""
    rss: Floats
    mean: Floats
    n_values: Ints

    def take(self, features: Bools) -> "PlainFit":
        """Narrow to some features."""
        return PlainFit(*(values.compress(features, axis=-1) for values in vars(self).values()))

    def exact(self, n_samples: int) -> Bools:
        """Complete features whose residuals are no more than rounding error."""
        size = n_samples * self.mean**2 + squares(self.tested)
        return (self.rss <= _ROUNDING**2 * n_samples * size) & (self.n_values == n_samples)


@dataclass(frozen=True)
class FeatureSurvey:
    """What the first reading finds, by feature."""

    fit: PlainFit
    invalid: Bools
    constant: Bools
    n_above_floor: Ints
    absent: Bools
    """Groups × features: whether the feature is missing throughout the group."""


def survey(
    table: FeatureBlocks, model: LinearModel, groups: Floats, floors: Floats | None = None
) -> FeatureSurvey:
    """Read the matrix. `groups` is groups × rows, 1 for a member; `floors` has a value per row."""
    parts = table.gather(_survey_block, [], model, groups, floors, label="Fitting features")
    return FeatureSurvey(PlainFit(*parts[:4]), *parts[4:])


def fill_gaps(values: Floats, observed: Bools) -> Floats:
    """Overwrite each feature's gaps with its mean, and return the means."""
    means = values.sum(axis=0, where=observed) / np.maximum(observed.sum(axis=0), 1)
    np.copyto(values, means, where=~observed)
    return means


def _survey_block(
    values: Floats, model: LinearModel, groups: Floats, floors: Floats | None
) -> tuple[Array, ...]:
    n, m = values.shape
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    invalid = (low <= -LARGEST_VALUE) | (high >= LARGEST_VALUE)
    values[:, invalid] = 0
    mean, n_values, absent = values.mean(axis=0), np.full(m, n), np.zeros((len(groups), m), bool)
    above = n_values if floors is None else np.count_nonzero(values >= floors[:, None], axis=0)
    if np.isnan(mean).any():
        observed = ~np.isnan(values)
        n_values, absent = observed.sum(axis=0), groups @ observed == 0
        mean = fill_gaps(values, observed)
    tested = model.subtract_fit(values)
    return tested, squares(values), mean, n_values, invalid, low == high, above, absent
