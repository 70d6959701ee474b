"""Run the authors' test on a selection, and gather the variables of the run."""

import zlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.counts import all_features, check_counts
from omistat_containers.design import Design
from omistat_containers.errors import InputError, check_size, counted, warn
from omistat_containers.hypothesis import Hypothesis
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument
from omistat_containers.runs import Run, Variable
from omistat_containers.selection import Selection
from omistat_methods.caft.gehan.analysis import (
    TaxonSurvey,
    TestedTaxa,
    estimate,
    run_bootstrap,
    run_tests,
    survey,
)
from omistat_methods.caft.gehan.bootstrap import RowResampler, bootstrap_pvalues
from omistat_methods.caft.gehan.centre import centre
from omistat_methods.caft.gehan.model import GehanModel, HypothesisSplit, two_valued
from omistat_methods.caft.gehan.score_test import GehanScoreTest
from omistat_methods.caft.tool import variables as v
from omistat_methods.caft.tool.inputs import read_counts, too_few_taxa
from omistat_methods.caft.tool.options import CaftModel, CaftQuestion, PublishedOptions
from omistat_methods.caft.tool.variables import LOG2FC_PER_BETA, TaxonStatus
from omistat_methods.common import feature_tests as tests
from omistat_methods.common.contrasts import contrast_variables
from omistat_methods.common.multiple_testing import adjust_pvalues
from omistat_methods.common.tasks import Runner

_FEW_TAXA = 10


@dataclass(frozen=True)
class GehanStudy:
    """Counts, design and depths of the selected samples."""

    selection: Selection
    counts: Matrix
    design: Design
    model: GehanModel
    least_present: float
    """A taxon is fitted if it is in more samples than this."""

    @classmethod
    def read(cls, selection: Selection, design: Design, model: CaftModel) -> Self:
        """Check and read the counts."""
        counts, depth = read_counts(selection, model.library_size)
        if counts is selection.matrix:
            check_counts(all_features(selection))
        gehan = GehanModel(design.matrix - design.matrix.mean(axis=0), depth, model.regularize)
        return cls(selection, counts, design, gehan, len(depth) * model.min_prevalence)

    def survey(self, gamma: Floats) -> tuple[TaxonSurvey, Bools]:
        """Where the taxa are seen among the groups that Γ compares, and which to fit."""
        seen = survey(self.counts, [self._groups(row) for row in gamma])
        if not (fitted := seen.n_present > self.least_present).any():
            raise too_few_taxa(0, 1, self.least_present)
        return seen, fitted

    def fingerprint(self) -> str:
        """Changes when anything that the fit depends on does."""
        checksum = zlib.crc32(np.ascontiguousarray(self.design.matrix).data)
        checksum = zlib.crc32(np.ascontiguousarray(self.model.depth).data, checksum)
        for _, block in self.counts.blocks():
            checksum = zlib.crc32(np.ascontiguousarray(block.dense()).data, checksum)
        return f"{checksum:08x}"

    def coefficients(self, fitted: Bools, runner: Runner, stored: Run | None = None) -> Floats:
        """Those of the `fitted` taxa, from a `stored` fit if it is still that of these data."""
        if stored is not None:
            if self.fingerprint() == stored[v.FINGERPRINT]:
                return stored[v.COEF][self.selection.matrix.columns[fitted]]
            warn(
                f"The data or their coding differ from those of {stored.key!r}, so they were "
                "refitted."
            )
        return estimate(self.counts.take(fitted), self.model, runner)

    def fit_variables(
        self, seen: TaxonSurvey, coef: Floats, usual: TaxonStatus, marks: dict[TaxonStatus, Bools]
    ) -> dict[Variable[Any], Any]:
        """What both an estimate and a test store. `coef` and `marks` cover the fitted taxa."""
        fitted = seen.n_present > self.least_present
        marks = {
            TaxonStatus.ALL_ZERO: seen.n_present == 0,
            TaxonStatus.LOW_PREVALENCE: ~fitted,
            **{status: _spread(fitted, mask) for status, mask in marks.items()},
        }
        return {
            tests.STATUS: tests.status_column(len(fitted), usual, marks),
            v.N_PRESENT: seen.n_present,
            v.COEF: coef,
            v.LIBRARY_SIZE: self.model.depth,
            v.TERMS: self.design.labels,
        }

    def _groups(self, contrast: Floats) -> list[Bools]:
        """The samples of each level that a row of Γ compares; none if it involves a number."""
        groups = []
        for term in self.design.terms:
            positions = self.design.positions(term.name)
            weights, columns = contrast[positions], self.design.matrix[:, positions]
            if not weights.any():
                continue
            if not (term.levels or (len(positions) == 1 and two_valued(columns).all())):
                return []
            members = columns == columns.max(axis=0)
            groups += list(members.T[weights != 0])
            if weights.sum():
                groups.append(~members.any(axis=1))
        return groups


def published_fit_variables(
    study: GehanStudy, runner: Runner
) -> tuple[dict[Variable[Any], Any], Bools]:
    """The variables of a fit, and the taxa that they cover."""
    seen, fitted = study.survey(np.empty((0, 0)))
    coef = study.coefficients(fitted, runner)
    failed = {TaxonStatus.NOT_CONVERGED: np.isnan(coef[:, 0])}
    variables = study.fit_variables(seen, coef, TaxonStatus.FITTED, failed)
    return variables | {v.FINGERPRINT: study.fingerprint()}, fitted


def published_variables(
    study: GehanStudy,
    hypothesis: Hypothesis,
    question: CaftQuestion,
    options: PublishedOptions,
    runner: Runner,
    stored: Run | None,
) -> tuple[dict[Variable[Any], Any], Bools]:
    """The variables of a test, and the taxa that they cover. It reuses a `stored` fit."""
    gamma, d = hypothesis.gamma, len(hypothesis.gamma)
    seen, fitted = study.survey(gamma)
    null = question.null_values(d)
    _check_sizes(study, options, d)
    split = HypothesisSplit.build(study.model, gamma)
    test = GehanScoreTest(study.model, split, options.score, _subjects(study, question.subject, d))
    coef = study.coefficients(fitted, runner, stored)
    effects = coef @ gamma.T
    median = centre(effects)
    if null is None:
        null = median
        _check_median(effects, study, has_other_remedy=bool(options.n_boot or question.subject))
    tested = run_tests(
        study.counts.take(fitted),
        test,
        null,
        coef,
        intervals=options.intervals,
        residuals=options.residuals,
        runner=runner,
    )
    failed = np.isnan(coef[:, 0]) | np.isnan(tested.coef[:, 0])
    marks = {
        TaxonStatus.NOT_CONVERGED: failed,
        TaxonStatus.SINGULAR: np.isnan(tested.pvalue),
        TaxonStatus.ABSENT_IN_GROUP: seen.absent_in_group[fitted],
    }
    qvalue = adjust_pvalues(tested.pvalue, question.correction)
    variables = {
        **_effect_variables(effects, null, tested, seen.uninformative[fitted], hypothesis),
        v.STATISTIC: tested.statistic,
        v.Z: tested.z,
        tests.PVALUE: tested.pvalue,
        tests.QVALUE: qvalue,
        tests.SIGNIFICANT: tests.is_significant(qvalue, question.fdr),
        **study.fit_variables(seen, coef, TaxonStatus.TESTED, marks),
        v.COEF_NULL: tested.coef,
        v.GAMMA: gamma,
        v.NULL_VALUE: null,
        v.MEDIAN: median,
        v.DF: d,
    }
    if tested.residuals is not None:
        variables[v.RESIDUALS] = np.where(failed[:, None, None], np.nan, tested.residuals)
        variables[v.FITTED_SAMPLES] = study.selection.samples.to_numpy(object)
    if options.n_boot and (usable := ~np.isnan(tested.pvalue)).any():
        table = np.ascontiguousarray(study.counts.take(fitted).take(usable).dense().T)
        # The authors take depths from the tested taxa alone, unlike those of the observed effects.
        resampler = RowResampler(table, table.sum(0), study.model, gamma, question.null is None)
        observed = (effects - null)[usable]
        variables |= _bootstrap(study, resampler, observed, usable, question, options, runner)
    return variables, fitted


def _effect_variables(
    effects: Floats, null: Floats, tested: TestedTaxa, uninformative: Bools, hypothesis: Hypothesis
) -> dict[Variable[Any], Any]:
    def as_log2fc(beta: Floats) -> Floats:
        return np.where(uninformative, np.nan, (beta - null) * LOG2FC_PER_BETA + 0.0)

    ends = tested.limits
    return contrast_variables(
        v.LOG2FC,
        as_log2fc(effects),
        axis_label=v.EFFECT_AXIS,
        labels=hypothesis.labels,
        limits=None if ends is None else (as_log2fc(ends[:, :, 1]), as_log2fc(ends[:, :, 0])),
    )


def _subjects(study: GehanStudy, column: str | None, d: int) -> Ints | None:
    if column is None:
        return None
    codes, subjects = pd.factorize(study.selection.obs[column])
    if len(subjects) < d + 2:
        raise InputError(
            f"Column {column!r} has {counted(len(subjects), 'subject')}; this test needs at least "
            f"{d + 2}.",
            "Name the column that identifies individuals.",
            argument="subject",
            column=column,
        )
    return codes


def _check_median(effects: Floats, study: GehanStudy, *, has_other_remedy: bool) -> None:
    n_fitted, d = int(np.sum(~np.isnan(effects[:, 0]))), effects.shape[1]
    if n_fitted < d + 2:
        raise too_few_taxa(n_fitted, d + 2, study.least_present)
    if n_fitted < _FEW_TAXA and not has_other_remedy:
        warn(
            f"The median of only {n_fitted} taxa is uncertain, which makes p-values a little too "
            "small.",
            ("The bootstrap, ", Argument("n_boot", 999), ", accounts for that."),
        )


def _check_sizes(study: GehanStudy, options: PublishedOptions, d: int) -> None:
    (n, p), n_taxa = study.model.x.shape, study.selection.adata.n_vars
    if options.residuals:
        leave_out = "Or leave out ", Argument("residuals"), "."
        check_size("The residuals", 8 * n_taxa * n * p, "Use fewer taxa.", leave_out)
    fewer = "Lower ", Argument("n_boot", bare=True), "."
    check_size("The bootstrap", 32 * n_taxa * options.n_boot * d, fewer)


def _bootstrap(
    study: GehanStudy,
    resampler: RowResampler,
    observed: Floats,
    taxa: Bools,
    question: CaftQuestion,
    options: PublishedOptions,
    runner: Runner,
) -> dict[Variable[Any], Any]:
    by_id = np.argsort(study.selection.samples.to_numpy(object))
    replicates, centres = run_bootstrap(resampler, by_id, options.n_boot, options.rng, runner)
    usable = np.count_nonzero(~np.isnan(replicates[:, :, 0]), axis=1)
    if usable.max() < options.n_boot / 2:
        warn(
            f"Only {usable.max()} of {options.n_boot} bootstrap replicates could be used, because "
            "some samples have no reads of the tested taxa.",
            "Leave those samples out.",
        )
    variables: dict[Variable[Any], Any] = {v.N_REPLICATES: _spread(taxa, usable)}
    # Effects often tie exactly; rounding keeps the solver's last digits from breaking the ties.
    unit = np.linalg.norm(resampler.gamma, axis=1)
    pvalues = bootstrap_pvalues(np.round(observed / unit, 9), np.round(replicates / unit, 9))
    for (pvalue, qvalue), values in zip(v.BOOTSTRAP_TESTS, pvalues, strict=True):
        variables[pvalue] = _spread(taxa, values)
        variables[qvalue] = adjust_pvalues(variables[pvalue], question.correction)
    if options.keep_replicates:
        variables |= {v.REPLICATES: _spread(taxa, replicates), v.REPLICATE_MEDIANS: centres}
    return variables


def _spread(taxa: Bools, values: Array) -> Array:
    """Rows for some taxa as rows for all, with NaN, 0 or False for the others."""
    blank = np.nan if values.dtype == float else 0
    full = np.full((len(taxa), *values.shape[1:]), blank, values.dtype)
    full[taxa] = values
    return full
