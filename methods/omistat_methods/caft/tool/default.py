"""Run the default mode's tests on a selection, and gather the variables of the run."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.design import Design
from omistat_containers.errors import counted, listing, warn
from omistat_containers.hypothesis import Hypothesis
from omistat_containers.runs import Variable
from omistat_containers.selection import Selection
from omistat_methods.caft.detection.column import ColumnResult, analyse_column
from omistat_methods.caft.detection.combining import cauchy
from omistat_methods.caft.detection.design import ColumnDesign, SubjectLayout
from omistat_methods.caft.detection.joint import effect_difference, joint_pvalues
from omistat_methods.caft.detection.tails import chi_square
from omistat_methods.caft.tool import variables as v
from omistat_methods.caft.tool.comparisons import (
    ComparisonPlan,
    PlannedContrast,
    TestedColumn,
    along_row,
    plan_comparisons,
)
from omistat_methods.caft.tool.inputs import LEAST_GROUP, UntestableError, read_table, too_few_taxa
from omistat_methods.caft.tool.options import CaftModel, CaftQuestion
from omistat_methods.caft.tool.variables import TaxonStatus
from omistat_methods.common import feature_tests as tests
from omistat_methods.common.contrasts import contrast_variables
from omistat_methods.common.multiple_testing import adjust_pvalues
from omistat_methods.common.pooling.random_effects import Z_95
from omistat_methods.common.tasks import Runner
from omistat_methods.preprocessing.composition import Composition

_LEAST_TAXA = 3  # for a median
# With this share of taxa changed, and the plain median this many log2 away, signs are in doubt.
_MANY_CHANGED, _FAR_MEDIAN = 0.1, 0.5


@dataclass(frozen=True)
class ColumnFit:
    """A column's result, with what its samples showed."""

    result: ColumnResult
    n_present: Ints
    is_rare: Bools
    absent_in_group: Bools
    design: ColumnDesign | None
    """None if the column could not be tested."""

    def minus(self, other: Self) -> Self:
        """An interaction."""
        return type(self)(
            effect_difference(self.result, other.result),
            self.n_present + other.n_present,
            self.is_rare | other.is_rare,
            self.absent_in_group | other.absent_in_group,
            other.design and self.design,
        )

    def status(self) -> pd.Categorical:
        """Why each taxon was not tested, or needs care."""
        marks = {
            TaxonStatus.ALL_ZERO: self.n_present == 0,
            TaxonStatus.LOW_PREVALENCE: self.is_rare,
            TaxonStatus.NOT_ESTIMABLE: np.full(len(self.is_rare), self.design is None),
            TaxonStatus.TOO_FEW_SUBJECTS: np.isnan(self.result.pvalue),
            TaxonStatus.ABSENT_IN_GROUP: self.absent_in_group,
            TaxonStatus.MIXED: self.result.is_mixed,
        }
        return tests.status_column(len(self.n_present), TaxonStatus.TESTED, marks)


@dataclass(frozen=True)
class ColumnFitter:
    """Fits columns to one table."""

    table: Composition
    min_prevalence: float
    runner: Runner
    subject: Ints | None = None
    null: Floats | None = None
    """The log relative abundance, by sample, that the null values give unchanged taxa."""

    def fit(self, column: TestedColumn, *, estimate: bool = True) -> ColumnFit:
        """Analyse the taxa that are common enough in the column's own samples."""
        rows = slice(None) if column.samples is None else column.samples
        table = self.table if column.samples is None else self.table.take_samples(column.samples)
        subject, null = (None if each is None else each[rows] for each in (self.subject, self.null))
        x = column.x[rows]
        upper, is_pair = x == x.max(initial=-np.inf), len(np.unique(x)) <= 2
        if is_pair and min(upper.sum(), (~upper).sum()) < LEAST_GROUP:
            raise UntestableError(f"Each of two groups needs at least {LEAST_GROUP} samples.")
        design = ColumnDesign.build(x, column.adjust[rows], subject)
        if not design.is_estimable:
            raise UntestableError(
                "The covariates and subjects leave nothing of the tested variable to analyse.",
                "Adjust for fewer columns.",
            )
        n_present, least = table.n_present, self.min_prevalence * len(x)
        chosen, needed = n_present > least, _LEAST_TAXA if null is None else 1
        if chosen.sum() < needed:
            raise too_few_taxa(int(chosen.sum()), needed, least)
        absent = np.zeros(len(chosen), bool)
        if is_pair:
            absent = (np.array([upper, ~upper], float) @ table.values == 0).any(axis=0)
        result = analyse_column(
            table, design, chosen, estimate=estimate, null=null, runner=self.runner
        )
        return ColumnFit(result, n_present, np.isnan(result.weight), absent, design)

    def untested(self) -> ColumnFit:
        """Stands for a column that cannot be fitted."""
        none = np.zeros(len(n_present := self.table.n_present), bool)
        return ColumnFit(ColumnResult.untested(len(none)), n_present, none, none, None)


def default_variables(
    selection: Selection,
    design: Design,
    hypothesis: Hypothesis,
    model: CaftModel,
    question: CaftQuestion,
    runner: Runner,
) -> dict[Variable[Any], Any]:
    """Test the hypothesis, and each contrast within it."""
    fitter = _fitter(selection, design, hypothesis, model, question, runner)
    plan = plan_comparisons(design, hypothesis, fitter.subject)
    fits, overall = _fit_plan(plan, fitter)
    labels = [contrast.label for contrast in plan.contrasts]
    qvalues = [_qvalues(fit, question) for fit in fits]
    _warn_of_subjects([*fits, overall])
    if question.null is None:
        _warn_of_reference(labels, fits, qvalues, question.fdr)

    def stacked(name: str) -> Floats:
        return np.stack([getattr(fit.result, name) for fit in fits], axis=-1)

    log2fc, se, qvalue = stacked("log2fc"), stacked("se"), _qvalues(overall, question)
    layouts = dict.fromkeys(fit.design.layout for fit in fits if fit.design)
    variables = contrast_variables(
        v.LOG2FC,
        log2fc,
        axis_label=v.EFFECT_AXIS,
        labels=labels,
        se=se,
        limits=(log2fc - Z_95 * se, log2fc + Z_95 * se),
        tests=(stacked("pvalue"), np.column_stack(qvalues)),
        n_main=sum(contrast.is_main for contrast in plan.contrasts),
    ) | {
        tests.PVALUE: overall.result.pvalue,
        tests.QVALUE: qvalue,
        tests.SIGNIFICANT: tests.is_significant(qvalue, question.fdr),
        tests.STATUS: overall.status(),
        v.N_PRESENT: overall.n_present,
        v.STATISTIC: chi_square(overall.result.pvalue, len(hypothesis.gamma)),
        **dict(zip(v.SCORE_Z, stacked("z"), strict=True)),
        v.WEIGHT: overall.result.weight,
        v.NULL_VALUE: stacked("typical_log2fc") / v.LOG2FC_PER_BETA,
        v.DF: len(hypothesis.gamma),
        v.TABLE_KIND: fitter.table.kind,
        v.SUBJECT_LAYOUT: " or ".join(layouts),
        v.HAS_INTERACTION: any(contrast.baseline for contrast in plan.contrasts),
    }
    if len(fits) > 1:
        variables |= {
            v.CONTRAST_WEIGHT: stacked("weight"),
            v.CONTRAST_N_PRESENT: np.column_stack([fit.n_present for fit in fits]),
            v.CONTRAST_STATUS: np.column_stack([fit.status().codes for fit in fits]),
            v.CONTRAST_STATUSES: list(map(str, TaxonStatus)),
        }
    return variables


def default_fit_variables(
    selection: Selection, design: Design, model: CaftModel, runner: Runner
) -> dict[Variable[Any], Any]:
    """Estimate each coefficient of the design, adjusted for the others."""
    fitter = ColumnFitter(read_table(selection, model.library_size), model.min_prevalence, runner)
    columns = [along_row(design, row) for row in np.eye(len(design.labels))]
    fits = _fit_each(design.labels, [functools.partial(fitter.fit, c) for c in columns], fitter)
    coef = np.column_stack([fit.result.log2fc + fit.result.typical_log2fc for fit in fits])
    n_present = fitter.table.n_present
    marks = {
        TaxonStatus.ALL_ZERO: n_present == 0,
        TaxonStatus.LOW_PREVALENCE: np.isnan(coef).all(axis=1),
    }
    return {
        tests.STATUS: tests.status_column(len(coef), TaxonStatus.FITTED, marks),
        v.N_PRESENT: n_present,
        v.COEF: coef / v.LOG2FC_PER_BETA,
        v.TERMS: design.labels,
        v.TABLE_KIND: fitter.table.kind,
    }


def _fitter(
    selection: Selection,
    design: Design,
    hypothesis: Hypothesis,
    model: CaftModel,
    question: CaftQuestion,
    runner: Runner,
) -> ColumnFitter:
    null = question.null_values(len(hypothesis.gamma))
    if null is not None:
        null = -math.log(10) * design.matrix @ np.linalg.pinv(hypothesis.gamma) @ null
    subject = None if question.subject is None else pd.factorize(selection.obs[question.subject])[0]
    table = read_table(selection, model.library_size)
    return ColumnFitter(table, model.min_prevalence, runner, subject, null)


def _fit_plan(plan: ComparisonPlan, fitter: ColumnFitter) -> tuple[list[ColumnFit], ColumnFit]:
    """Each contrast's fit, and that of the whole hypothesis."""
    fit = functools.cache(fitter.fit)

    def of_contrast(contrast: PlannedContrast) -> ColumnFit:
        found = fit(contrast.column)
        return found.minus(fit(contrast.baseline)) if contrast.baseline else found

    labels = [contrast.label for contrast in plan.contrasts]
    fits = _fit_each(labels, [functools.partial(of_contrast, c) for c in plan.contrasts], fitter)
    if len(fits) == 1:
        return fits, fits[0]
    reported = [contrast.column for contrast in plan.contrasts]
    directions = [fit(c) if c in reported else fit(c, estimate=False) for c in plan.directions]
    crossed = [f for f, contrast in zip(fits, plan.contrasts, strict=True) if contrast.baseline]
    return fits, _jointly(directions, crossed, fits, fitter.table.n_present)


def _fit_each(labels: list[str], calls: list[Any], fitter: ColumnFitter) -> list[ColumnFit]:
    """Fit what can be fitted, which must be something."""
    fits, errors = [], {}
    for label, call in zip(labels, calls, strict=True):
        try:
            fits.append(call())
        except UntestableError as error:
            fits.append(fitter.untested())
            errors[label] = error
    if errors:
        first = next(iter(errors.values()))
        if len(errors) == len(fits):
            raise first
        left_out = f"Left out {counted(len(errors), 'comparison')}: {listing(errors, 3)}."
        warn(f"{left_out} {first.message.cause}")
    return fits


def _jointly(
    directions: list[ColumnFit], crossed: list[ColumnFit], fits: list[ColumnFit], n_present: Ints
) -> ColumnFit:
    """The joint test of the main effects' directions and of the interactions."""
    pvalues, shares = [fit.result.pvalue for fit in crossed], [1] * len(crossed)
    if directions:
        tested = np.array([fit.design.tested for fit in directions if fit.design])
        pvalues.append(joint_pvalues([fit.result for fit in directions], tested))
        shares.append(len(directions))
    parts = [fit for fit in (*directions, *crossed) if fit.design]
    weights = np.array([fit.result.weight for fit in parts])
    is_rare = np.isnan(weights).all(axis=0)
    result = replace(
        ColumnResult.untested(len(n_present)),
        pvalue=cauchy(np.array(pvalues), np.array(shares, float)[:, None]),
        weight=np.where(is_rare, np.nan, np.nansum(weights, axis=0) / len(parts)),
    )
    absent = np.any([fit.absent_in_group for fit in fits], axis=0)
    return ColumnFit(result, n_present, is_rare, absent, parts[0].design)


def _qvalues(fit: ColumnFit, question: CaftQuestion) -> Floats:
    return adjust_pvalues(fit.result.pvalue, question.correction, fit.result.weight)


def _warn_of_subjects(fits: list[ColumnFit]) -> None:
    designs = [fit.design for fit in fits if fit.design]
    if not all(design.is_testable for design in designs):
        warn(
            "The tested variable differs between subjects, and they are too few for a test. Such "
            "fold changes have no p-value or interval, and describe these subjects only."
        )
    if any(design.layout == SubjectLayout.WITHIN_FEW for design in designs):
        warn("With so few subjects, the conclusions concern them alone and not their population.")


def _warn_of_reference(
    labels: list[str], fits: list[ColumnFit], qvalues: list[Floats], fdr: float
) -> None:
    doubtful = []
    for label, fit, qvalue in zip(labels, fits, qvalues, strict=True):
        tested = ~np.isnan(qvalue)
        if fit.design and np.sum(qvalue <= fdr) > _MANY_CHANGED * tested.sum():
            offset = abs(np.median(fit.result.log2fc[tested])) * fit.design.unit * fit.design.span
            doubtful += [label] * bool(offset > _FAR_MEDIAN)
    if doubtful:
        warn(
            f"So many taxa changed ({listing(doubtful, 3)}) that the typical one is in doubt: rare "
            "taxa moved against the common ones, which are the reference. Relative abundances "
            "cannot tell which of them stood still, so read small fold changes with care."
        )
