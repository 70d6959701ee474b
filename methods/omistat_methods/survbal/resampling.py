"""Judge a balance by repeating its whole selection on permuted, held-out and halved data."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.outcome import COMPETING, Outcome
from omistat_methods.common.kernels import kernel
from omistat_methods.common.shuffling import Batch, batches, shuffles
from omistat_methods.common.tasks import Rng, Runner, seeds
from omistat_methods.survbal.procedure import Procedure, deal
from omistat_methods.survbal.regression import Regression

_CELLS_PER_TASK, _MOST_PER_TASK = 2**18, 25
_FEWEST_EXCEEDANCES = 100
_TIE = 1e-9


def _search_batches(count: int, logs: Floats, rng: Rng) -> list[Batch]:
    return batches(count, min(_MOST_PER_TASK, _CELLS_PER_TASK // logs.size), rng)


@dataclass(frozen=True)
class PermutationTest:
    """The selected balance's |z| against its values in permuted data."""

    observed: float
    null: Floats
    pvalue: float


def permutation_test(
    procedure: Procedure, logs: Floats, count: int, early_stop: bool, rng: Rng, runner: Runner
) -> PermutationTest:
    """Permute the part of the abundances that strata and covariates leave unexplained.

    The explained part is left out: the model absorbs it, so it changes no candidate's z.
    Stopping at a set number of exceedances keeps the p-value valid (Besag and Clifford 1991).
    """
    # The data go through the same shortlisted search as their permutations, or the test is biased.
    observed = abs(procedure.run(logs).chosen.z)
    residuals = _unexplained(logs, procedure.regression)
    enough = max(_FEWEST_EXCEEDANCES, count // 10) if early_stop else count + 1
    null, exceedances = [], 0
    tasks, shared = _search_batches(count, logs, rng), (procedure, residuals)
    for batch in runner.stream(_permuted_statistics, tasks, *shared, label="Permutations"):
        for statistic in batch:
            null.append(statistic)
            exceedances += statistic >= observed - _TIE
            if exceedances == enough:
                return PermutationTest(observed, np.array(null), exceedances / len(null))
    return PermutationTest(observed, np.array(null), (exceedances + 1) / (count + 1))


def _unexplained(logs: Floats, regression: Regression) -> Floats:
    stratum, columns = regression.outcome.stratum, np.hstack([logs, regression.covariates])
    sums = np.zeros((stratum.max() + 1, columns.shape[1]))
    np.add.at(sums, stratum, columns)
    columns -= sums[stratum] / np.bincount(stratum)[stratum, None]
    centred, covariates = np.hsplit(columns, [logs.shape[1]])
    basis = np.linalg.qr(covariates)[0]
    return centred - basis @ (basis.T @ centred)


def _permuted_statistics(batch: Batch, procedure: Procedure, residuals: Floats) -> list[float]:
    orders = shuffles(procedure.regression.outcome.stratum, batch)
    return [abs(procedure.run(residuals[order]).chosen.z) for order in orders]


@dataclass(frozen=True)
class Validation:
    """Held-out risk scores, and their concordance within folds."""

    fold: Ints
    score: Floats
    cindex: float
    """Of the balance alone."""
    cindex_model: float
    cindex_covariates: float


def cross_validate(procedure: Procedure, logs: Floats, rng: Rng, runner: Runner) -> Validation:
    """Select and fit without each fold, then score it. Only samples of one fold are compared."""
    regression, n_folds = procedure.regression, procedure.n_folds
    fold = deal(regression.outcome, n_folds, seeds(rng, 1)[0])
    held_out = [fold == k for k in range(n_folds)]
    parts = runner.map(_held_out_risks, held_out, procedure, logs, label="Cross-validation")
    risks = np.empty((len(fold), 3))
    for samples, part in zip(held_out, parts, strict=True):
        risks[samples] = part
    indices = (concordance(regression.model, regression.outcome, risk, fold) for risk in risks.T)
    return Validation(fold, risks[:, 0], *indices)


def _held_out_risks(held_out: Bools, procedure: Procedure, logs: Floats) -> Floats:
    """Risk by the balance, by the whole model, and by a model of the covariates alone."""
    inner = procedure.take(~held_out)
    step, regression = inner.run(logs[~held_out]).chosen, inner.regression
    balance = step.balance(logs)
    columns = np.column_stack(
        [balance - balance[~held_out].mean(), procedure.regression.covariates]
    )
    full, null = (risk_coefficients(regression, t) for t in (step.theta, regression.null_theta))
    columns = columns[held_out]
    return np.column_stack([columns[:, 0] * full[0], columns @ full, columns @ null])


def risk_coefficients(regression: Regression, theta: Floats) -> Floats:
    """The coefficients of the balance and covariates, signed so that more means earlier events."""
    coef = regression.coefficients(theta)[0][: 1 + regression.covariates.shape[1]]
    return -coef if regression.is_parametric else coef


def concordance(model: str, outcome: Outcome, risk: Floats, fold: Ints | int = 0) -> float:
    """Harrell's C over the pairs that share a stratum and a fold; NaN without any.

    Under Fine-Gray a competing event never ends the time at risk (Wolbers et al. 2009).
    """
    stays = (outcome.status == COMPETING) & (model == "fine_gray")
    exit_time = np.where(stays, np.inf, outcome.time)
    group = outcome.stratum + fold * len(outcome.strata)
    risk = risk / (np.nanstd(risk) or 1)
    return _concordance(outcome.entry, exit_time, outcome.event.astype(float), group, risk)


@kernel(reorder_sums=True)
def _concordance(entry: Floats, time: Floats, event: Floats, group: Ints, risk: Floats) -> float:
    agreeing, pairs = 0.0, 0.0
    for i in range(len(time)):
        if event[i]:
            for j in range(len(time)):
                outlives = (time[j] > time[i]) | ((time[j] == time[i]) & (event[j] == 0))
                comparable = outlives & (entry[j] < time[i]) & (group[j] == group[i])
                pairs += comparable
                gap = risk[i] - risk[j]  # equal balances can differ by rounding
                agreeing += comparable * ((gap > _TIE) + 0.5 * (abs(gap) <= _TIE))
    return agreeing / pairs


def selection_frequencies(
    procedure: Procedure, logs: Floats, count: int, rng: Rng, runner: Runner
) -> Floats:
    """2 × taxa: the shares of half-samples that put a taxon on the higher and lower risk side."""
    tasks = _search_batches(count, logs, rng)
    tallies = runner.map(_tally_sides, tasks, procedure, logs, label="Half-samples")
    return np.sum(tallies, axis=0) / count


def _tally_sides(batch: Batch, procedure: Procedure, logs: Floats) -> Floats:
    seed, count = batch
    tally = np.zeros((2, logs.shape[1]))
    for child in seeds(np.random.default_rng(seed), count):
        half = deal(procedure.regression.outcome, 2, child) == 0
        inner = procedure.take(half)
        step = inner.run(logs[half]).chosen
        risk = step.side * risk_coefficients(inner.regression, step.theta)[0]
        tally += [risk > 0, risk < 0]
    return tally
