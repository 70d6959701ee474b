"""What CAFT's runs store, besides the variables of `common.feature_tests` and `contrasts`."""

import math
from enum import StrEnum

from omistat_containers.arrays import Array, Floats, Ints
from omistat_containers.runs import FEATURE, SAMPLE, Variable
from omistat_methods.caft.detection.scores import SCORE_NAMES
from omistat_methods.common.contrasts import contrast_variable
from omistat_methods.common.feature_tests import CONTRAST

_TERM, _REPLICATE, _FITTED_SAMPLE = "term", "replicate", "fitted_sample"

EFFECT_AXIS = "log2 fold change"
LOG2FC_PER_BETA = -math.log2(10)  # β acts on −log10 abundance


class TaxonStatus(StrEnum):
    """Why a taxon was not tested, or needs care."""

    TESTED = "tested"
    FITTED = "fitted"
    MIXED = "mixed"
    ABSENT_IN_GROUP = "absent_in_group"
    LOW_PREVALENCE = "low_prevalence"
    ALL_ZERO = "all_zero"
    TOO_FEW_SUBJECTS = "too_few_subjects"
    NOT_ESTIMABLE = "not_estimable"
    SINGULAR = "singular"
    NOT_CONVERGED = "not_converged"


LOG2FC = contrast_variable("log2fc")
STATISTIC: Variable[Floats] = Variable("statistic", FEATURE)
N_PRESENT: Variable[Ints] = Variable("n_present", FEATURE)
DF: Variable[int] = Variable("df")
TERMS: Variable[Array] = Variable(_TERM, _TERM)
COEF: Variable[Floats] = Variable("coef", FEATURE, (_TERM,))
NULL_VALUE: Variable[Floats] = Variable("b", CONTRAST)

# The default mode.
TABLE_KIND: Variable[str] = Variable("table_kind")
SUBJECT_LAYOUT: Variable[str] = Variable("subject_layout")
HAS_TYPICAL: Variable[bool] = Variable("has_typical")
HAS_INTERACTION: Variable[bool] = Variable("has_interaction")
WEIGHT: Variable[Floats] = Variable("weight", FEATURE)
SCORE_Z = tuple(contrast_variable(f"z_{name}") for name in SCORE_NAMES)
CONTRAST_WEIGHT = contrast_variable("contrast_weight")
CONTRAST_N_PRESENT: Variable[Ints] = Variable("contrast_n_present", FEATURE, (CONTRAST,))
CONTRAST_STATUS: Variable[Ints] = Variable("contrast_status", FEATURE, (CONTRAST,))
"""Positions in `CONTRAST_STATUSES`."""
CONTRAST_STATUSES: Variable[Array] = Variable("contrast_statuses", "contrast_statuses")

# The published mode.
Z = contrast_variable("z")
COEF_NULL: Variable[Floats] = Variable("coef_null", FEATURE, (_TERM,))
GAMMA: Variable[Floats] = Variable("gamma", CONTRAST, (_TERM,))
MEDIAN: Variable[Floats] = Variable("median", CONTRAST)
LIBRARY_SIZE: Variable[Floats] = Variable("library_size", SAMPLE)
FINGERPRINT: Variable[str] = Variable("fingerprint")
RESIDUALS: Variable[Floats] = Variable("residuals", FEATURE, (_FITTED_SAMPLE, _TERM))
FITTED_SAMPLES: Variable[Array] = Variable(_FITTED_SAMPLE, _FITTED_SAMPLE)
N_REPLICATES: Variable[Ints] = Variable("n_replicates", FEATURE)
REPLICATES: Variable[Floats] = Variable("replicates", FEATURE, (_REPLICATE, CONTRAST))
REPLICATE_MEDIANS: Variable[Floats] = Variable("replicate_medians", _REPLICATE, (CONTRAST,))
BOOTSTRAP_TESTS: list[tuple[Variable[Floats], Variable[Floats]]] = [
    (Variable(f"pvalue_{name}", FEATURE), Variable(f"qvalue_{name}", FEATURE))
    for name in ("boot", "boot_chi")
]

# Runs of omistat 0.1.
DEPTH_CORRECTED: Variable[bool] = Variable("depth_corrected")
SKEW_CORRECTED: Variable[bool] = Variable("skew_corrected")
