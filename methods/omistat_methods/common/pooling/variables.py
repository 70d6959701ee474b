"""What a pooled run stores, besides the variables of `feature_tests`."""

from enum import StrEnum

from omistat_containers.arrays import Array, Floats, Ints
from omistat_containers.runs import FEATURE, Run, Variable

_COHORT = "cohort"

COHORT: Variable[Array] = Variable(_COHORT, _COHORT)
COHORT_SIZE: Variable[Ints] = Variable("cohort_size", _COHORT)
COHORT_EFFECT: Variable[Floats] = Variable("cohort_effect", FEATURE, (_COHORT,))
COHORT_SE: Variable[Floats] = Variable("cohort_se", FEATURE, (_COHORT,))
PVALUE_MEAN: Variable[Floats] = Variable("pvalue_mean", FEATURE)
TAU: Variable[Floats] = Variable("tau", FEATURE)
I2: Variable[Floats] = Variable("i2", FEATURE)
N_COHORTS: Variable[Ints] = Variable("n_cohorts", FEATURE)


class PoolingStatus(StrEnum):
    """Whether a feature was pooled."""

    TESTED = "tested"
    TOO_FEW_COHORTS = "too_few_cohorts"


def is_pooled(run: Run) -> bool:
    """Whether a run was made with `cohort`."""
    return COHORT in run
