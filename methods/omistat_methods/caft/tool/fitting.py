"""Fit the planned columns, and join their tests."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.errors import counted, listing, warn
from omistat_methods.caft.detection.column import ColumnResult, analyse_column
from omistat_methods.caft.detection.combining import cauchy
from omistat_methods.caft.detection.design import ColumnDesign
from omistat_methods.caft.detection.joint import effect_difference, joint_pvalues
from omistat_methods.caft.detection.profiles import allowing_for_shallow
from omistat_methods.caft.tool.comparisons import (
    ComparisonPlan,
    PlannedContrast,
    TestedColumn,
)
from omistat_methods.caft.tool.inputs import LEAST_GROUP, UntestableError, too_few_taxa
from omistat_methods.caft.tool.variables import TaxonStatus
from omistat_methods.common import feature_tests as tests
from omistat_methods.common.tasks import Runner
from omistat_methods.preprocessing.composition import Composition

_LEAST_TAXA = 3  # for a median
# If each group has more of its reads in taxa that the other lacks, the median taxon is one of
# those, and no thinning can balance it.
_MOST_UNSHARED = 0.3


@dataclass(frozen=True)
class ColumnFit:
    """A column's result, with what its samples showed."""

    result: ColumnResult
    n_present: Ints
    is_rare: Bools
    absent_in_group: Bools
    design: ColumnDesign | None
    """None if the column could not be tested."""
    has_typical: bool = True
    """False for groups that share too few taxa to have a typical one."""

    def minus(self, other: Self) -> Self:
        """An interaction."""
        return type(self)(
            effect_difference(self.result, other.result),
            self.n_present + other.n_present,
            self.is_rare | other.is_rare,
            self.absent_in_group | other.absent_in_group,
            other.design and self.design,
            self.has_typical and other.has_typical,
        )

    def status(self) -> pd.Categorical:
        """Why each taxon was not tested, or needs care."""
        is_testable = self.design is not None and self.design.is_testable
        marks = {
            TaxonStatus.ALL_ZERO: self.n_present == 0,
            TaxonStatus.LOW_PREVALENCE: self.is_rare,
            TaxonStatus.NOT_ESTIMABLE: np.full(len(self.is_rare), self.design is None),
            TaxonStatus.SINGULAR: np.isnan(self.result.pvalue) & is_testable,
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
        subject = None if self.subject is None else self.subject[rows]
        null = None if self.null is None else self.null[rows]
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
        if table.kind == "profiles" and table.depths is None:
            design = allowing_for_shallow(design, table.limits, x, column.adjust[rows], subject)
        n_present, least = table.n_present, self.min_prevalence * len(x)
        chosen, needed = n_present > least, _LEAST_TAXA if null is None else 1
        if chosen.sum() < needed:
            raise too_few_taxa(int(chosen.sum()), needed, least)
        absent, has_typical = np.zeros(len(chosen), bool), True
        if is_pair:
            sums = np.array([upper, ~upper]) / table.totals @ table.values
            absent = (sums == 0).any(axis=0)
            has_typical = bool((sums @ absent <= _MOST_UNSHARED * sums.sum(axis=1)).any())
        result = analyse_column(
            table,
            design,
            chosen,
            estimate=estimate,
            null=null,
            has_typical=has_typical,
            runner=self.runner,
        )
        return ColumnFit(result, n_present, np.isnan(result.weight), absent, design, has_typical)

    def untested(self) -> ColumnFit:
        """Stands for a column that cannot be fitted."""
        none = np.zeros(len(n_present := self.table.n_present), bool)
        return ColumnFit(ColumnResult.untested(len(none)), n_present, none, none, None)


def fit_plan(plan: ComparisonPlan, fitter: ColumnFitter) -> tuple[list[ColumnFit], ColumnFit]:
    """Each contrast's fit, and that of the whole hypothesis."""
    fit = functools.cache(fitter.fit)

    def of_contrast(contrast: PlannedContrast) -> ColumnFit:
        found = fit(contrast.column)
        return found.minus(fit(contrast.baseline)) if contrast.baseline else found

    labels = [contrast.label for contrast in plan.contrasts]
    fits = fit_each(labels, [functools.partial(of_contrast, c) for c in plan.contrasts], fitter)
    if len(fits) == 1:
        return fits, fits[0]
    reported = [contrast.column for contrast in plan.contrasts]
    directions = [fit(c) if c in reported else fit(c, estimate=False) for c in plan.directions]
    crossed = [f for f, contrast in zip(fits, plan.contrasts, strict=True) if contrast.baseline]
    return fits, _jointly(directions, crossed, fits, fitter.table.n_present)


def fit_each(
    labels: list[str], calls: Sequence[Callable[[], ColumnFit]], fitter: ColumnFitter
) -> list[ColumnFit]:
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
