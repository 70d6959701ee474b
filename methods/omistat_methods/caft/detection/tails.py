"""P-values from the shape of the permutation distribution, since rare taxa are far from normal."""

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_methods.common.tasks import spans

NORMAL_WITHIN = 2.0  # up to this |z| the normal tail serves
_FLIPS_NORMAL_WITHIN = 1.5
_ATOMS = 12  # more change p by a few percent at most
_POINTS_PER_SD = 3
_NEAR_LARGEST = 0.95  # the saddlepoint runs away at the largest possible sum
_NEAR_ALL_ALIKE = 0.99
_MOST_STEPS = 60
_ROWS_AT_ONCE = 512


def normal_p(z: Floats) -> Floats:
    """The two-sided normal tail."""
    return 2 * scipy.special.ndtr(-np.abs(z))


def normal_deviate(p: Floats) -> Floats:
    """The |z| that has this two-sided p-value."""
    return -scipy.special.ndtri(np.maximum(p, 1e-300) / 2)


def chi_square(p: Floats, df: int) -> Floats:
    """The χ² that has this p-value."""
    return normal_deviate(p) ** 2 if df == 1 else scipy.special.chdtri(df, p)


def score_atoms(values: Floats, presence: Floats) -> Floats:
    """Rows × units scores as 2 × rows × a few atoms: their values, and their mass in units.

    The shape is that of a really thinned table: a unit scores value / presence with the chance
    presence, and otherwise 0.
    """
    n_rows, n = values.shape
    places = np.flatnonzero(presence > 0)
    edges = np.searchsorted(places, np.arange(n_rows + 1) * n)
    starts, sizes = edges[:-1], np.diff(edges)
    values, mass = values.ravel()[places], presence.ravel()[places]
    atoms = values / mass
    low = np.minimum(np.minimum.reduceat(atoms, starts), 0)
    scale = (_ATOMS - 0.01) / (np.maximum(np.maximum.reduceat(atoms, starts), 0) - low + 1e-12)
    atoms -= np.repeat(low, sizes)
    atoms *= np.repeat(scale, sizes)
    bins = np.repeat(np.arange(n_rows) * _ATOMS, sizes) + atoms.astype(np.int64)
    sums, masses = (
        np.bincount(bins, each, n_rows * _ATOMS).reshape(n_rows, _ATOMS) for each in (values, mass)
    )
    masses[np.arange(n_rows), (-low * scale).astype(np.int64)] += np.maximum(n - masses.sum(1), 0)
    return np.array([sums / np.maximum(masses, 1e-300), masses])


def permutation_p(z: Floats, atoms: Floats, x: Floats) -> Floats:
    """Two-sided p-values of standardised sums of `score_atoms` times a permuted, centred x."""
    n, (values, mass) = len(x), atoms
    _, bins, sizes = np.unique(
        np.rint(_POINTS_PER_SD * x / x.std()), return_inverse=True, return_counts=True
    )
    points = np.bincount(bins, x) / sizes
    points /= np.sqrt(sizes @ points**2 / n)
    values = np.where(mass > 0, values - np.sum(mass * values, axis=1, keepdims=True) / n, 0)
    values *= (np.sign(z) / (np.sqrt(np.sum(mass * values**2, axis=1)) + 1e-150))[:, None]
    values, mass = (np.where(z[:, None] > 0, each, each[:, ::-1]) for each in (values, mass))
    # The largest possible sum pairs the sorted atoms with the sorted x.
    running_sum = np.r_[0, np.cumsum(sizes)], np.r_[0, np.cumsum(sizes * points)]
    partners = np.diff(np.interp(np.cumsum(mass, axis=1), *running_sum), axis=1, prepend=0)
    largest = np.sum(values * partners, axis=1)
    observed = np.minimum(np.abs(z) * np.sqrt(n / (n - 1)), _NEAR_LARGEST * largest)
    p, varying = np.ones(len(z)), np.flatnonzero(largest > 1e-9)
    for part in spans(len(varying), _ROWS_AT_ONCE):
        rows = varying[part]
        p[rows] = 2 * _upper_tail(values[rows].T, mass[rows].T, observed[rows], points, sizes / n)
    return np.minimum(p, 1)


def sign_flip_p(totals: Floats) -> Floats:
    """P-values of sums of subjects × tests with random signs: valid if subjects' effects differ."""
    totals = totals / np.sqrt(np.sum(totals**2, axis=0) + 1e-20)
    observed = np.minimum(np.abs(totals.sum(axis=0)), _NEAR_ALL_ALIKE * np.abs(totals).sum(axis=0))
    p, far = normal_p(observed), observed > _FLIPS_NORMAL_WITHIN
    totals, observed, t = totals[:, far], observed[far], observed[far]
    for _ in range(_MOST_STEPS):
        pulls = totals * np.tanh(t * totals)
        curvature = np.sum(totals**2 - pulls**2, axis=0)
        step = (observed - pulls.sum(axis=0)) / curvature
        t = t + step
        if (np.abs(step) < 1e-9 * t).all():
            break
    log_bound = np.sum(np.logaddexp(t * totals, -t * totals) - np.log(2), axis=0) - t * observed
    p[far] = 2 * _saddlepoint_tail(log_bound, t * np.sqrt(curvature))
    return p


def _upper_tail(
    atoms: Floats, mass: Floats, observed: Floats, points: Floats, shares: Floats
) -> Floats:
    """P(Σ atom · x ≥ observed) for atoms × tests, by Skovgaard's double saddlepoint.

    Damped Newton steps minimise K(t, v) − t · observed, where v holds the sum of x at 0.
    """
    n, size = mass[:, 0].sum(), len(observed)
    powers = shares * points ** np.arange(3)[:, None]
    best, determinant = np.full(size, np.inf), np.zeros(size)
    at, step, active = np.zeros((2, size)), np.zeros((2, size)), np.arange(size)
    for _ in range(_MOST_STEPS):
        a, m, goal = atoms[:, active], mass[:, active], observed[active]
        t, v = trial = at[:, active] + step[:, active]
        tilt = t * a + v
        peak = np.maximum(tilt * points[0], tilt * points[-1])
        terms = points[:, None] * tilt.ravel()
        terms -= peak.ravel()
        total, first, second = (powers @ np.exp(terms, out=terms)).reshape(3, *tilt.shape)
        mean = first / total
        pull, spread = m * mean, m * (second / total - mean**2)
        f = np.sum(m * (peak + np.log(total)), axis=0) - t * goal
        ft, fv = np.sum(a * pull, axis=0) - goal, pull.sum(axis=0)
        ftt, ftv, fvv = np.sum(a * a * spread, 0), np.sum(a * spread, 0), spread.sum(axis=0)
        curvature = ftt * fvv - ftv**2
        is_flat, is_better = curvature < 1e-9 * n, f <= best[active] + 1e-12
        newton = np.array([ftv * fv - fvv * ft, ftv * ft - ftt * fv]) / np.maximum(curvature, 1e-9)
        step[:, active] = np.where(is_better, newton, step[:, active] / 2)
        moved = active[is_better]
        best[moved], at[:, moved] = f[is_better], trial[:, is_better]
        determinant[moved] = np.where(is_flat, 0, curvature)[is_better]
        has_arrived = is_flat | (-(newton[0] * ft + newton[1] * fv) < 1e-6)
        if not len(active := active[~(is_better & has_arrived)]):
            break
    return _saddlepoint_tail(best, at[0] * np.sqrt(determinant / n))


def _saddlepoint_tail(log_bound: Floats, standardised: Floats) -> Floats:
    """Barndorff-Nielsen's formula, never above half of Chernoff's bound."""
    root = np.sqrt(np.maximum(-2 * log_bound, 1e-12))
    corrected = root + np.log(np.maximum(standardised, 1e-300) / root) / root
    return np.minimum(scipy.special.ndtr(-corrected), np.exp(log_bound) / 2)
