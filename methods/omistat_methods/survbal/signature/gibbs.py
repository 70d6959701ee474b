"""Draw the effects of a few taxa, beside small effects of all, from a normal likelihood.

The score u is N(Gβ, G), and β = b + a. The sparse part b sums some slots, each empty or giving one
taxon an effect from N(±s, σ²). The dense part a is N(0, τI). It is integrated out, which turns u
and G into Wu and WG with W = (I + τG)⁻¹.
"""

import math
from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.hazards.likelihood import fast_exp

SIZES = (0.2, 0.3, 0.45, 0.7)
"""The values of s: log hazard ratios per standard deviation that a cohort can hope to find."""

_SPREAD = 0.3  # σ / s: effects stay clear of zero, so that "has an effect" means something
_MOST_SLOTS = 20
_BURN_IN = 50
_EMPTY = -1
_OVERFLOW, _RESCALING = 1e100, 200.0


@dataclass(frozen=True)
class GibbsDraws:
    """A chain after its burn-in."""

    taxon: Ints
    """Sweeps × slots."""
    effect: Floats
    """Sweeps × slots; zero where a slot is empty."""
    mean: Floats
    """Of β."""

    def sparse_part(self) -> Floats:
        """Sweeps × taxa: b."""
        n_sweeps = len(self.taxon)
        return _totals(self.taxon, self.effect, np.arange(n_sweeps), (n_sweeps, len(self.mean)))


def draw(
    root: Floats, target: Floats, taus: Floats, n_sweeps: int, random: np.random.Generator
) -> GibbsDraws:
    """Run a chain from b = 0. G = root rootᵀ, with orthogonal columns, and u = root target."""
    n_taxa, n_levels, squares = len(root), len(taus), root**2
    kept = 1 / (1 + taus[:, None] * squares.sum(axis=0))  # the eigenvalues of W
    prior_variance = (_SPREAD * np.array(SIZES)[:, None]) ** 2
    variance = 1 / ((kept @ squares.T)[:, None] + 1 / prior_variance)
    log_odds = (np.log(variance / prior_variance) - _SPREAD**-2) / 2 - math.log(2 * n_taxa)
    model = root, target, kept, kept * target @ root.T, variance, log_odds

    n_slots = min(_MOST_SLOTS, n_taxa)
    noise = (
        random.gumbel(size=(n_sweeps, n_levels)) + np.log(kept).sum(axis=1) / 2,
        random.gumbel(size=(n_sweeps, len(SIZES))),
        random.random((n_sweeps, n_slots)),
        random.standard_normal((n_sweeps, n_slots)),
    )
    rows = np.empty((min(n_levels * n_taxa, 2 * n_sweeps * n_slots), n_taxa))
    known = np.zeros(n_levels * n_taxa + 1, np.int64)
    memory = np.empty(len(target)), np.empty(n_taxa), np.empty(2 * n_taxa)
    level, taxon = np.zeros(n_sweeps, np.int64), np.full((n_sweeps + 1, n_slots), _EMPTY)
    effect = np.zeros(taxon.shape)
    _sweep(*model, *noise, rows, known, *memory, level, taxon, effect)

    level, taxon, effect = level[_BURN_IN:], taxon[_BURN_IN + 1 :], effect[_BURN_IN + 1 :]
    sparse = _totals(taxon, effect, level, (n_levels, n_taxa))
    left = np.outer(np.bincount(level, minlength=n_levels), target) - sparse @ root
    dense = root @ (taus @ (kept * left))  # given b, the mean of a is τW(u − Gb)
    return GibbsDraws(taxon, effect, (sparse.sum(axis=0) + dense) / len(level))


def _totals(taxon: Ints, effect: Floats, group: Ints, shape: tuple[int, int]) -> Floats:
    """Groups × taxa: the sums of b over the sweeps of each group."""
    cells = group[:, None] * shape[1] + np.maximum(taxon, 0)
    return (
        np.bincount(cells.ravel(), effect.ravel(), math.prod(shape))
        .astype(float, copy=False)
        .reshape(shape)
    )


@kernel(reorder_sums=True)
def _draw_level(
    taxon: Ints,
    effect: Floats,
    root: Floats,
    target: Floats,
    kept: Floats,
    noise: Floats,
    misfit: Floats,
) -> int:
    """τ given b. The largest of some log chances, each with Gumbel noise, is a draw from them."""
    for i in range(len(target)):
        misfit[i] = target[i]
    for slot in range(len(taxon)):
        j, b = taxon[slot], effect[slot]
        if j != _EMPTY:
            for i in range(len(target)):
                misfit[i] -= b * root[j, i]
    level, best = 0, -math.inf
    for k in range(len(kept)):
        chance = noise[k]
        for i in range(len(target)):
            chance -= 0.5 * kept[k, i] * misfit[i] * misfit[i]
        if chance > best:
            level, best = k, chance
    return level


@kernel(reorder_sums=True)
def _draw_size(effect: Floats, noise: Floats) -> int:
    """The size s given b, likewise."""
    size, best = len(SIZES) - 1, -math.inf  # effects far beyond all sizes underflow
    for k in range(len(SIZES)):
        density = 1.0
        for slot in range(len(effect)):
            if effect[slot] != 0:
                x = effect[slot] / (_SPREAD * SIZES[k])
                up, down = x - 1 / _SPREAD, x + 1 / _SPREAD
                density *= (fast_exp(-up * up / 2) + fast_exp(-down * down / 2)) / SIZES[k]
        chance = math.log(density) + noise[k]
        if chance > best:
            size, best = k, chance
    return size


@kernel(reorder_sums=True)
def _subtract_row(
    residual: Floats,
    b: float,
    t: int,
    j: int,
    root: Floats,
    kept: Floats,
    rows: Floats,
    known: Ints,
) -> None:
    """Residual −= b · row j of WG. Rows are computed when first needed, as most never are.

    `known` counts each row's place in `rows` from 1, and ends with the number of rows there.
    """
    n_taxa, rank = root.shape
    if not known[t * n_taxa + j]:
        for i in range(n_taxa):
            total = 0.0
            for k in range(rank):
                total += root[i, k] * kept[t, k] * root[j, k]
            rows[known[-1], i] = total
        known[-1] = known[t * n_taxa + j] = known[-1] + 1
    place = known[t * n_taxa + j] - 1
    for i in range(n_taxa):
        residual[i] -= b * rows[place, i]


@kernel(reorder_sums=True)
def _sweep(
    root: Floats,
    target: Floats,
    kept: Floats,
    score: Floats,
    variance: Floats,
    log_odds: Floats,
    level_noise: Floats,
    size_noise: Floats,
    uniform: Floats,
    normal: Floats,
    rows: Floats,
    known: Ints,
    misfit: Floats,
    residual: Floats,
    odds: Floats,
    level: Ints,
    taxon: Ints,
    effect: Floats,
) -> None:
    """Fill in each row of `taxon` and `effect` from the one before, and τ's `level`."""
    n_taxa, n_slots = len(root), taxon.shape[1]
    for sweep in range(len(level)):
        t = _draw_level(taxon[sweep], effect[sweep], root, target, kept, level_noise[sweep], misfit)
        s = _draw_size(effect[sweep], size_noise[sweep])
        level[sweep], pull, n_filled = t, 1 / (_SPREAD * _SPREAD * SIZES[s]), 0
        for i in range(n_taxa):
            residual[i] = score[t, i]
        for slot in range(n_slots):
            j = taxon[sweep, slot]
            if j != _EMPTY:
                _subtract_row(residual, effect[sweep, slot], t, j, root, kept, rows, known)
                n_filled += 1
        total, log_scale = math.inf, 0.0  # an infinite total marks the odds as out of date
        for slot in range(n_slots):
            j = taxon[sweep, slot]
            if j != _EMPTY:
                _subtract_row(residual, -effect[sweep, slot], t, j, root, kept, rows, known)
                n_filled, total = n_filled - 1, math.inf
            if total == math.inf:
                log_scale = -_RESCALING
            while total > _OVERFLOW:
                total, log_scale = 0.0, log_scale + _RESCALING
                for i in range(n_taxa):
                    half, base = variance[t, s, i] / 2, log_odds[t, s, i] - log_scale
                    up, down = residual[i] + pull, residual[i] - pull
                    up, down = fast_exp(base + half * up * up), fast_exp(base + half * down * down)
                    odds[i], odds[n_taxa + i] = up, down
                    total += up + down

            empty = fast_exp(-log_scale) * (n_slots + 1 - n_filled) / (n_filled + 1)
            left, choice = uniform[sweep, slot] * (total + empty), 0
            if left < total:
                while left >= odds[choice] and choice < 2 * n_taxa - 1:
                    left, choice = left - odds[choice], choice + 1
                j, signed = (choice, pull) if choice < n_taxa else (choice - n_taxa, -pull)
                v = variance[t, s, j]
                b = v * (residual[j] + signed) + math.sqrt(v) * normal[sweep, slot]
                _subtract_row(residual, b, t, j, root, kept, rows, known)
                taxon[sweep + 1, slot], effect[sweep + 1, slot] = j, b
                n_filled, total = n_filled + 1, math.inf
