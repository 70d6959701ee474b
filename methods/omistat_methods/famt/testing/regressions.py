"""The features' regressions with and without factors: by projection, or weighted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_methods.famt.factors.spectrum import Residuals
from omistat_methods.famt.model.blocks import FeatureBlocks
from omistat_methods.famt.model.linear import LinearModel, squares
from omistat_methods.famt.model.survey import PlainFit
from omistat_methods.famt.model.weighted import WeightedDesign, WeightedFit

_MOSTLY_OBSERVED = 0.7  # features with more gaps would blur the factors


@dataclass(frozen=True)
class CompleteRegressions:
    """With equal weights the factors are orthogonal to the model, so no fit is repeated."""

    table: FeatureBlocks
    model: LinearModel
    plain: PlainFit
    trend: None = None

    @cached_property
    def raw(self) -> WeightedFit:
        """The fit without factors."""
        ones, root = np.ones_like(self.plain.rss), np.eye(self.model.n_tested)[:, :, None]
        df, loadings = self.model.residual_df * ones, np.empty((0, len(ones)))
        return WeightedFit(self.plain.tested, root, loadings, ones, self.plain.rss, df, ones)

    @property
    def informative(self) -> Bools:
        """The features from which the factors are found."""
        return np.ones(len(self.plain.rss), bool)

    @property
    def residuals(self) -> Residuals:
        """Of the informative features."""
        return Residuals(self.table, self.model, ~self.informative)

    def with_axes(self, axes: Floats) -> WeightedFit:
        """The fit with orthonormal directions of the residual space as covariates."""
        loadings = self.table.gather(_coordinates, [self.plain.mean], axes, label="Loadings")[0]
        rss = np.maximum(self.raw.rss - squares(loadings), 1e-12 * self.raw.rss)
        return self.raw._replace(loadings=loadings, rss=rss, df=self.raw.df - axes.shape[1])

    def with_factors(self, fit: WeightedFit, axes: Floats, values: Floats) -> WeightedFit:
        """That fit, once the factors also have `values` along the tested directions."""
        root = np.linalg.cholesky(np.linalg.inv(np.eye(len(values)) + values @ values.T))
        tested = fit.tested - np.dot(values, fit.loadings)
        return fit._replace(tested=tested, root=root[:, :, None])


@dataclass(frozen=True)
class WeightedRegressions:
    """For counts and gaps. It offers what `CompleteRegressions` does."""

    table: FeatureBlocks
    model: LinearModel
    plain: PlainFit
    weigh: Callable[[Floats], Floats]
    """The weights of a block. It leaves the block without NaN."""

    @property
    def trend(self) -> Floats | None:
        """What the prior variance follows. Not the mean if that is what is tested."""
        return None if self.model.tests_mean else self.plain.mean

    @cached_property
    def raw(self) -> WeightedFit:
        """The fit without factors."""
        return self.with_axes(None)

    @cached_property
    def informative(self) -> Bools:
        """The features from which the factors are found."""
        observed = self.plain.n_values >= _MOSTLY_OBSERVED * self.table.shape[0]
        varies = self.raw.rss > 1e-20 * self.plain.mean**2
        return observed & varies & (self.raw.df > 0) & np.diagonal(self.raw.root).all(axis=1)

    @property
    def residuals(self) -> Residuals:
        """Of the informative features."""
        step = partial(_weighted_residuals, WeightedDesign.build(self.model), self.weigh)
        table = self.table.take(self.informative).then(step).held()
        return Residuals(table, self.model, np.zeros(table.shape[1], bool))

    def with_axes(self, axes: Floats | None) -> WeightedFit:
        """The fit with more covariates."""
        design = WeightedDesign.build(self.model, axes)
        return WeightedFit(*self.table.gather(_fit, [], design, self.weigh, label="Testing"))

    def with_factors(self, fit: WeightedFit, axes: Floats, values: Floats) -> WeightedFit:
        """That fit, once the factors also have `values` along the tested directions."""
        return self.with_axes(axes + self.model.tested @ values)


def _coordinates(values: Floats, means: Floats, axes: Floats) -> tuple[Floats]:
    values -= means  # the axes ignore a constant, but its rounding error would stay
    return (axes.T @ values,)


def _fit(values: Floats, design: WeightedDesign, weigh: Callable[[Floats], Floats]) -> WeightedFit:
    return design.fit(values, weigh(values))


def _weighted_residuals(
    design: WeightedDesign, weigh: Callable[[Floats], Floats], values: Floats
) -> Floats:
    design.fit(values, weigh(values))
    return values
