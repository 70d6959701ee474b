"""Find the background features worth trying for each foreground feature.

One pass streams the whole background and keeps two bytes per pair: a rough test statistic.
Only features that could pass are read again, and the pools come from their exact statistics.
"""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Array, Floats, Ints
from omistat_containers.errors import check_size
from omistat_containers.matrix import BLOCK_CELLS, Matrix
from omistat_methods.ascend.columns import (
    N_PROBES,
    Centred,
    Transform,
    centre,
    correlate,
    fingerprints,
    fisher_z,
    originals,
    probes,
)
from omistat_methods.ascend.options import Options
from omistat_methods.ascend.partial import UNDERFLOW_Z, Variables, critical_z, gather, z_pvalues
from omistat_methods.common.tasks import Runner

_LEAST_POOL = 3
_STEPS_PER_Z = 1000
_SLACK = 20  # in steps; far more than single precision and rounding can lose


@dataclass(frozen=True)
class Screen:
    """The background features that might be in a pool."""

    candidates: Ints
    n_hypotheses: int
    """The background features that count in the correction for multiplicity."""
    n_constant: int
    n_copies: int


def screen(
    background: Matrix, foreground: Centred, transform: Transform, options: Options, runner: Runner
) -> Screen:
    """Stream the background once."""
    n_samples, n_background = background.shape
    shape = (len(foreground.scale), n_background)
    remedy = "Use fewer features (mask_var=, mask_background=, om.pp.prune_ld)."
    check_size("The prescreen of {:,} × {:,} pairs".format(*shape), 2 * shape[0] * shape[1], remedy)
    steps, prints = np.empty(shape, np.uint16), np.empty((n_background, N_PROBES))
    shared = (foreground, transform, probes(n_samples), options.robust)
    # Each block passes over the whole foreground, so it should not be much narrower.
    blocks = background.blocks(max(BLOCK_CELLS, n_samples * min(shape[0], 256)))
    results = runner.stream(_screen_block, blocks, *shared, label="ASCEND prescreen")
    for span, block_steps, block_prints in results:
        steps[:, span], prints[span] = block_steps, block_prints
    counted = np.ones(n_background, bool)
    n_constant = n_background - int(prints.any(axis=1).sum())
    if options.robust:
        counted = originals(prints) == np.arange(n_background)
    n_hypotheses = int(counted.sum())
    chosen = np.zeros(n_background, bool)
    for row in steps if n_hypotheses else ():
        row *= counted
        chosen |= row >= _lowest_step(row, n_hypotheses, options.prescreen)
    n_copies = n_background - n_hypotheses - n_constant if options.robust else 0
    return Screen(np.flatnonzero(chosen & counted), n_hypotheses, n_constant, n_copies)


def read_pools(
    candidates: Matrix,
    foreground: Centred,
    n_hypotheses: int,
    transform: Transform,
    options: Options,
) -> tuple[Variables, list[Ints]]:
    """The foreground and then the candidates as variables, and each foreground feature's pool."""
    (n_samples, n_candidates), n_foreground = candidates.shape, len(foreground.scale)
    check_size(
        f"The {n_candidates:,} background features that pass the prescreen",
        8 * (n_samples + n_foreground) * n_candidates,
        "Adjust for population structure or batches (adjust=), thin the background "
        "(om.pp.prune_ld) or lower prescreen=.",
    )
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
        z[:, span] = _marginal_z(foreground, columns, transform, options.robust)
        keep(columns, n_foreground + span.start)
    variables = gather(values, present, transform.n_covariates, testwise=options.robust)
    return variables, [n_foreground + _pool(row, n_hypotheses, options) for row in z]


def _screen_block(
    task: tuple[slice, Matrix],
    foreground: Centred,
    transform: Transform,
    directions: Floats,
    robust: bool,
) -> tuple[slice, Array, Floats]:
    span, block = task
    # With gaps in the foreground, a rare variant's variance is a difference of similar sums.
    columns = centre(block, transform, rough=foreground.present is None)
    precision = columns.values.dtype
    foreground = Centred(
        foreground.values.astype(precision, copy=False),
        foreground.scale.astype(precision, copy=False),
        foreground.present,
    )
    z = _marginal_z(foreground, columns, transform, robust)
    z *= _STEPS_PER_Z
    steps = np.minimum(z, np.iinfo(np.uint16).max, out=z).astype(np.uint16)
    return span, steps, fingerprints(columns, directions)


def _marginal_z(foreground: Centred, columns: Centred, transform: Transform, robust: bool) -> Array:
    correlations, counts = correlate(foreground, columns)
    n_samples = counts if robust else len(columns.values)
    return fisher_z(correlations, n_samples - transform.n_covariates - 3)


def _lowest_step(steps: Array, n_hypotheses: int, level: float) -> int:
    """A bound under the statistics of one pool: Benjamini and Hochberg's threshold, from below."""
    n_passing = n_hypotheses
    while n_passing >= _LEAST_POOL:
        bound = max(0, int(_STEPS_PER_Z * critical_z(level * n_passing / n_hypotheses)) - _SLACK)
        n_before, n_passing = n_passing, int(np.count_nonzero(steps >= bound))
        if n_passing >= n_before:
            return bound
    place = -min(_LEAST_POOL, n_hypotheses)
    return max(0, int(np.partition(steps, place)[place]) - _SLACK)


def _pool(z: Floats, n_hypotheses: int, options: Options) -> Ints:
    """Ties within a blanket search go to the earliest member, so the order matters."""
    strength = np.round(z if options.robust else np.minimum(z, UNDERFLOW_Z), 10)
    order = np.argsort(-strength, kind="stable")
    adjusted = z_pvalues(z[order]) * n_hypotheses / np.arange(1, len(z) + 1)
    n_passing = np.flatnonzero(adjusted < options.prescreen).max(initial=-1) + 1
    if n_passing < min(_LEAST_POOL, n_hypotheses):
        return order[:_LEAST_POOL]
    return order[:n_passing] if options.robust else np.sort(order[:n_passing])
