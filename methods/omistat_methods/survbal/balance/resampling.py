"""Judge a balance by repeating its whole selection on held-out and halved data."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.common.shuffling import Batch, batches
from omistat_methods.common.tasks import Rng, Runner, seeds
from omistat_methods.survbal.balance.procedure import SelectionProcedure
from omistat_methods.survbal.hazards.concordance import concordance
from omistat_methods.survbal.hazards.folds import deal

_CELLS_PER_TASK, _MOST_PER_TASK = 2**18, 25


@dataclass(frozen=True)
class HeldOutBalance:
    """Held-out risk scores, and their concordance within folds."""

    score: Floats
    cindex: float
    """Of the balance alone."""
    cindex_model: float
    cindex_covariates: float


def cross_validate(
    procedure: SelectionProcedure, logs: Floats, fold: Ints, runner: Runner
) -> HeldOutBalance:
    """Select and fit without each fold, then score it. Only samples of one fold are compared."""
    regression, held_out = procedure.regression, [fold == k for k in np.unique(fold)]
    parts = runner.map(_held_out_risks, held_out, procedure, logs, label="Cross-validation")
    risks = np.empty((len(fold), 3))
    for samples, part in zip(held_out, parts, strict=True):
        risks[samples] = part
    indices = (concordance(regression.model, regression.outcome, risk, fold) for risk in risks.T)
    return HeldOutBalance(risks[:, 0], *indices)


def _held_out_risks(held_out: Bools, procedure: SelectionProcedure, logs: Floats) -> Floats:
    """Risk by the balance, by the whole model, and by a model of the covariates alone."""
    inner = procedure.take(~held_out)
    step, regression = inner.run(logs[~held_out]).chosen, inner.regression
    balance = step.balance(logs)
    columns = np.column_stack(
        [balance - balance[~held_out].mean(), procedure.regression.covariates]
    )
    full, null = map(regression.risk_coefficients, (step.theta, regression.null_theta))
    columns = columns[held_out]
    return np.column_stack([columns[:, 0] * full[0], columns @ full, columns @ null])


def selection_frequencies(
    procedure: SelectionProcedure, logs: Floats, count: int, rng: Rng, runner: Runner
) -> Floats:
    """2 × taxa: the shares of half-samples that put a taxon on the higher and lower risk side."""
    tasks = batches(count, min(_MOST_PER_TASK, _CELLS_PER_TASK // logs.size), rng)
    tallies = runner.map(_tally_sides, tasks, procedure, logs, label="Half-samples")
    return np.sum(tallies, axis=0) / count


def _tally_sides(batch: Batch, procedure: SelectionProcedure, logs: Floats) -> Floats:
    seed, count = batch
    tally = np.zeros((2, logs.shape[1]))
    for child in seeds(np.random.default_rng(seed), count):
        half = deal(procedure.regression.outcome, 2, child) == 0
        inner = procedure.take(half)
        step = inner.run(logs[half]).chosen
        risk = step.side * inner.regression.risk_coefficients(step.theta)[0]
        tally += [risk > 0, risk < 0]
    return tally
