"""The passes over the taxa: survey, fit, test and bootstrap. Each streams blocks to the runner."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.matrix import Matrix
from omistat_methods.caft.gehan.bootstrap import RowResampler, resample
from omistat_methods.caft.gehan.intervals import confidence_limits
from omistat_methods.caft.gehan.model import GehanModel
from omistat_methods.caft.gehan.score_test import GehanScoreTest
from omistat_methods.common.tasks import Rng, Runner, seeds, spans

_TASK_CELLS = (2**13, 2**17)
_TASKS_WANTED = 12


@dataclass(frozen=True)
class TaxonSurvey:
    """Where each taxon is seen."""

    n_present: Ints
    absent_in_group: Bools
    uninformative: Bools
    """Taxa × contrasts: absent from all the groups that the contrast compares."""


@dataclass(frozen=True)
class TestedTaxa:
    """`score_test.ScoreOutcome` for all taxa, with the limits of Γβ on request."""

    coef: Floats
    z: Floats
    statistic: Floats
    pvalue: Floats
    residuals: Floats | None
    limits: Floats | None


def survey(counts: Matrix, groups: list[list[Bools]]) -> TaxonSurvey:
    """Count the samples that hold each taxon, and look for it in each contrast's groups."""
    n_present = np.zeros(counts.shape[1], np.int64)
    absent = np.zeros(counts.shape[1], bool)
    uninformative = np.zeros((counts.shape[1], len(groups)), bool)
    for taxa, block in counts.blocks():
        present = block.dense() > 0
        n_present[taxa] = present.sum(axis=0, dtype=np.int32)
        for contrast, compared in enumerate(groups):
            if seen := [present[group].any(axis=0) for group in compared]:
                absent[taxa] |= ~np.all(seen, axis=0)
                uninformative[taxa, contrast] = ~np.any(seen, axis=0)
    return TaxonSurvey(n_present, absent, uninformative)


def estimate(counts: Matrix, model: GehanModel, runner: Runner) -> Floats:
    """The taxa × p coefficients."""
    blocks, total = _blocks(counts)
    return np.vstack(
        list(runner.stream(_estimate, blocks, model, label="Fitting taxa", total=total))
    )


def run_tests(
    counts: Matrix,
    test: GehanScoreTest,
    null: Floats,
    coef: Floats,
    *,
    intervals: bool,
    residuals: bool,
    runner: Runner,
) -> TestedTaxa:
    """Test every taxon that has coefficients against Γβ = `null`."""
    blocks, total = _blocks(counts, effort=8 if intervals else 1)
    tasks = ((block, coef[taxa]) for taxa, block in blocks)
    options = (test, null, intervals, residuals)
    parts = runner.stream(_test, tasks, *options, label="Testing taxa", total=total)
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return TestedTaxa(*(None if c[0] is None else np.concatenate(c) for c in columns))  # type: ignore[arg-type]


def run_bootstrap(
    resampler: RowResampler, canonical: Ints, n_boot: int, rng: Rng, runner: Runner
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


def _estimate(task: tuple[slice, Matrix], model: GehanModel) -> Floats:
    return model.fit(model.times(task[1]))


def _test(
    task: tuple[Matrix, Floats],
    test: GehanScoreTest,
    null: Floats,
    intervals: bool,
    residuals: bool,
) -> TestedTaxa:
    block, coef = task
    times = test.model.times(block)
    nulls = np.where(np.isnan(coef[:, :1]), np.nan, null)
    outcome = test.run(times, nulls, coef, residuals=residuals)
    limits = confidence_limits(test, times, coef) if intervals else None
    return TestedTaxa(**vars(outcome), limits=limits)
