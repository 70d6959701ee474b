"""The stages of `tl.survbal`. Each runs its analysis and names the results for storing."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats, Ints
from omistat_containers.errors import InputError, listing, warn
from omistat_containers.messages import Argument, Function
from omistat_containers.runs import Variable
from omistat_containers.selection import as_columns
from omistat_methods.common.feature_tests import QVALUE, STATUS, is_significant
from omistat_methods.common.tasks import Rng, Runner, seeds
from omistat_methods.community.sources import Community, sample_distances
from omistat_methods.survbal import mirkat
from omistat_methods.survbal.balance import resampling
from omistat_methods.survbal.balance.procedure import (
    SearchPath,
    SearchRules,
    SelectionProcedure,
    cv_summary,
)
from omistat_methods.survbal.balance.step import Step
from omistat_methods.survbal.hazards.concordance import concordance
from omistat_methods.survbal.hazards.curves import Predictor
from omistat_methods.survbal.hazards.regression import Regression, wald_pvalue
from omistat_methods.survbal.results.coding import describe_coding
from omistat_methods.survbal.results.stored_model import model_variables, outcome_variables
from omistat_methods.survbal.signature.adjustment import adjusted_model
from omistat_methods.survbal.signature.analysis import fit_signature
from omistat_methods.survbal.signature.score_test import score_test
from omistat_methods.survbal.tool import variables as v
from omistat_methods.survbal.tool.inputs import KeptTaxa, Patients
from omistat_methods.survbal.tool.options import Inference

Stored = dict[Variable[Any], Any]

_MOST_SAMPLES_FOR_COMMUNITY = 3_000
_UNBOUNDED_SE = 50  # for a covariate's effect across its range


class Streams(NamedTuple):
    """A generator for each random stage, so that turning one off changes no other."""

    search: np.random.Generator
    community: np.random.Generator
    test: np.random.Generator
    folds: np.random.Generator
    halves: np.random.Generator
    signature: np.random.Generator

    @classmethod
    def of(cls, rng: Rng) -> Self:
        """From the user's seed."""
        return cls(*map(np.random.default_rng, seeds(rng, len(cls._fields))))


def cohort_variables(patients: Patients, taxa: KeptTaxa) -> Stored:
    """The samples and taxa, and how they were coded."""
    outcome, model = patients.outcome, patients.model
    obs, strata = patients.selection.obs, as_columns(model.strata)
    return outcome_variables(outcome) | {
        STATUS: taxa.status,
        v.TAXON: taxa.names,
        v.TABLE_KIND: taxa.table.composition.kind,
        v.DEPTH: taxa.given.values.sum(axis=1),
        v.COVARIATES: patients.design.matrix,
        v.CODING: describe_coding(obs, patients.design, model.reference, model.formula, strata),
        v.STRATUM: list(outcome.strata),
        v.STRATUM_INDEX: outcome.stratum,
    }


def signature_stage(
    patients: Patients,
    taxa: KeptTaxa,
    inference: Inference,
    fold: Ints,
    streams: Streams,
    runner: Runner,
) -> Stored:
    """Test for any association, and fit the signature."""
    regression, logs = patients.regression, taxa.unit_free.logs
    cox = adjusted_model(regression, taxa.table.depth if inference.adjust_depth else None)
    signature = fit_signature(regression, cox, logs, fold, streams.signature, runner)
    confidence = signature.confidence
    # A q-value is a mean, which could hide a taxon that is more likely wrong than right.
    significant = is_significant(confidence.qvalue, inference.fdr) & (confidence.chance > 0.5)
    tested: Stored = {}
    if inference.n_permutations:
        test = score_test(cox, logs, inference.n_permutations, streams.test, runner)
        significant &= test.pvalue <= inference.alpha
        tested = {
            v.PVALUE: test.pvalue,
            v.SIGNIFICANT: test.pvalue <= inference.alpha,
            v.STATISTIC: test.observed,
            v.NULL_STATISTIC: test.null,
        }
    by_taxon: Stored = {
        v.CONFIDENCE: confidence.chance,
        v.DIRECTION: confidence.direction,
        QVALUE: confidence.qvalue,
        v.SIGNIFICANT_TAXON: significant,
        v.WEIGHT: signature.weight,
    }
    return {
        **tested,
        **{variable: taxa.in_table_order(values) for variable, values in by_taxon.items()},
        **dict(zip(v.HAZARD_RATIOS, signature.effect(cox).hazard_ratios(), strict=True)),
        **model_variables(v.OF_SIGNATURE, signature.predictor(regression), taxa.unit_free.prior),
        v.CINDEX_SCORE: concordance(cox.model, cox.outcome, signature.held_out, fold),
        v.DEPTH_ADJUSTED: cox.covariates.shape[1] > regression.covariates.shape[1],
        v.RISK_SCORE: signature.score,
        v.HELDOUT_RISK_SCORE: signature.held_out,
        v.FOLD: fold + 1,
        v.TAXON_WEIGHT: signature.weight,
        v.TAXON_SIGNIFICANT: significant,
    }


def balance_stage(
    patients: Patients,
    taxa: KeptTaxa,
    rules: SearchRules,
    inference: Inference,
    fold: Ints,
    streams: Streams,
    runner: Runner,
) -> Stored:
    """Select the authors' balance, and repeat its selection on parts of the samples."""
    seed, logs = np.random.SeedSequence(streams.search.integers(2**63)), taxa.given.logs
    procedure = SelectionProcedure(patients.regression, rules, int(fold.max()) + 1, seed)
    path = procedure.run(logs, runner)
    if len(path.search.steps) == 1:
        raise InputError(
            "No pair of taxa can be fitted: every log-ratio is constant, explained by the "
            "covariates, or orders the events perfectly.",
            "Use more samples or taxa.",
        )
    stored = _fit_variables(patients, taxa, path.chosen)
    stored |= _path_variables(taxa.names, patients.regression, path)
    if inference.cv:
        held_out = resampling.cross_validate(procedure, logs, fold, runner)
        if np.isnan(held_out.cindex):
            warn("No fold has two samples to compare, so there is no C-index.", "Use fewer folds.")
        stored |= {
            v.HELDOUT_SCORE: held_out.score,
            v.CINDEX: held_out.cindex,
            v.CINDEX_MODEL: held_out.cindex_model,
            v.CINDEX_COVARIATES: held_out.cindex_covariates,
        }
    if count := inference.n_subsamples:
        shares = resampling.selection_frequencies(procedure, logs, count, streams.halves, runner)
        stored[v.FREQUENCY_HIGHER], stored[v.FREQUENCY_LOWER] = map(taxa.in_table_order, shares)
    return stored


def _fit_variables(patients: Patients, taxa: KeptTaxa, step: Step) -> Stored:
    regression, outcome = patients.regression, patients.outcome
    balance = step.balance(taxa.given.logs)
    predictor = Predictor.of(regression, balance, step.theta)
    coef, se = predictor.coefs[0], np.sqrt(np.abs(np.diag(predictor.covariances[0])))
    _warn_of_unbounded(patients, se / np.exp(coef[-1]) if regression.has_scale else se)
    risk_coef = regression.risk_coefficients(step.theta)
    risk = np.column_stack([balance, regression.covariates]) @ risk_coef
    direction = np.sign(step.side * risk_coef[0]).astype(int)
    entered = np.full(len(step.side), np.nan)
    entered[list(step.taxa)] = np.arange(1, len(step.taxa) + 1)
    estimate, z = (coef[0], coef[0] / se[0]) if step.taxa else (np.nan, np.nan)
    return model_variables(v.OF_BALANCE, predictor, taxa.given.prior) | {
        v.TERM: ["balance", *patients.design.labels, "intercept", "log(scale)"][: len(coef)],
        v.SIDE: taxa.in_table_order(step.side),
        v.RISK: taxa.in_table_order(np.array([None, "higher", "lower"])[direction]),
        v.STEP: taxa.in_table_order(entered),
        v.BALANCE: balance,
        v.COEF: estimate,
        v.PVALUE_POST_SELECTION: wald_pvalue(z),
        v.CINDEX_APPARENT: concordance(regression.model, outcome, risk),
        v.LOGLIK: regression.loglik(balance - balance.mean(), step.theta),
        v.LOGLIK_COVARIATES: regression.loglik(np.zeros(len(outcome)), regression.null_theta),
        v.SIZE: len(step.taxa),
        v.TAXON_SIDE: step.side,
    }


def _warn_of_unbounded(patients: Patients, se: Floats) -> None:
    design = patients.design
    across_range = se[1 : 1 + len(design.labels)] * np.ptp(design.matrix, axis=0)
    if (unbounded := across_range > _UNBOUNDED_SE).any():
        warn(
            f"The effect of {listing(np.array(design.labels)[unbounded])} has no finite estimate, "
            "as when a group has no events. The taxa are still adjusted for it."
        )


def _path_variables(names: pd.Index, regression: Regression, path: SearchPath) -> Stored:
    """A row per taxon in order of entry. The first two rows share the first step."""
    steps, comparisons = path.search.steps[1:], path.search.comparisons
    last, rows = steps[-1], [0, *range(len(steps))]
    numbers = {
        v.PATH_COEF: [regression.coefficients(step.theta)[0][0] for step in steps],
        v.PATH_Z: [step.z for step in steps],
    }
    if any(comparisons):
        for name, variable in v.PATH_SEQUENTIAL.items():
            numbers[variable] = [getattr(comparison, name, np.nan) for comparison in comparisons]
    stored: Stored = {v.PATH_TAXON: names[list(last.taxa)], v.PATH_SIDE: last.side[list(last.taxa)]}
    stored |= {variable: np.array(values)[rows] for variable, values in numbers.items()}
    if path.cv_gains.size:
        gain, error = cv_summary(path.cv_gains)
        sizes = np.append(0, np.arange(2, len(gain) + 1))
        stored |= {v.CV_SIZE: sizes, v.CV_GAIN: gain, v.CV_GAIN_SE: error}
    return stored


def suits_community_test(patients: Patients) -> bool:
    """Whether MiRKAT-S is quick enough to be run unasked. Warns if not."""
    if not (suits := len(patients.outcome) <= _MOST_SAMPLES_FOR_COMMUNITY):
        warn(
            "The community test was left out, as it takes minutes beyond "
            f"{_MOST_SAMPLES_FOR_COMMUNITY:,} samples.",
            (Function("tl.mirkats"), " runs it."),
        )
    return suits


def community_stage(
    patients: Patients,
    taxa: KeptTaxa | None,
    sources: dict[str, Any],
    n_permutations: int,
    rng: Rng,
    runner: Runner,
    coefficients: Sequence[float] | None = None,
) -> Stored:
    """Run MiRKAT-S. It needs no `taxa` if all the distances are the user's."""
    cox = Regression("cox", patients.outcome, patients.design.matrix)
    theta = cox.null_theta if coefficients is None else _fixed_theta(patients, cox, coefficients)
    if taxa is None:
        nothing = np.empty((len(cox.outcome), 0))
        community = Community(patients.selection, pd.Index([]), nothing, lambda: nothing)
    else:
        reads = taxa.given
        community = Community(patients.selection, taxa.names, reads.values, lambda: reads.logs)
    distances = sample_distances(community, sources)
    test = mirkat.community_test(cox, theta, distances, n_permutations, rng, runner)
    return {
        v.COMMUNITY_PVALUE: test.omnibus if n_permutations else test.cauchy,
        v.COMMUNITY_PVALUE_CAUCHY: test.cauchy,
        v.COMMUNITY_PERMUTATIONS: n_permutations,
        v.KERNEL: list(sources),
        v.KERNEL_STATISTIC: test.statistic,
        v.KERNEL_PVALUE: test.pvalue,
        v.KERNEL_PVALUE_ANALYTIC: test.pvalue_analytic,
        v.KERNEL_PVALUE_PERMUTATION: test.pvalue_permutation,
    }


def _fixed_theta(patients: Patients, cox: Regression, coefficients: Sequence[float]) -> Floats:
    labels = patients.design.labels
    if len(coefficients) != len(labels) or not np.isfinite(coefficients).all():
        need = f" needs a finite number for each of: {listing(labels, 30)}."
        raise InputError((Argument("coefficients", bare=True), need), argument="coefficients")
    return cox.theta_of(np.append(0.0, coefficients))
