"""The passes over the taxa: survey, fit, test and bootstrap. Each streams blocks to the runner."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.matrix import Matrix
from omistat_methods.caft.bootstrap import Resampler, resample
from omistat_methods.caft.intervals import confidence_limits
from omistat_methods.caft.model import Model
from omistat_methods.caft.score_test import ScoreTest
from omistat_methods.common.tasks import Rng, Runner, seeds, spans

_TASK_CELLS = (2**13, 2**17)
_TASKS_WANTED = 12


@dataclass(frozen=True)
class Survey:
    """Where each taxon is seen."""

    n_present: Ints
    constant: Bools
    absent_in_group: Bools
    uninformative: Bools
    """Taxa × contrasts: absent from all the groups that the contrast compares."""


@dataclass(frozen=True)
class Tested:
    """`score_test.Outcome` for all taxa, with the limits of Γβ on request."""

    coef: Floats
    z: Floats
    statistic: Floats
    pvalue: Floats
    residuals: Floats | None
    limits: Floats | None


def survey(counts: Matrix, groups: list[list[Bools]]) -> Survey:
    """Count the samples that hold each taxon, and look for it in each contrast's groups."""
    n_present = np.zeros(counts.shape[1], np.int64)
    constant, absent = np.zeros((2, counts.shape[1]), bool)
    uninformative = np.zeros((counts.shape[1], len(groups)), bool)
    for taxa, block in counts.blocks():
        reads = block.dense()
        present = reads > 0
        n_present[taxa] = present.sum(axis=0, dtype=np.int32)
        everywhere = n_present[taxa] == len(reads)
        constant[taxa][everywhere] = np.ptp(reads[:, everywhere], axis=0) == 0
        for contrast, compared in enumerate(groups):
            if seen := [present[group].any(axis=0) for group in compared]:
                absent[taxa] |= ~np.all(seen, axis=0)
                uninformative[taxa, contrast] = ~np.any(seen, axis=0)
    return Survey(n_present, constant, absent, uninformative)


def estimate(counts: Matrix, model: Model, least: float, runner: Runner) -> tuple[Floats, Floats]:
    """Coefficients of the taxa in more than `least` samples, and that number, once thinned."""
    blocks, total = _blocks(counts)
    parts = runner.stream(_estimate, blocks, model, least, label="Fitting taxa", total=total)
    coef, present = zip(*parts, strict=True)
    return np.concatenate(coef), np.concatenate(present)


def run_tests(
    counts: Matrix,
    test: ScoreTest,
    null: Floats,
    coef: Floats,
    *,
    intervals: bool,
    residuals: bool,
    runner: Runner,
) -> Tested:
    """Test every taxon that has coefficients against Γβ = `null`."""
    blocks, total = _blocks(counts, effort=8 if intervals else 1)
    tasks = ((block, coef[taxa]) for taxa, block in blocks)
    options = (test, null, intervals, residuals)
    parts = runner.stream(_test, tasks, *options, label="Testing taxa", total=total)
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return Tested(*(None if c[0] is None else np.concatenate(c) for c in columns))  # type: ignore[arg-type]


def run_bootstrap(
    resampler: Resampler, canonical: Ints, n_boot: int, rng: Rng, runner: Runner
) -> tuple[Floats, Floats]:
    """Taxa × B × d null effects and B × d centres."""
    streams = seeds(rng, n_boot)
    tasks = [streams[span] for span in spans(n_boot, _TASK_CELLS[1] // resampler.counts.size)]
    parts = runner.map(resample, tasks, resampler, canonical, label="Bootstrap")
    effects, centres = zip(*(replicate for part in parts for replicate in part), strict=True)
    return np.stack(effects, axis=1), np.array(centres)


def _blocks(counts: Matrix, effort: int = 1) -> tuple[Iterator[tuple[slice, Matrix]], int]:
    n, n_taxa = counts.shape
    cells = int(np.clip(n * n_taxa // _TASKS_WANTED, _TASK_CELLS[0], _TASK_CELLS[1] // effort))
    return counts.blocks(cells), len(spans(n_taxa, cells // n))


def _estimate(task: tuple[slice, Matrix], model: Model, least: float) -> tuple[Floats, Floats]:
    atoms = model.atoms(task[1])
    present = atoms.prevalence()
    return model.fit(atoms, present > least), present


def _test(
    task: tuple[Matrix, Floats], test: ScoreTest, null: Floats, intervals: bool, residuals: bool
) -> Tested:
    block, coef = task
    atoms = test.model.atoms(block)
    nulls = np.where(np.isnan(coef[:, :1]), np.nan, null)
    outcome = test.run(atoms, nulls, coef, residuals=residuals)
    limits = confidence_limits(test, atoms, coef) if intervals else None
    return Tested(**vars(outcome), limits=limits)
