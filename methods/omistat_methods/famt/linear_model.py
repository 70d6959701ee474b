"""The linear model that every feature shares, as orthonormal directions among the samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.matrix import look_like_counts
from omistat_methods.famt.blocks import Table

LARGEST_VALUE = 1e100
_ROUNDING = 1e-13
_MOST_DF = 1e6


@dataclass(frozen=True)
class LinearModel:
    """A design with an intercept, and d combinations of its coefficients to test."""

    basis: Floats
    """Samples × rank. The first d columns are tested, and the others adjusted for."""
    to_effects: Floats
    """d × d: turns coordinates along the tested columns into effects."""
    tests_mean: bool

    @classmethod
    def build(cls, design: Floats, gamma: Floats | None) -> Self:
        """Test `gamma` times the coefficients or, without it, the mean."""
        columns = np.column_stack([np.ones(len(design)), design - design.mean(axis=0)])
        tested = np.eye(1, columns.shape[1]) if gamma is None else np.pad(gamma, [(0, 0), (1, 0)])
        basis, triangle = np.linalg.qr(columns)
        estimator = scipy.linalg.solve_triangular(triangle, tested.T, trans="T")
        rotation, weights = np.linalg.qr(estimator, mode="complete")
        return cls(basis @ rotation, weights[: len(tested)].T, gamma is None)

    @property
    def n_tested(self) -> int:
        """The test's numerator degrees of freedom, d."""
        return len(self.to_effects)

    @property
    def residual_df(self) -> int:
        """ν, the samples less the rank."""
        return self.basis.shape[0] - self.basis.shape[1]

    @property
    def tested(self) -> Floats:
        """Samples × d."""
        return self.basis[:, : self.n_tested]

    def subtract_fit(self, values: Floats, keep_tested: Bools | None = None) -> Floats:
        """Turn `values` into residuals in place, and return the tested coordinates removed."""
        coordinates = self.basis.T @ values
        if keep_tested is not None:
            coordinates[: self.n_tested] *= ~keep_tested
        values -= np.dot(self.basis, coordinates)
        return coordinates[: self.n_tested]

    def overlap(self, scores: Floats) -> Floats:
        """Each factor's R² with the tested variable, given the covariates."""
        residuals = scores.copy()
        along = squares(self.subtract_fit(residuals))
        return along / (along + squares(residuals))


@dataclass(frozen=True)
class Projection:
    """Each feature's least-squares fit."""

    tested: Floats
    """d × features: coordinates along the tested directions."""
    rss: Floats
    mean: Floats

    def take(self, features: Array) -> "Projection":
        """Narrow to some features."""
        return Projection(self.tested[:, features], self.rss[features], self.mean[features])


@dataclass(frozen=True)
class Survey:
    """What the first reading of a matrix finds, by feature."""

    projection: Projection
    invalid: Bools
    constant: Bools
    counts: Bools

    def explained(self, n_samples: int) -> Bools:
        """Features whose residuals are no more than rounding error."""
        fit = self.projection
        return fit.rss <= _ROUNDING**2 * n_samples * (n_samples * fit.mean**2 + squares(fit.tested))


@dataclass(frozen=True)
class Test:
    """An F test of every feature. Effects and their 95% margins are features × d."""

    statistic: Floats
    pvalue: Floats
    effect: Floats
    margin: Floats
    df: float

    def deflated(self, inflation: float) -> "Test":
        """The test with its variances multiplied by `inflation`."""
        statistic, margin = self.statistic / inflation, self.margin * np.sqrt(inflation)
        pvalue = scipy.special.fdtrc(self.effect.shape[1], self.df, statistic)
        return Test(statistic, pvalue, self.effect, margin, self.df)


def squares(values: Floats) -> Floats:
    """The sum of squares of each column."""
    return np.einsum("ij,ij->j", values, values)


def f_test(
    model: LinearModel, tested: Floats, variance: Floats, df: float, spread: Floats | None = None
) -> Test:
    """Test coordinates whose covariance is `variance` times `spread`, by default the identity."""
    d, df = model.n_tested, min(df, _MOST_DF)
    root = np.eye(d) if spread is None else np.linalg.cholesky(spread)
    statistic = squares(np.dot(np.linalg.inv(root), tested)) / (d * variance)
    errors = np.outer(np.sqrt(variance), np.linalg.norm(model.to_effects @ root, axis=1))
    return Test(
        statistic,
        scipy.special.fdtrc(d, df, statistic),
        np.dot(model.to_effects, tested).T,
        scipy.special.stdtrit(df, 0.975) * errors,
        df,
    )


def survey(table: Table, model: LinearModel) -> Survey:
    """Fit the model to every feature, and note those that cannot be tested."""
    tested, rss, mean, *flags = table.gather(_survey_block, [], model, label="Fitting features")
    return Survey(Projection(tested, rss, mean), *flags)


def _survey_block(values: Floats, model: LinearModel) -> tuple[Array, ...]:
    low, high = values.min(axis=0), values.max(axis=0)
    invalid = ~((low > -LARGEST_VALUE) & (high < LARGEST_VALUE))
    values[:, invalid] = 0
    counts = look_like_counts(values)
    mean = values.mean(axis=0)
    return model.subtract_fit(values), squares(values), mean, invalid, low == high, counts
