"""Principal axes of the features' residuals, from the smaller of their two Gram matrices."""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.errors import check_size
from omistat_methods.common.tasks import spans
from omistat_methods.famt.model.blocks import FeatureBlocks
from omistat_methods.famt.model.linear import LinearModel, squares

_PANEL_CELLS, _MOST_PANELS = 2**22, 12


@dataclass(frozen=True)
class Residuals:
    """The features' residuals, each scaled to unit length, computed as they are needed."""

    table: FeatureBlocks
    model: LinearModel
    keep_tested: Bools
    """Features taken to be null, whose residuals keep the tested directions."""

    def take(self, features: Array | slice) -> "Residuals":
        """Narrow to some features."""
        return Residuals(self.table.take(features), self.model, self.keep_tested[features])

    def inner_products(self, vectors: Floats) -> Floats:
        """Vectors × features, for samples × vectors."""
        arguments = [self.keep_tested], self.model, vectors
        return self.table.gather(_inner_products, *arguments, label="Loadings")[0]

    def combine(self, weights: Floats) -> Floats:
        """Samples × combinations of the features, for combinations × features."""
        parts = self.table.stream(_combine, [self.keep_tested, weights], self.model, label="Scores")
        return np.asarray(sum(part for _, part in parts))

    def correlations(self) -> Floats:
        """Features × features. Holds one panel of features at a time and streams the later ones."""
        n, m = self.table.shape
        products = np.empty((m, m))
        for panel in spans(m, max(_PANEL_CELLS // n, -(-m // _MOST_PANELS))):
            held = self.take(panel)._values()
            products[panel, panel] = held.T @ held
            if panel.stop < m:
                later = slice(panel.stop, m)
                products[panel, later] = self.take(later).inner_products(held)
                products[later, panel] = products[panel, later].T
            del held  # before the next is read
        return products

    def _values(self) -> Floats:
        arguments = [self.keep_tested], self.model
        return self.table.gather(_unit_block, *arguments, label="Residuals")[0]


@dataclass(frozen=True)
class ResidualSpectrum:
    """Eigenvalues in decreasing order, and eigenvectors of the smaller Gram matrix."""

    residuals: Residuals
    values: Floats
    vectors: Floats

    def axes(self, count: int) -> Floats:
        """Samples × count: the leading eigenvectors among the samples."""
        residuals, vectors = self.residuals, np.ascontiguousarray(self.vectors[:, :count])
        if not count:
            return np.empty((residuals.table.shape[0], 0))
        if len(vectors) == residuals.table.shape[0]:
            return vectors
        return residuals.combine(vectors.T) / np.sqrt(self.values[:count])

    @property
    def rank(self) -> int:
        """How many of the eigenvalues are more than rounding error."""
        return int(np.count_nonzero(self.values > 1e-10 * self.values[:1]))


def decompose(residuals: Residuals, count: int | None = None) -> ResidualSpectrum:
    """The leading `count` eigenpairs, or all of them."""
    n, m = residuals.table.shape
    size = min(n, m)
    check_size(
        f"Finding factors in {n:,} samples × {m:,} features",
        4 * 8 * size**2,
        "Use fewer samples or features.",
    )
    if n <= m:
        gram = np.zeros((n, n))
        arguments = [residuals.keep_tested], residuals.model
        for _, part in residuals.table.stream(_gram, *arguments, label="Finding factors"):
            gram += part
    else:
        gram = residuals.correlations()
    if count is None:
        values, vectors = np.linalg.eigh(gram)
    else:
        values, vectors = scipy.linalg.eigh(gram, subset_by_index=(max(size - count, 0), size - 1))
    return ResidualSpectrum(residuals, np.maximum(values[::-1], 0), vectors[:, ::-1])


def to_unit_residuals(values: Floats, keep_tested: Bools, model: LinearModel) -> Floats:
    """Overwrite a block with its residuals at unit length, and return it."""
    model.subtract_fit(values, keep_tested)
    values *= 1 / np.sqrt(squares(values))
    return values


def _unit_block(values: Floats, keep_tested: Bools, model: LinearModel) -> tuple[Floats]:
    return (to_unit_residuals(values, keep_tested, model),)


def _gram(values: Floats, keep_tested: Bools, model: LinearModel) -> Floats:
    unit = to_unit_residuals(values, keep_tested, model)
    return unit @ unit.T


def _inner_products(
    values: Floats, keep_tested: Bools, model: LinearModel, vectors: Floats
) -> tuple[Floats]:
    return (vectors.T @ to_unit_residuals(values, keep_tested, model),)


def _combine(values: Floats, keep_tested: Bools, weights: Floats, model: LinearModel) -> Floats:
    return to_unit_residuals(values, keep_tested, model) @ weights.T
