"""Test one hypothesis on a study, and gather the variables of the run."""

import math
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.errors import (
    InputError,
    check_choice,
    check_number,
    check_size,
    counted,
    warn,
)
from omistat_containers.hypothesis import Hypothesis
from omistat_containers.matrix import Matrix
from omistat_containers.runs import FEATURE, SAMPLE
from omistat_methods.caft.analysis import estimate, run_bootstrap, run_tests
from omistat_methods.caft.bootstrap import Resampler, bootstrap_pvalues
from omistat_methods.caft.centre import centre
from omistat_methods.caft.depth import DepthCheck, check_depth
from omistat_methods.caft.model import Split
from omistat_methods.caft.score_test import SKEWED, Score, ScoreTest
from omistat_methods.caft.tool.study import TERM, Study, spread_over
from omistat_methods.common.feature_tests import CONTRAST, effect_variables, per_contrast
from omistat_methods.common.multiple_testing import adjust_pvalues, correction_name
from omistat_methods.common.tasks import Rng, Runner

_TO_LOG2FC = -math.log2(10)  # β acts on −log10 abundance
_FEW_TAXA = 10
_RARE_FOR_DEPTH = 0.3  # as a share of the samples
_RARE_FOR_MEDIAN = 15  # samples


@dataclass(frozen=True)
class Options:
    """The arguments of the test, as `tl.caft` documents them."""

    null: Any
    score: str
    correction: str
    fdr: float
    n_boot: int
    keep_replicates: bool
    intervals: bool
    residuals: bool
    subject: str | None
    correct_depth: bool | None
    correct_skew: bool | None
    rng: Rng

    def __post_init__(self) -> None:
        check_choice("score", str(self.score).lower(), get_args(Score))
        correction_name(self.correction)
        check_number("fdr", self.fdr, 0, 1, exclusive=True)
        if self.n_boot != 0:
            check_number("n_boot", self.n_boot, 2, 10_000_000, whole=True)
        if self.subject is not None and (self.n_boot or self.score.lower() != "rank"):
            raise InputError(
                'With subject=, use score="rank" and n_boot=0: the bootstrap and the other '
                "scores assume independent samples."
            )


def hypothesis_variables(
    study: Study, hypothesis: Hypothesis, options: Options, runner: Runner, known: Floats | None
) -> dict[str, Any]:
    """Fit, unless the coefficients are `known` and no thinning is due, and test."""
    seen, status = study.survey(hypothesis)
    fitted = status == "tested"
    counts, d = study.counts.take(fitted), len(hypothesis.gamma)
    given_null = _given_null(options.null, d)
    _check_sizes(study, options, d)
    test, depth = _score_test(study, hypothesis, options, counts, seen.n_present[fitted])
    if known is not None and depth.share is None:
        coef, present = known[fitted] * study.model.scale, seen.n_present[fitted].astype(float)
    else:
        coef, present = estimate(counts, test.model, study.least_present, runner)
    effects = coef @ test.split.gamma.T
    typical = np.ones(len(effects), bool)
    if test.skew_corrected:  # a rare taxon's estimate then errs mostly one way, biasing the median
        typical = _common_taxa(present, _RARE_FOR_MEDIAN)
    median = centre(effects[typical])
    null = _default_null(median, effects, options) if given_null is None else given_null
    tested = run_tests(
        counts,
        test,
        null,
        coef,
        intervals=options.intervals,
        residuals=options.residuals,
        runner=runner,
    )

    def widen(values: Array) -> Array:
        return spread_over(fitted, values)

    failed = np.isnan(coef[:, 0]) | np.isnan(tested.coef[:, 0])
    status[fitted] = np.select(
        [
            present <= study.least_present,
            failed,
            np.isnan(tested.pvalue),
            seen.absent_in_group[fitted],
        ],
        ["low_prevalence", "not_converged", "singular", "absent_in_group"],
        "tested",
    )
    pvalue = widen(tested.pvalue)
    qvalue = adjust_pvalues(pvalue, options.correction)
    interval, undefined = None, np.where(seen.uninformative, np.nan, 0)
    if tested.limits is not None:
        limits = widen((tested.limits - null[:, None]) * _TO_LOG2FC)
        interval = limits[:, :, 1] + undefined, limits[:, :, 0] + undefined
    variables = effect_variables(
        "log2fc",
        widen((effects - null) * _TO_LOG2FC + 0.0) + undefined,
        axis_label="log2 fold change",
        contrasts=hypothesis.labels,
        interval=interval,
    )
    variables |= {
        "statistic": (FEATURE, widen(tested.statistic)),
        "z": per_contrast(widen(tested.z)),
        "pvalue": (FEATURE, pvalue),
        "qvalue": (FEATURE, qvalue),
        "significant": (FEATURE, qvalue < options.fdr),
        "status": (FEATURE, status),
        **study.fit_variables(seen, widen(coef)),
        "coef_null": ((FEATURE, TERM), widen(tested.coef / study.model.scale)),
        "gamma": ((CONTRAST, TERM), hypothesis.gamma),
        "b": (CONTRAST, null),
        "median": (CONTRAST, median),
        "df": d,
        "depth_pvalue": depth.pvalue,
        "depth_corrected": depth.share is not None,
        "skewness": test.skewness,
        "skew_corrected": test.skew_corrected,
    }
    if depth.share is not None:
        variables["share_of_reads"] = (SAMPLE, depth.share)
    if tested.residuals is not None:
        residuals = np.where(failed[:, None, None], np.nan, tested.residuals * study.model.scale)
        variables["residuals"] = ((FEATURE, "fitted_sample", TERM), widen(residuals))
        variables["fitted_sample"] = ("fitted_sample", study.selection.samples.to_numpy(object))
    has_pvalue = ~np.isnan(pvalue)
    if options.n_boot and has_pvalue.any():
        table = np.ascontiguousarray(study.counts.take(has_pvalue).dense().T)
        # The authors take depths from the tested taxa alone, unlike those of the observed effects.
        reads = study.model.depth if study.robust else table.sum(axis=0)
        usable = has_pvalue[fitted]
        resampler = Resampler(
            table, reads, test.model, test.split.gamma, typical[usable], given_null is None
        )
        observed = (effects - null)[usable]
        variables |= _bootstrap_variables(study, resampler, options, runner, has_pvalue, observed)
    return variables


def _score_test(
    study: Study, hypothesis: Hypothesis, options: Options, counts: Matrix, present: Ints
) -> tuple[ScoreTest, DepthCheck]:
    def switched_on(switch: bool | None) -> bool:
        return study.robust if switch is None else switch

    split = Split.build(study.model, hypothesis.gamma)
    subject = _subject_codes(study, options.subject, len(split.gamma))
    depth = DepthCheck(math.nan, None)
    if switched_on(options.correct_depth):
        # Rare taxa make a shallow sample's depth so noisy that its log is biased low.
        common = _common_taxa(present, _RARE_FOR_DEPTH * len(study.model.x))
        depth = check_depth(counts.take(common), study.model, split)
    model = replace(study.model, share=depth.share)
    test = ScoreTest(
        model, split, options.score.lower(), switched_on(options.correct_skew), subject
    )
    if study.robust and test.score != "rank" and abs(test.skewness) > SKEWED:
        warn(
            f"score={options.score!r} gives too many discoveries when groups are this unbalanced "
            'or the variable this skewed. Use score="rank".'
        )
    return test, depth


def _common_taxa(present: Array, rare: float) -> Bools:
    """Taxa in more than `rare` samples, if they are a minority but not too few; otherwise all."""
    common = present > rare
    return common if _FEW_TAXA <= common.sum() < len(common) / 2 else np.ones_like(common)


def _subject_codes(study: Study, column: str | None, d: int) -> Ints | None:
    if column is None:
        return None
    codes, subjects = pd.factorize(study.selection.obs[column])
    if len(subjects) < d + 2:
        raise InputError(
            f"Column {column!r} has {counted(len(subjects), 'subject')}; this test needs at least "
            f"{d + 2}. Name the column that identifies individuals."
        )
    return codes


def _given_null(null: Any, d: int) -> Floats | None:
    if null is None:
        return None
    values = pd.to_numeric(np.ravel(np.asarray(null, object)), errors="coerce").astype(float)
    if len(values) not in (1, d) or not np.isfinite(values).all():
        raise InputError(f"null must be {counted(d, 'finite number')}, not {null!r}.")
    return np.resize(values, d)


def _default_null(median: Floats, effects: Floats, options: Options) -> Floats:
    n_fitted, d = np.count_nonzero(~np.isnan(effects[:, 0])), effects.shape[1]
    taxa = counted(n_fitted, "taxon", "taxa")
    if n_fitted < d + 2:
        raise InputError(
            f"Taxa are compared with their median, which needs at least {d + 2} of them, but only "
            f"{taxa} can be fitted. Lower min_prevalence, use more taxa, or give null=."
        )
    if n_fitted < _FEW_TAXA and not options.n_boot and options.subject is None:
        warn(
            f"The median of only {taxa} is uncertain, which makes p-values a little too small. "
            "The bootstrap (n_boot=999) accounts for that."
        )
    return median


def _check_sizes(study: Study, options: Options, d: int) -> None:
    (n, p), n_taxa = study.model.x.shape, study.selection.adata.n_vars
    if options.residuals:
        check_size("The residuals", 8 * n_taxa * n * p, "Use fewer taxa, or residuals=False.")
    check_size("The bootstrap", 32 * n_taxa * options.n_boot * d, "Lower n_boot.")


def _bootstrap_variables(
    study: Study,
    resampler: Resampler,
    options: Options,
    runner: Runner,
    taxa: Bools,
    observed: Floats,
) -> dict[str, Any]:
    by_id = np.argsort(study.selection.samples.to_numpy(object))
    replicates, centres = run_bootstrap(resampler, by_id, options.n_boot, options.rng, runner)
    usable = np.count_nonzero(~np.isnan(replicates[:, :, 0]), axis=1)
    if usable.max() < options.n_boot / 2:
        warn(
            f"Only {usable.max()} of {options.n_boot} bootstrap replicates could be used, because "
            "some samples have no reads of the tested taxa. Leave those samples out."
        )
    variables: dict[str, Any] = {"n_replicates": (FEATURE, spread_over(taxa, usable))}
    # Effects often tie exactly; rounding keeps the solver's last digits from breaking the ties.
    unit = np.linalg.norm(resampler.gamma, axis=1)
    pvalues = bootstrap_pvalues(np.round(observed / unit, 9), np.round(replicates / unit, 9))
    for name, values in zip(("boot", "boot_chi"), pvalues, strict=True):
        values = spread_over(taxa, values)
        variables[f"pvalue_{name}"] = (FEATURE, values)
        variables[f"qvalue_{name}"] = (FEATURE, adjust_pvalues(values, options.correction))
    if options.keep_replicates:
        variables["replicates"] = ((FEATURE, "replicate", CONTRAST), spread_over(taxa, replicates))
        variables["replicate_medians"] = (("replicate", CONTRAST), centres)
    return variables
