"""Find the background features worth trying for any foreground feature.

One pass streams the whole background and keeps two bytes per pair: a rough test statistic.
Only features that could pass are read again, and their exact statistics decide.
"""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.errors import check_size
from omistat_containers.matrix import BLOCK_CELLS, Matrix
from omistat_containers.messages import Argument, Function
from omistat_methods.ascend.screening.columns import Centred, Transform, centre
from omistat_methods.ascend.screening.copies import N_PROBES, fingerprints, originals, probes
from omistat_methods.ascend.screening.correlations import correlate, critical_z, fisher_z, z_pvalues
from omistat_methods.common.tasks import Runner

LEAST_POOL = 3
"""The published procedure tries this many for each feature, however weak they are."""

_STEPS_PER_Z = 1000
_SLACK = 20  # in steps; far more than single precision and rounding can lose
_FEWER = ("Choose fewer foreground features with ", Argument("mask_var"), ".")
_THINNER = ("Thin the background with ", Function("pp.prune_ld"), ".")


@dataclass(frozen=True)
class Prescreen:
    """What one pass over the background showed."""

    promising: Bools
    """The features that might pass for some foreground feature."""
    stand_ins: Ints
    """For each feature the first of its copies, or -1 if it is constant. If published, itself."""
    n_constant: int

    @property
    def n_hypotheses(self) -> int:
        """The features that count in the correction for multiplicity."""
        return int(np.count_nonzero(self.stand_ins == np.arange(len(self.stand_ins))))


@dataclass(frozen=True)
class Candidates:
    """Variables × samples: the foreground, and then the background's candidates."""

    values: Floats
    """Centred, of unit length, and 0 in the gaps."""
    present: Bools
    z: Floats
    """Foreground × candidates: the marginal test statistics."""


def screen(
    background: Matrix,
    foreground: Centred,
    transform: Transform,
    level: float,
    runner: Runner,
    *,
    published: bool,
) -> Prescreen:
    """Stream the background once."""
    n_samples, n_background = background.shape
    shape = (len(foreground.scale), n_background)
    what = "The prescreen of {:,} × {:,} pairs".format(*shape)
    check_size(what, 2 * shape[0] * shape[1], _FEWER, _THINNER)
    steps, prints = np.empty(shape, np.uint16), np.empty((n_background, N_PROBES))
    shared = (foreground, transform, probes(n_samples), published)
    # Each block passes over the whole foreground, so it should not be much narrower.
    blocks = background.blocks(max(BLOCK_CELLS, n_samples * min(shape[0], 256)))
    results = runner.stream(_screen_block, blocks, *shared, label="ASCEND prescreen")
    for span, block_steps, block_prints in results:
        steps[:, span], prints[span] = block_steps, block_prints
    stand_ins = np.arange(n_background) if published else originals(prints)
    counted = stand_ins == np.arange(n_background)
    n_hypotheses, promising = int(counted.sum()), np.zeros(n_background, bool)
    for row in steps if n_hypotheses else ():
        row *= counted
        promising |= row >= _lowest_step(row, n_hypotheses, level)
    return Prescreen(promising & counted, stand_ins, n_background - int(prints.any(axis=1).sum()))


def check_candidates(n_samples: int, n_foreground: int, n_candidates: int) -> None:
    """Refuse more than `read_candidates` could hold."""
    check_size(
        f"The {n_candidates:,} background features that pass the prescreen or are cis",
        8 * (n_samples + n_foreground) * n_candidates,
        ("Adjust for population structure or batches with ", Argument("adjust"), "."),
        _THINNER,
        ("Lower ", Argument("prescreen", bare=True), "."),
    )


def read_candidates(
    candidates: Matrix, foreground: Centred, transform: Transform, *, published: bool
) -> Candidates:
    """Read the background features that the prescreen chose, in double precision."""
    (n_samples, n_candidates), n_foreground = candidates.shape, len(foreground.scale)
    z = np.empty((n_foreground, n_candidates))
    values = np.empty((n_foreground + n_candidates, n_samples))
    present = np.ones(values.shape, bool)

    def keep(columns: Centred, first: int) -> None:
        rows = slice(first, first + len(columns.scale))
        np.multiply(columns.values.T, columns.scale[:, None], out=values[rows])
        if columns.present is not None:
            present[rows] = columns.present.T

    keep(foreground, 0)
    for span, block in candidates.blocks():
        columns = centre(block, transform)
        z[:, span] = _marginal_z(foreground, columns, transform, published)
        keep(columns, n_foreground + span.start)
    return Candidates(values, present, z)


def count_passing(ordered_z: Floats, n_hypotheses: int, level: float) -> int:
    """How many of the statistics, largest first, pass Benjamini and Hochberg's rule."""
    adjusted = z_pvalues(ordered_z) * n_hypotheses / np.arange(1, len(ordered_z) + 1)
    return int(np.flatnonzero(adjusted < level).max(initial=-1)) + 1


def _screen_block(
    task: tuple[slice, Matrix],
    foreground: Centred,
    transform: Transform,
    directions: Floats,
    published: bool,
) -> tuple[slice, Array, Floats]:
    span, block = task
    # On a feature's own samples, a rare variant's variance is a difference of similar sums.
    columns = centre(block, transform, rough=not published or foreground.present is None)
    precision = columns.values.dtype
    foreground = Centred(
        foreground.values.astype(precision, copy=False),
        foreground.scale.astype(precision, copy=False),
        foreground.present,
    )
    z = _marginal_z(foreground, columns, transform, published)
    z *= _STEPS_PER_Z
    steps = np.minimum(z, np.iinfo(np.uint16).max, out=z).astype(np.uint16)
    return span, steps, fingerprints(columns, directions)


def _marginal_z(
    foreground: Centred, columns: Centred, transform: Transform, published: bool
) -> Array:
    """The published test leaves gaps out but counts every sample. The default gives them means."""
    lost = transform.n_covariates + 3
    if published:
        return fisher_z(correlate(foreground, columns)[0], len(columns.values) - lost)
    correlations, _ = correlate(foreground.filled(), columns.filled())
    return fisher_z(correlations, foreground.counts[:, None] - lost)


def _lowest_step(steps: Array, n_hypotheses: int, level: float) -> int:
    """A bound under the statistics of one pool: Benjamini and Hochberg's threshold, from below."""
    n_passing = n_hypotheses
    while n_passing >= LEAST_POOL:
        bound = max(0, int(_STEPS_PER_Z * critical_z(level * n_passing / n_hypotheses)) - _SLACK)
        n_before, n_passing = n_passing, int(np.count_nonzero(steps >= bound))
        if n_passing >= n_before:
            return bound
    place = -min(LEAST_POOL, n_hypotheses)
    return max(0, int(np.partition(steps, place)[place]) - _SLACK)
