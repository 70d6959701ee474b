"""A pooled run as a table and in words."""

import pandas as pd

from omistat_containers.errors import counted
from omistat_containers.messages import Sentence
from omistat_containers.runs import Run
from omistat_methods.common import contrasts
from omistat_methods.common import feature_tests as tests
from omistat_methods.common.pooling import variables as v

POOLED_LEGEND = (
    "Effects are pooled over cohorts. The pvalue tests for no effect in any cohort, pvalue_mean "
    "for none on average. tau is the standard deviation of the cohorts' true effects, and i2 the "
    "share of their scatter that exceeds chance."
)

_SUBSTANTIAL_I2 = 0.5  # the customary limit for "substantial" heterogeneity


def pooled_table(run: Run) -> pd.DataFrame:
    """The main table of a pooled run."""
    effect = contrasts.contrast_variable(run[contrasts.EFFECT_NAME]), contrasts.SE
    limits = contrasts.LOWER, contrasts.UPPER
    test = tests.PVALUE, tests.QVALUE, tests.SIGNIFICANT
    spread = v.TAU, v.I2, v.N_COHORTS, v.PVALUE_MEAN
    return contrasts.feature_table(run, (*effect, *limits, *test, *spread, tests.STATUS))


def pooled_findings(run: Run) -> list[Sentence]:
    """What differs over the cohorts, and how well they agree."""
    significant, n_cohorts = run[tests.SIGNIFICANT], run[v.N_COHORTS]
    n_found, n_single = int(significant.sum()), int((n_cohorts == 1).sum())
    sentences: list[Sentence] = [
        f"{n_found:,} of {counted((n_cohorts > 1).sum(), 'feature')} "
        f"{'differs' if n_found == 1 else 'differ'} at a false discovery rate of "
        f"{run.params['fdr']:g}, over {len(run[v.COHORT])} cohorts with "
        f"{counted(len(run.samples), 'sample')}."
    ]
    if n_found:
        uneven = int((run[v.I2][significant] > _SUBSTANTIAL_I2).sum())
        sentences += [
            *contrasts.contrast_findings(run),
            f"The effect varies substantially among cohorts (I² above {_SUBSTANTIAL_I2:.0%}) for "
            f"{uneven or 'none'} of the {n_found:,}.",
        ]
    if n_single:
        sentences.append(
            f"Not pooled, as only one cohort tests them: {counted(n_single, 'feature')}."
        )
    return sentences


def pooled_procedure(run: Run) -> str:
    """The sentences that follow a method's own in the methods text."""
    return (
        f"Each of the {len(run[v.COHORT])} cohorts ({run.params['cohort']}) was analysed "
        "separately. Effects estimated in at least two were pooled by DerSimonian-Laird "
        "random-effects meta-analysis, and the pooled p-values were adjusted for multiple testing."
    )
