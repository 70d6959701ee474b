"""Screen all pairs by matrix products, and then retest what would be reported."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.associate.screening.adjustment import Adjusted, Stratum, strata_of
from omistat_methods.associate.screening.correlations import (
    correlate,
    normal_ranks,
    unthinned_scores,
)
from omistat_methods.associate.screening.discoveries import leading_pairs
from omistat_methods.associate.screening.retests import retest_pairs, retest_taxa
from omistat_methods.caft.detection.design import Subjects
from omistat_methods.caft.detection.scores import reliability
from omistat_methods.common.feature_tests import is_significant
from omistat_methods.common.tasks import Runner, spans
from omistat_methods.preprocessing.composition import Composition

_PRODUCTS_PER_TASK = 2**17  # the temporary arrays then stay in the processor's cache
_FEWEST_PARTNERS_PER_TASK = 16  # or the products are slow
_RETESTS_PER_TASK = 8
# CAFT's p-value of a true pair is typically a few times the screen's, since it pays for finding the
# typical taxon. That of a pair made by depth or composition is thousands of times larger.
_LEEWAY = 20


@dataclass(frozen=True)
class ScreenedPairs:
    """Partners × features, NaN where untested."""

    effect: Floats
    pvalue: Floats
    weights: Floats
    """Each feature's claim on the false discovery rate."""


def screen_composition(
    table: Composition,
    partners: Floats,
    covariates: Floats,
    subject: Ints | None,
    fdr: float,
    runner: Runner,
) -> ScreenedPairs:
    """Taxa against ranked partners. CAFT's full test can veto a discovery."""
    ranked, (scores, depth) = normal_ranks(partners), unthinned_scores(table)
    strata = _strata(np.column_stack([covariates, depth]), subject)
    weights = reliability(table.n_present)
    effect, pvalue = _screen(scores, ranked, strata, weights, fdr, runner)
    found = np.unique(_discoveries(pvalue, weights, fdr)[0])
    groups = [found[span] for span in spans(len(found), _RETESTS_PER_TASK)]
    tasks = (ranked[:, group].T for group in groups)
    results = runner.stream(
        retest_taxa, tasks, table, covariates, subject, label="Confirming", total=len(groups)
    )
    for group, full in zip(groups, results, strict=True):
        pvalue[group] = np.maximum(pvalue[group], np.nan_to_num(np.array(full) / _LEEWAY, nan=1))
    return ScreenedPairs(effect, pvalue, weights)


def screen_linear(
    values: Floats,
    partners: Floats,
    covariates: Floats,
    subject: Ints | None,
    fdr: float,
    runner: Runner,
) -> ScreenedPairs:
    """Two tables by the linear model."""
    strata, weights = _strata(covariates, subject), np.ones(values.shape[1])
    effect, pvalue = _screen(values, partners, strata, weights, fdr, runner)
    return ScreenedPairs(effect, pvalue, weights)


def _screen(
    scores: Floats,
    partners: Floats,
    strata: list[Stratum],
    weights: Floats,
    fdr: float,
    runner: Runner,
) -> Floats:
    """Effects and p-values. Retests only raise p-values, so one round is enough."""
    features = [stratum.adjusted(scores) for stratum in strata]
    n_scores = scores.shape[1] // len(weights)
    results = _all_pairs(partners, features, strata, n_scores, runner)
    rows, columns = _discoveries(pvalue := results[1], weights, fdr)
    found, starts = np.unique(rows, return_index=True)
    groups = list(zip(found, np.split(columns, starts[1:]), strict=False))
    offsets = np.arange(n_scores)[:, None] * len(weights)
    tasks = ((partners[:, row], offsets + chosen) for row, chosen in groups)
    retests = runner.stream(
        retest_pairs, tasks, features, strata, label="Retesting", total=len(groups)
    )
    for (row, chosen), retested in zip(groups, retests, strict=True):
        pvalue[row, chosen] = np.fmax(pvalue[row, chosen], retested)
    return results


def _strata(covariates: Floats, subject: Ints | None) -> list[Stratum]:
    return strata_of(covariates, None if subject is None else Subjects.of(subject))


def _all_pairs(
    partners: Floats, features: list[Adjusted], strata: list[Stratum], n_scores: int, runner: Runner
) -> Floats:
    n_partners, n_columns = partners.shape[1], features[0].values.shape[1]
    parts = spans(n_partners, max(_FEWEST_PARTNERS_PER_TASK, _PRODUCTS_PER_TASK // n_columns))
    results = np.empty((2, n_partners, n_columns // n_scores))
    tasks = [partners[:, part] for part in parts]
    blocks = runner.stream(correlate, tasks, features, strata, n_scores, label="Screening pairs")
    for part, block in zip(parts, blocks, strict=True):
        results[:, part] = block
    return results


def _discoveries(pvalues: Floats, weights: Floats, fdr: float) -> tuple[Ints, Ints]:
    """The partners, in order, and the features of the significant pairs."""
    leading = leading_pairs(pvalues, weights, fdr)
    found = is_significant(leading.qvalue, fdr)
    return leading.partner[found], leading.feature[found]
