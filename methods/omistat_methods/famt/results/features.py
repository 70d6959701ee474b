"""Tables of the features' tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, check_number
from omistat_containers.messages import Argument
from omistat_containers.runs import Run, Variable, read_run
from omistat_containers.selection import Container
from omistat_methods.common.contrasts import (
    CONTRAST_PVALUE,
    CONTRAST_QVALUE,
    LOWER,
    UPPER,
    feature_table,
)
from omistat_methods.common.feature_tests import PVALUE, QVALUE, SIGNIFICANT, STATUS
from omistat_methods.common.pooling.results import pooled_table
from omistat_methods.common.pooling.variables import is_pooled
from omistat_methods.common.public import public
from omistat_methods.famt.tool import variables as v

_TESTS = {"reported": v.REPORTED, "raw": v.RAW, "factor_adjusted": v.FACTOR_ADJUSTED}
_COLUMNS: tuple[Variable[Any], ...] = (
    *(v.REPORTED.effect, LOWER, UPPER, v.REPORTED.statistic, PVALUE, QVALUE, SIGNIFICANT),
    *(CONTRAST_PVALUE, CONTRAST_QVALUE),
    *vars(v.RAW).values(),
    *vars(v.FACTOR_ADJUSTED).values(),
    *(STATUS, v.ABSENT_FROM),
)


def famt_run(data: Container, key: str | None, mod: str | None, label: str | None = None) -> Run:
    """The FAMT run whose factors a getter or plot was asked for."""
    run = read_run(data, key, mod=mod, methods=["famt"], label=label)
    if is_pooled(run):
        raise InputError(
            f"The run {run.key!r} pools cohorts, and does not keep each one's factors.",
            ("Analyse one cohort, chosen by ", Argument("mask_obs", of="tl.famt"), "."),
        )
    return run


@public
def famt_df(data: Container, *, key: str | None = None, mod: str | None = None) -> pd.DataFrame:
    """The results of `om.tl.famt`, a row per feature.

    Returns
    -------
    `effect`, `lower`, `upper`
        The difference (or slope) and its 95% limits: a log₂ fold change for counts and raw
        intensities, and otherwise in the data's units. With several comparisons each has its
        columns, such as `effect[<comparison>]` and `pvalue[<comparison>]`.
    `statistic`, `pvalue`, `qvalue`, `significant`
        The reported F test.
    `effect_raw`, `statistic_raw`, `pvalue_raw`, `qvalue_raw`
        The test without factors: moderated as in limma, or in published mode the plain F test.
    `effect_factor_adjusted`, and so on
        The test with the factors removed.
    `status`
        `"tested"`, or why the feature has NaN: `"too_few_counts"`, `"too_few_values"`,
        `"absent_from_group"`, `"constant"`, `"no_residual_variation"`, `"masked"`.
    `absent_from`
        The groups throughout which a feature is missing, if that happens to any.

    A run with `cohort` has the pooled effect and test, `se`, `tau`, `i2` and `n_cohorts`.
    """
    run = read_run(data, key, mod=mod, methods=["famt"])
    return pooled_table(run) if is_pooled(run) else feature_table(run, _COLUMNS)


@public
def famt_rejections(
    data: Container,
    levels: float | Sequence[float] = (0.01, 0.05, 0.1, 0.15, 0.2),
    *,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """How many features are significant at each false discovery rate.

    Parameters
    ----------
    levels
        The false discovery rates.

    Returns
    -------
    A row per level, with the counts by the `reported`, `raw` and `factor_adjusted` tests.
    """
    run, rates = famt_run(data, key, mod), np.ravel(levels)
    for rate in rates.tolist():
        check_number("levels", rate, 0, 1)
    return rejection_counts(run, rates)


def rejection_counts(run: Run, rates: Floats) -> pd.DataFrame:
    """Significant features by false discovery rate and test."""
    counts = {
        name: np.searchsorted(np.sort(run[test.qvalue]), rates, side="right")
        for name, test in _TESTS.items()
    }
    return pd.DataFrame(counts, index=pd.Index(rates, name="fdr"))
