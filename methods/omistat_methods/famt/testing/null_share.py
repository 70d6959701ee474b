"""Two estimators of π₀, the share of null features, from their p-values."""

import functools

import numpy as np
import scipy

from omistat_containers.arrays import Floats

CUTOFFS: Floats = np.linspace(0, 0.9, 19)
DENSITY_GRID: Floats = np.arange(101) / 100
_DENSITY_ROUNDS = 200

# The value at the last cut-off of R's smoothing spline with 3 degrees of freedom is linear in
# the points. R finds the spline's penalty only roughly, so an exact one differs by about 1e-4.
_SPLINE_WEIGHTS = np.array([
    -0.00248257158888752, -0.00651890950657466, -0.0105268682309422, -0.014429525170815,
    -0.0180663421796132, -0.0211623273129109, -0.023299463148497, -0.0238926274078747,
    -0.0221733636147241, -0.0171861786765317, -0.00780348635781132, 0.00723322094149047,
    0.0292370551812625, 0.059454358367026, 0.098887984111165, 0.148055552411556,
    0.206675019528046, 0.273273857170023, 0.344724615484059,
])  # fmt: skip


def tail_shares(pvalues: Floats) -> Floats:
    """π₀(λ) at each cut-off: the p-values from λ up, over the number expected of null ones."""
    above = np.array([np.count_nonzero(pvalues >= cutoff) for cutoff in CUTOFFS])
    return above / (len(pvalues) * (1 - CUTOFFS))


def smoother_pi0(shares: Floats) -> float:
    """Storey and Tibshirani's (2003) estimate from `tail_shares`."""
    return float(np.clip(_SPLINE_WEIGHTS @ shares, 0, 1))


def smoothed_shares(shares: Floats) -> Floats:
    """The whole cubic smoothing spline with 3 degrees of freedom, at the cut-offs."""
    return _smoother() @ shares


@functools.cache
def _smoother() -> Floats:
    second = np.diff(np.eye(len(CUTOFFS)), 2, axis=0)
    overlaps = scipy.linalg.toeplitz(np.pad([2 / 3, 1 / 6], (0, len(second) - 2)))
    roughness, modes = np.linalg.eigh(second.T @ np.linalg.solve(overlaps, second))
    penalty = scipy.optimize.brentq(lambda x: np.sum(1 / (1 + x * roughness)) - 3, 0, 1e6)
    return modes / (1 + penalty * roughness) @ modes.T


def convex_density(pvalues: Floats) -> Floats:
    """The convex decreasing density of Langaas et al. (2005) on the grid; its last value is π₀.

    Each round mixes in the triangle 2(θ − p)₊/θ², or the uniform, that raises the likelihood most.
    """
    p, ends = np.sort(pvalues), DENSITY_GRID[1:]
    n_below = np.searchsorted(p, ends)
    on_grid, at_p = np.ones_like(DENSITY_GRID), np.ones_like(p)
    sums = np.zeros((2, len(p) + 1))
    for step in range(_DENSITY_ROUNDS):
        np.cumsum([1 / at_p, p / at_p], axis=1, out=sums[:, 1:])
        gains = 2 * (ends * sums[0, n_below] - sums[1, n_below]) / ends**2
        end = None if step and sums[0, -1] > gains.max() else ends[gains.argmax()]
        change = _component(p, end) - at_p
        share = _best_share(change / at_p)
        at_p += share * change
        on_grid += share * (_component(DENSITY_GRID, end) - on_grid)
    return on_grid


def _component(p: Floats, end: float | None) -> Floats:
    return np.ones_like(p) if end is None else 2 * np.maximum(end - p, 0) / end**2


def _best_share(relative: Floats) -> float:
    """The ε below 1 that maximises Σ log(1 + ε × `relative`), by safeguarded Newton steps."""
    if relative.sum() <= 0:
        return 0.0
    share, low, high = 0.0, 0.0, 1 - 1e-6
    while True:
        terms = relative / (1 + share * relative)
        slope = terms.sum()
        low, high = (share, high) if slope > 0 else (low, share)
        step = slope / (terms @ terms)
        if abs(step) < 1e-9 or high - low < 1e-9:
            return share
        share = share + step if low < share + step < high else (low + high) / 2
