"""Everything that `tl.survbal`, `tl.score_balance` and `tl.mirkats` store."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.runs import FEATURE, SAMPLE, Variable
from omistat_methods.preprocessing.composition import TableKind


class FilterStatus(StrEnum):
    """Whether a feature took part, or why not."""

    TESTED = "tested"
    ALL_ZERO = "all_zero"
    CONSTANT = "constant"
    LOW_PREVALENCE = "low_prevalence"
    LOW_ABUNDANCE = "low_abundance"


# The outcome
TIME: Variable[Floats] = Variable("time", SAMPLE)
EVENT: Variable[Ints] = Variable("event", SAMPLE)
ENTRY: Variable[Floats] = Variable("entry", SAMPLE)
N_EVENTS: Variable[int] = Variable("n_events")
N_COMPETING: Variable[int] = Variable("n_competing")

# The verdict: on all taxa, or after `tl.score_balance` with an outcome on the score
PVALUE: Variable[float] = Variable("pvalue")
SIGNIFICANT: Variable[bool] = Variable("significant")
STATISTIC: Variable[float] = Variable("statistic")
NULL_STATISTIC: Variable[Floats] = Variable("null_statistic", "permutation")

# The signature
CONFIDENCE: Variable[Floats] = Variable("confidence", FEATURE)
DIRECTION: Variable[Ints] = Variable("direction", FEATURE)
SIGNIFICANT_TAXON: Variable[Bools] = Variable("significant_taxon", FEATURE)
WEIGHT: Variable[Floats] = Variable("weight", FEATURE)
RISK_SCORE: Variable[Floats] = Variable("risk_score", SAMPLE)
HELDOUT_RISK_SCORE: Variable[Floats] = Variable("heldout_risk_score", SAMPLE)
FOLD: Variable[Ints] = Variable("fold", SAMPLE)
HAZARD_RATIO: Variable[float] = Variable("hazard_ratio")
HAZARD_RATIO_LOWER: Variable[float] = Variable("hazard_ratio_lower")
HAZARD_RATIO_UPPER: Variable[float] = Variable("hazard_ratio_upper")
HAZARD_RATIOS = (HAZARD_RATIO, HAZARD_RATIO_LOWER, HAZARD_RATIO_UPPER)
CINDEX_SCORE: Variable[float] = Variable("cindex_score")
DEPTH_ADJUSTED: Variable[bool] = Variable("depth_adjusted")

# The balance
SIDE: Variable[Ints] = Variable("side", FEATURE)
RISK: Variable[Array] = Variable("risk", FEATURE)
STEP: Variable[Floats] = Variable("step", FEATURE)
FREQUENCY_HIGHER: Variable[Floats] = Variable("frequency_higher", FEATURE)
FREQUENCY_LOWER: Variable[Floats] = Variable("frequency_lower", FEATURE)
BALANCE: Variable[Floats] = Variable("balance", SAMPLE)
HELDOUT_SCORE: Variable[Floats] = Variable("heldout_score", SAMPLE)
SIZE: Variable[int] = Variable("size")
COEF: Variable[float] = Variable("coef")
PVALUE_POST_SELECTION: Variable[float] = Variable("pvalue_post_selection")
CINDEX: Variable[float] = Variable("cindex")
CINDEX_MODEL: Variable[float] = Variable("cindex_model")
CINDEX_COVARIATES: Variable[float] = Variable("cindex_covariates")
CINDEX_APPARENT: Variable[float] = Variable("cindex_apparent")
LOGLIK: Variable[float] = Variable("loglik")
LOGLIK_COVARIATES: Variable[float] = Variable("loglik_covariates")

# Its search
PATH = "path"
PATH_TAXON: Variable[Array] = Variable("path_taxon", PATH)
PATH_SIDE: Variable[Ints] = Variable("path_side", PATH)
PATH_COEF: Variable[Floats] = Variable("path_coef", PATH)
PATH_Z: Variable[Floats] = Variable("path_z", PATH)
PATH_SEQUENTIAL: dict[str, Variable[Floats]] = {
    name: Variable(f"path_sequential_{name}", PATH) for name in ("statistic", "lower", "upper")
}
CV_SIZE: Variable[Ints] = Variable("cv_size", "cv_size")
CV_GAIN: Variable[Floats] = Variable("cv_gain", "cv_size")
CV_GAIN_SE: Variable[Floats] = Variable("cv_gain_se", "cv_size")

# What new samples need. These outlast any slicing of the object.
TAXON: Variable[Array] = Variable("taxon", "taxon")
TAXON_SIDE: Variable[Ints] = Variable("taxon_side", "taxon")
TAXON_WEIGHT: Variable[Floats] = Variable("taxon_weight", "taxon")
TAXON_SIGNIFICANT: Variable[Bools] = Variable("taxon_significant", "taxon")
TABLE_KIND: Variable[TableKind] = Variable("table_kind")
DEPTH: Variable[Floats] = Variable("depth", SAMPLE)
MODEL: Variable[str] = Variable("model")
CODING: Variable[str] = Variable("coding")
TERM: Variable[Array] = Variable("term", "term")
STRATUM: Variable[Array] = Variable("stratum", "stratum")
LAST_TIME: Variable[Floats] = Variable("follow_up", "stratum")
BASELINE_TIME: Variable[Floats] = Variable("baseline_time", "baseline_step")
BASELINE_STRATUM: Variable[Ints] = Variable("baseline_stratum", "baseline_step")
COVARIATES: Variable[Floats] = Variable("covariates", SAMPLE, ("covariate",))
STRATUM_INDEX: Variable[Ints] = Variable("stratum_index", SAMPLE)


@dataclass(frozen=True)
class ScoreVariables:
    """A score of the samples, its model, and the prior under which its zeros are replaced."""

    name: str
    values: Variable[Floats]
    held_out: Variable[Floats]
    cindex: Variable[float]
    centre: Variable[Floats]
    coefs: Variable[Floats]
    covariances: Variable[Floats]
    baseline: Variable[Floats]
    taxon_total: Variable[Floats]
    taxon_smallest: Variable[Floats]


def _model_of(prefix: str) -> list[Variable[Floats]]:
    term = f"{prefix}term"
    return [
        Variable(f"{prefix}centre", "profile"),
        Variable(f"{prefix}coefs", "cause", (term,)),
        Variable(f"{prefix}covariances", "cause", (term, "other_term")),
        Variable(f"{prefix}baseline", "baseline_step", ("cause", "baseline_sum")),
        Variable(f"{prefix}taxon_total", "taxon"),
        Variable(f"{prefix}taxon_smallest", "taxon"),
    ]


OF_BALANCE = ScoreVariables("balance", BALANCE, HELDOUT_SCORE, CINDEX, *_model_of(""))
OF_SIGNATURE = ScoreVariables(
    "signature", RISK_SCORE, HELDOUT_RISK_SCORE, CINDEX_SCORE, *_model_of("score_")
)

# Validation in new samples
CALIBRATION_SLOPE: Variable[float] = Variable("calibration_slope")
TRAINING_PVALUE: Variable[float] = Variable("training_pvalue")
TRAINING_SIGNIFICANT: Variable[bool] = Variable("training_significant")
N_TRAINED_ON: Variable[int] = Variable("n_trained_on")

# MiRKAT-S
COMMUNITY_PVALUE: Variable[float] = Variable("community_pvalue")
COMMUNITY_PVALUE_CAUCHY: Variable[float] = Variable("community_pvalue_cauchy")
COMMUNITY_PERMUTATIONS: Variable[int] = Variable("community_permutations")
KERNEL: Variable[Array] = Variable("kernel", "kernel")
KERNEL_STATISTIC: Variable[Floats] = Variable("kernel_statistic", "kernel")
KERNEL_PVALUE: Variable[Floats] = Variable("kernel_pvalue", "kernel")
KERNEL_PVALUE_ANALYTIC: Variable[Floats] = Variable("kernel_pvalue_analytic", "kernel")
KERNEL_PVALUE_PERMUTATION: Variable[Floats] = Variable("kernel_pvalue_permutation", "kernel")
N_TAXA: Variable[int] = Variable("n_taxa")

_OPTIONAL = (PVALUE, *HAZARD_RATIOS, CINDEX_SCORE, CINDEX, CINDEX_MODEL, CINDEX_COVARIATES)
UNLESS_COMPUTED: dict[Variable[Any], Any] = {
    **dict.fromkeys([*_OPTIONAL, COMMUNITY_PVALUE], math.nan),
    SIGNIFICANT: False,
}
"""What `tl.survbal` stores for the stages that are turned off."""
