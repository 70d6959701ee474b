"""Run the default mode's tests on a selection, and gather the variables of the run."""

import functools
import math
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.design import Design
from omistat_containers.errors import listing, warn
from omistat_containers.hypothesis import Hypothesis
from omistat_containers.runs import Variable
from omistat_containers.selection import Selection
from omistat_methods.caft.detection.design import SubjectLayout
from omistat_methods.caft.detection.tails import chi_square
from omistat_methods.caft.tool import variables as v
from omistat_methods.caft.tool.comparisons import (
    along_row,
    plan_comparisons,
)
from omistat_methods.caft.tool.fitting import ColumnFit, ColumnFitter, fit_each, fit_plan
from omistat_methods.caft.tool.inputs import read_table
from omistat_methods.caft.tool.options import CaftModel, CaftQuestion
from omistat_methods.caft.tool.variables import TaxonStatus
from omistat_methods.common import feature_tests as tests
from omistat_methods.common.contrasts import contrast_variables
from omistat_methods.common.multiple_testing import adjust_pvalues
from omistat_methods.common.pooling.random_effects import Z_95
from omistat_methods.common.tasks import Runner
from omistat_methods.preprocessing.composition import Composition

# With this share of taxa changed, and the plain median this many log2 away, signs are in doubt.
_MANY_CHANGED, _FAR_MEDIAN = 0.1, 0.5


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
    fits, overall = fit_plan(plan, fitter)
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
    )
    variables.update(zip(v.SCORE_Z, stacked("z"), strict=True))
    variables |= {
        tests.PVALUE: overall.result.pvalue,
        tests.QVALUE: qvalue,
        tests.SIGNIFICANT: tests.is_significant(qvalue, question.fdr),
        tests.STATUS: overall.status(),
        v.N_PRESENT: overall.n_present,
        v.STATISTIC: chi_square(overall.result.pvalue, len(hypothesis.gamma)),
        v.WEIGHT: overall.result.weight,
        v.NULL_VALUE: stacked("typical_log2fc") / v.LOG2FC_PER_BETA,
        v.DF: len(hypothesis.gamma),
        v.TABLE_KIND: _kind(fitter.table),
        v.SUBJECT_LAYOUT: " or ".join(layouts),
        v.HAS_TYPICAL: all(fit.has_typical for fit in fits),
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
    fits = fit_each(design.labels, [functools.partial(fitter.fit, c) for c in columns], fitter)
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
        v.TABLE_KIND: _kind(fitter.table),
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


def _kind(table: Composition) -> str:
    return table.kind if table.depths is None else "denoised"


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
    if apart := [label for label, fit in zip(labels, fits, strict=True) if not fit.has_typical]:
        warn(
            f"Some groups share too few taxa to have a typical one ({listing(apart, 3)}), so "
            "their fold changes are those of relative abundance."
        )
    doubtful = []
    for label, fit, qvalue in zip(labels, fits, qvalues, strict=True):
        tested = ~np.isnan(qvalue)
        if fit.design and fit.has_typical and np.sum(qvalue <= fdr) > _MANY_CHANGED * tested.sum():
            offset = abs(np.median(fit.result.log2fc[tested])) * fit.design.unit * fit.design.span
            doubtful += [label] * bool(offset > _FAR_MEDIAN)
    if doubtful:
        warn(
            f"So many taxa changed ({listing(doubtful, 3)}) that the typical one is in doubt: rare "
            "taxa moved against the common ones, which are the reference. Relative abundances "
            "cannot tell which of them stood still, so read small fold changes with care."
        )
