"""F tests of the features' tested coordinates, and t tests of each effect."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from omistat_containers.arrays import Floats, Ints
from omistat_methods.famt.model.linear import LinearModel, squares

_MOST_DF = 1e6
_BULK_T, _DEGREE, _MANY = 4, 28, 4000  # the polynomial is then exact to 1e-11, and pays off


@dataclass(frozen=True)
class FTest:
    """A test of every feature. What a feature's gaps leave without an estimate is NaN."""

    statistic: Floats
    pvalue: Floats
    effect: Floats
    """Features × effects, as are `se` and `effect_pvalue`."""
    se: Floats
    effect_pvalue: Floats
    df: Floats

    def limits(self) -> tuple[Floats, Floats]:
        """95% limits of the effects."""
        places = np.searchsorted(df := np.unique(self.df), self.df)
        margin = scipy.special.stdtrit(df, 0.975)[places, None] * self.se
        return self.effect - margin, self.effect + margin

    def beyond(self, threshold: float) -> "FTest":
        """The test that an effect is larger than `threshold` (McCarthy and Smyth 2009).

        Of several effects the strongest decides, with Bonferroni's correction.
        """
        if not threshold:
            return self
        size, df = np.abs(self.effect), self.df[:, None]
        near, far = (size - threshold) / self.se, (size + threshold) / self.se
        each = scipy.special.stdtr(df, -near) + scipy.special.stdtr(df, -far)
        pvalue = np.minimum(np.fmin.reduce(each, axis=1) * np.isfinite(each).sum(axis=1), 1)
        statistic = np.fmax.reduce(np.maximum(near, 0) ** 2, axis=1)
        return replace(self, statistic=statistic, pvalue=pvalue, effect_pvalue=each)


def f_test(
    model: LinearModel,
    tested: Floats,
    variance: Floats,
    df: Floats | float,
    root: Floats | None = None,
) -> FTest:
    """Test d × features coordinates whose precision is `root` × `root`ᵀ / `variance`.

    `root` is d × d × (features, or 1 for all), lower triangular, and the identity by default.
    Where a feature has no information on a direction, that column is zero.
    """
    root = np.eye(model.n_tested)[:, :, None] if root is None else root
    df = np.broadcast_to(np.minimum(df, _MOST_DF), variance.shape)
    rank = np.count_nonzero(np.diagonal(root), axis=1)
    whitened = np.einsum("ijm,im->jm", root, tested)
    statistic = squares(whitened) / (np.where(rank, rank, np.nan) * variance)
    pvalue = _upper_tail(rank, df, statistic)
    weights = whitening_weights(root, model.to_effects)
    effect = np.einsum("ejm,jm->me", weights, whitened)
    se = np.sqrt(np.einsum("ejm,ejm->me", weights, weights) * variance[:, None])
    if len(model.to_effects) == 1:
        return FTest(statistic, pvalue, effect, se, pvalue[:, None], df)
    each = 2 * scipy.special.stdtr(df[:, None], -np.abs(effect) / se)
    return FTest(statistic, pvalue, effect, se, each, df)


def _upper_tail(rank: Ints, df: Floats, statistic: Floats) -> Floats:
    """P-values. For many t-tests with one df, a polynomial gives the bulk thrice as fast."""
    if len(df) < _MANY or np.ptp(df) or df[0] < 3 or (rank != 1).any():
        return scipy.special.fdtrc(rank, df, statistic)
    curve = np.polynomial.Chebyshev.interpolate(
        lambda t: np.log(scipy.special.fdtrc(1, df[0], t * t)), _DEGREE, [0, _BULK_T]
    )
    t = np.sqrt(statistic)
    pvalue, tail = np.minimum(np.exp(curve(np.minimum(t, _BULK_T))), 1), t > _BULK_T
    pvalue[tail] = scipy.special.fdtrc(1, df[0], statistic[tail])
    return pvalue


def whitening_weights(root: Floats, combinations: Floats) -> Floats:
    """Combinations × d × features: u with `root` × u = each combination, or NaN if there is none.

    The combination's variance is then Σu².
    """
    weights = np.zeros((len(combinations), *root.shape[1:]))
    estimable = np.ones((len(combinations), root.shape[2]), bool)
    tolerance = 1e-6 * np.linalg.norm(combinations, axis=1, keepdims=True)
    for j, row in enumerate(root):
        left = combinations[:, [j]] - np.einsum("ekm,km->em", weights[:, :j], row[:j])
        np.divide(left, row[j], out=weights[:, j], where=row[j] > 0)
        estimable &= (row[j] > 0) | (np.abs(left) < tolerance)
    return np.where(estimable[:, None], weights, np.nan)
