"""What a FAMT run stores, besides the variables of `feature_tests` and `contrasts`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.runs import FEATURE, SAMPLE, Run, Variable
from omistat_methods.common.contrasts import contrast_variable
from omistat_methods.preprocessing.scale import SCALE_USED, ScaleName


class FamtStatus(StrEnum):
    """Whether a feature was tested, or why not."""

    TESTED = "tested"
    CONSTANT = "constant"
    NO_RESIDUAL_VARIATION = "no_residual_variation"
    TOO_FEW_COUNTS = "too_few_counts"
    TOO_FEW_VALUES = "too_few_values"
    ABSENT_FROM_GROUP = "absent_from_group"


@dataclass(frozen=True)
class StoredTest:
    """The variables of one of the three tests."""

    effect: Variable[Floats]
    statistic: Variable[Floats]
    pvalue: Variable[Floats]
    qvalue: Variable[Floats]

    @classmethod
    def named(cls, suffix: str) -> Self:
        """With `suffix` after each name."""
        others = (Variable[Floats](n + suffix, FEATURE) for n in ("statistic", "pvalue", "qvalue"))
        return cls(contrast_variable(f"effect{suffix}"), *others)


REPORTED = StoredTest.named("")
RAW = StoredTest.named("_raw")
FACTOR_ADJUSTED = StoredTest.named("_factor_adjusted")
REPORTED_TEST: Variable[str] = Variable("reported_test")
ABSENT_FROM: Variable[Array] = Variable("absent_from", FEATURE)
TESTED_COLUMN: Variable[Array] = Variable("tested_column", "tested_column")
MODEL_COLUMN: Variable[Array] = Variable("model_column", "model_column")
SIZE_FACTOR: Variable[Floats] = Variable("size_factor", "used_sample")
"""Of counts, in the order of the run's `samples`."""
COHORT_SCALE: Variable[Array] = Variable("cohort_scale", "cohort")
N_SUBJECTS: Variable[int] = Variable("n_subjects")
MERGED_SUBJECTS: Variable[bool] = Variable("merged_subjects")
HAS_GAPS: Variable[bool] = Variable("has_gaps")
CENTRED: Variable[bool] = Variable("centred")
ADJUSTED: Variable[Floats] = Variable("adjusted", SAMPLE, (FEATURE,))

N_FACTORS: Variable[int] = Variable("n_factors")
FACTOR: Variable[Array] = Variable("factor", "factor")
SCORES: Variable[Floats] = Variable("scores", SAMPLE, (FACTOR.name,))
LOADINGS: Variable[Floats] = Variable("loadings", FEATURE, (FACTOR.name,))
UNIQUENESS: Variable[Floats] = Variable("uniqueness", FEATURE)
FEATURE_SCALE: Variable[Floats] = Variable("scale", FEATURE)
CENTRE: Variable[Floats] = Variable("centre", FEATURE)
SCORES_SAMPLES: Variable[Bools] = Variable("scores_samples", FEATURE)
VARIANCE_SHARE: Variable[Floats] = Variable("variance_share", FACTOR.name)
R2_WITH_TEST: Variable[Floats] = Variable("r2_with_test", FACTOR.name)

PI0_USED: Variable[float] = Variable("pi0_used")
PI0_FROM: Variable[str] = Variable("pi0_from")
"""The name of the p-values from which the share of null features was estimated."""
PVALUE_GRID: Variable[Floats] = Variable("pvalue_grid", "pvalue_grid")
PVALUE_DENSITY: Variable[Floats] = Variable("pvalue_density", PVALUE_GRID.name)
CUTOFF: Variable[Floats] = Variable("cutoff", "cutoff")
PI0_AT_CUTOFF: Variable[Floats] = Variable("pi0_at_cutoff", CUTOFF.name)
PI0_SPLINE: Variable[Floats] = Variable("pi0_spline", CUTOFF.name)

CRITERION: Variable[Floats] = Variable("criterion", "candidate")
EIGENVALUES: Variable[Floats] = Variable("eigenvalues", "component")
EIGENVALUE_THRESHOLD: Variable[float] = Variable("eigenvalue_threshold")
PRIOR_DF: Variable[float] = Variable("prior_df")
OVERFIT: Variable[float] = Variable("overfit")
ASSOCIATION_PVALUE: Variable[float] = Variable("association_pvalue")
ALIGNMENT_PVALUE: Variable[float] = Variable("alignment_pvalue")
BULK_INFLATION: Variable[float] = Variable("bulk_inflation")
INFLATION: Variable[float] = Variable("inflation")
"""The bulk inflation if a confounder is its cause, and otherwise 1."""
DISCOVERY_R2: Variable[float] = Variable("discovery_r2")
AMBIGUOUS: Variable[bool] = Variable("ambiguous")


def factor_names(count: int) -> Array:
    """The coordinate of the factor dimension."""
    return np.array([f"factor{k + 1}" for k in range(count)], object)


def scale_of(run: Run) -> ScaleName:
    """The scale of a run's values. Those of schema 1 were taken as given."""
    return "as_is" if run.schema == 1 else run[SCALE_USED]
