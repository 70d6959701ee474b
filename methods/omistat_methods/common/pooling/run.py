"""Fit each cohort with a method's own function, pool the effects and store the run."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.design import Reference
from omistat_containers.errors import AnalysisWarning, InputError, gather_warnings, listing, warn
from omistat_containers.hypothesis import Contrast
from omistat_containers.messages import Argument, Message, Sentence
from omistat_containers.run_writer import write_run
from omistat_containers.runs import Run, Variable
from omistat_containers.selection import Container, Selection
from omistat_methods.common import feature_tests as tests
from omistat_methods.common.contrasts import contrast_variable, contrast_variables
from omistat_methods.common.multiple_testing import adjust_pvalues
from omistat_methods.common.pooling import variables as v
from omistat_methods.common.pooling.cohorts import CohortPart, split_cohorts
from omistat_methods.common.pooling.random_effects import Z_95, pool
from omistat_methods.common.pooling.results import pooled_findings


@dataclass(frozen=True)
class CohortEstimate:
    """One cohort's effects, for every feature of its selection: NaN where untested."""

    effect: Floats
    se: Floats
    """Such that effect / se is a normal deviate."""
    contrasts: Sequence[str]
    """The hypothesis's labels. Only a single effect can be pooled."""


def write_pooled(
    selection: Selection,
    cohort: str,
    estimate: Callable[[CohortPart], CohortEstimate],
    *,
    test: Sequence[str],
    adjust: Sequence[str],
    reference: Reference,
    contrast: Contrast,
    fdr: float,
    effect_name: str,
    axis_label: str,
    method: str,
    key: str | None,
    copy: bool,
    correction: str = "bh",
    more: Mapping[Variable[Any], Any] | None = None,
    findings: Callable[[Run], Sequence[Sentence]] = pooled_findings,
    procedure: Callable[[Run], str],
) -> Container | None:
    """The rest of a `tl` function that was given `cohort`, which `selection.obs` must hold.

    `more` are the method's own variables. They are read last, so `estimate` may fill them.
    """
    parts = split_cohorts(
        selection, cohort, test=test, adjust=adjust, reference=reference, contrast=contrast
    )
    effects, se, label = _by_cohort(selection, parts, estimate)
    enough = np.isfinite(effects).sum(axis=1) >= 2
    if not enough.any():
        raise InputError(
            "No feature could be tested in two cohorts.",
            "Check that the cohorts are large enough, and name their features alike.",
        )
    pooled = pool(effects[enough], se[enough])
    qvalue = adjust_pvalues(pooled.pvalue, correction)
    mean, margin = pooled.effect[:, None], Z_95 * pooled.se[:, None]
    limits = mean - margin, mean + margin
    marks = {v.PoolingStatus.TOO_FEW_COHORTS: ~enough}
    variables = {
        **contrast_variables(
            contrast_variable(effect_name),
            mean,
            axis_label=axis_label,
            labels=[label],
            se=pooled.se[:, None],
            limits=limits,
        ),
        tests.PVALUE: pooled.pvalue,
        tests.QVALUE: qvalue,
        tests.SIGNIFICANT: tests.is_significant(qvalue, fdr),
        v.TAU: pooled.tau,
        v.I2: pooled.i2,
        v.N_COHORTS: np.isfinite(effects).sum(axis=1),
        v.PVALUE_MEAN: pooled.pvalue_mean,
        tests.STATUS: tests.status_column(len(enough), v.PoolingStatus.TESTED, marks),
        v.COHORT: [part.name for part in parts],
        v.COHORT_SIZE: [len(part.selection.samples) for part in parts],
        v.COHORT_EFFECT: effects,
        v.COHORT_SE: se,
        **(more or {}),
    }
    covariates = dict.fromkeys(column for part in parts for column in part.adjust)
    adjusted = f", adjusted for {', '.join(covariates)}" if covariates else ""
    used = np.any([selection.samples.isin(part.selection.samples) for part in parts], axis=0)
    return write_run(
        selection.take_samples(used),
        variables,
        method=method,
        question=f"{label}{adjusted}, pooled over {cohort}",
        key=key,
        copy=copy,
        tested=enough,
        findings=findings,
        procedure=procedure,
    )


def _by_cohort(
    selection: Selection, parts: list[CohortPart], estimate: Callable[[CohortPart], CohortEstimate]
) -> tuple[Floats, Floats, str]:
    """Effects and standard errors as features × cohorts, and what they all compare."""
    effects, se = np.full((2, len(selection.features), len(parts)), np.nan)
    labels: dict[str, None] = {}
    for column, (part, found) in enumerate(zip(parts, _estimates(parts, estimate), strict=True)):
        labels |= dict.fromkeys(found.contrasts)
        if len(labels) > 1:
            raise InputError(
                f"Cohorts are pooled on one effect, but the test has {listing(labels)}.",
                ("Compare two levels with ", Argument("contrast"), "."),
                "Or test one column that holds numbers or two groups.",
                argument="cohort",
            )
        effect, error = np.ravel(found.effect), np.ravel(found.se)
        known = np.isfinite(effect) & np.isfinite(error) & (error > 0)
        rows = selection.features.get_indexer(part.selection.features[known])
        effects[rows, column], se[rows, column] = effect[known], error[known]
    return effects, se, next(iter(labels), "")


def _estimates(
    parts: list[CohortPart], estimate: Callable[[CohortPart], CohortEstimate]
) -> Iterator[CohortEstimate]:
    """Fit each cohort. Errors and warnings say which cohorts they concern."""
    cohorts_by_warning: dict[str, tuple[Message, list[str]]] = {}
    for part in parts:
        with gather_warnings() as messages, warnings.catch_warnings():
            warnings.simplefilter("ignore", AnalysisWarning)
            try:
                found = estimate(part)
            except InputError as error:
                error.message = replace(error.message, cause=_within([part.name], error.message))
                raise
            for message in messages:
                cohorts_by_warning.setdefault(str(message), (message, []))[1].append(part.name)
            messages.clear()
        yield found
    for message, names in cohorts_by_warning.values():
        warn(_within(names, message), *message.remedies)


def _within(cohorts: list[str], message: Message) -> Sentence:
    cause = [message.cause] if isinstance(message.cause, str) else message.cause
    return (f"In cohort{'s' * (len(cohorts) > 1)} {listing(cohorts)}: ", *cause)
