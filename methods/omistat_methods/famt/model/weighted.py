"""Least squares with a weight for every value, for all the features of a block at once."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Floats
from omistat_methods.common.tasks import spans
from omistat_methods.famt.model.linear import LinearModel, squares

_NO_INFORMATION = 1e-9  # of a unit column, relative to the mean weight
_TILE_CELLS, _NARROWEST_TILE = 2**19, 64  # so that the Cholesky factors stay in the cache


class WeightedFit(NamedTuple):
    """Features run along the last axis."""

    tested: Floats
    root: Floats
    """The Cholesky factor of the tested coordinates' precision, as `f_test` takes it."""
    loadings: Floats
    loading_variance: Floats
    """A loading's variance over the noise's, given the columns before it: the factors' mean."""
    rss: Floats
    df: Floats
    mean_weight: Floats


@dataclass(frozen=True)
class WeightedDesign:
    """A model's columns in the order of elimination: intercepts, covariates, factors, tested.

    The intercepts are absorbed, so that many subjects cost little.
    """

    intercepts: sparse.csr_array
    """Intercepts × samples."""
    columns: Floats
    crossed: sparse.csr_array
    """Each column times each intercept, by samples."""
    n_factors: int
    n_tested: int

    @classmethod
    def build(cls, model: LinearModel, scores: Floats | None = None) -> Self:
        """The model, with samples × factors `scores` as further covariates."""
        n, rank = model.basis.shape
        scores = np.empty((n, 0)) if scores is None else scores
        tested, covariates, ones = np.split(
            model.basis, [model.n_tested, rank - model.n_intercepts], axis=1
        )
        columns = np.hstack([covariates, scores, tested])
        rows, which = np.nonzero(ones)
        k, s = columns.shape[1], model.n_intercepts
        places = (np.arange(k) * s + which[:, None]).ravel(), np.repeat(rows, k)
        crossed = sparse.csr_array((columns[rows].ravel(), places), shape=(k * s, n))
        intercepts = sparse.csr_array((np.ones(len(rows)), (which, rows)), shape=(s, n))
        return cls(intercepts, columns, crossed, scores.shape[1], model.n_tested)

    def fit(self, values: Floats, weights: Floats) -> WeightedFit:
        """Fit each feature, and overwrite `values` with √weight × residuals.

        A gap has weight 0 and any finite value.
        """
        s, k = self.intercepts.shape[0], self.columns.shape[1]
        width = max(_NARROWEST_TILE, _TILE_CELLS // ((k + 1) * (s + k)))
        tiles = [self._fit(values[:, t], weights[:, t]) for t in spans(values.shape[1], width)]
        return WeightedFit(*(np.concatenate(parts, axis=-1) for parts in zip(*tiles, strict=True)))

    def _fit(self, values: Floats, weights: Floats) -> WeightedFit:
        s, k, m = self.intercepts.shape[0], self.columns.shape[1], values.shape[1]
        totals = self.intercepts @ weights
        per_total = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0)
        weighted = weights * values

        # The Cholesky factor of the normal equations, with the values as one more row.
        root, inverse = np.zeros((k + 1, s + k, m)), np.empty((k, m))
        root[:k, :s] = (self.crossed @ weights).reshape(k, s, m)
        root[k, :s] = self.intercepts @ weighted
        root[:, :s] *= np.sqrt(per_total)
        root[k, s:] = self.columns.T @ weighted
        floor = _NO_INFORMATION * weights.mean(axis=0)
        for j in range(k):
            column = root[j:, s + j]
            column[:-1] = (self.columns[:, j:] * self.columns[:, [j]]).T @ weights
            column -= np.einsum("ikm,km->im", root[j:, : s + j], root[j, : s + j])
            inverse[j] = (column[0] > floor) / np.sqrt(np.maximum(column[0], floor))
            column *= inverse[j]

        slopes = np.empty((k, m))
        for j in reversed(range(k)):
            later = np.einsum("im,im->m", root[j + 1 : k, s + j], slopes[j + 1 :])
            slopes[j] = (root[k, s + j] - later) * inverse[j]
        values -= self.columns @ slopes
        values -= self.intercepts.T @ (self.intercepts @ (weights * values) * per_total)
        values *= np.sqrt(weights)

        rank = np.count_nonzero(totals, axis=0) + np.count_nonzero(inverse, axis=0)
        n_values = np.count_nonzero(weights, axis=0)
        first = k - self.n_tested
        factors = slice(first - self.n_factors, first)
        return WeightedFit(
            tested=slopes[first:],
            root=root[first:k, s + first :].copy(),
            loadings=slopes[factors],
            loading_variance=squares(inverse[factors]) / max(self.n_factors, 1),
            rss=squares(values),
            df=(n_values - rank).astype(float),
            mean_weight=weights.sum(axis=0) / n_values,
        )
