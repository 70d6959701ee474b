"""Tables of the features' tests."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.errors import check_number
from omistat_containers.runs import Run, read_run
from omistat_containers.selection import Container
from omistat_methods.common.feature_tests import feature_table
from omistat_methods.common.public import public

_COLUMNS = (
    *("effect", "lower", "upper", "statistic", "pvalue", "qvalue", "significant"),
    *(
        f"{quantity}_{test}"
        for test in ("raw", "factor_adjusted")
        for quantity in ("effect", "statistic", "pvalue", "qvalue")
    ),
    "status",
)
_QVALUES = {"reported": "qvalue", "raw": "qvalue_raw", "factor_adjusted": "qvalue_factor_adjusted"}


def famt_run(data: Container, key: str | None, mod: str | None) -> Run:
    """The FAMT run that a getter or plot was asked for."""
    return read_run(data, key, mod=mod, methods=["famt"])


@public
def famt_df(data: Container, *, key: str | None = None, mod: str | None = None) -> pd.DataFrame:
    """The results of `om.tl.famt`, a row per feature.

    Returns
    -------
    `effect`, `lower`, `upper`
        The difference (or slope) in the data's units, and its 95% limits. With several
        coefficients there is a column `effect[<comparison>]` for each.
    `statistic`, `pvalue`, `qvalue`, `significant`
        The reported F test.
    `effect_raw`, `statistic_raw`, `pvalue_raw`, `qvalue_raw`
        The test without factors: moderated as in limma, or in published mode the plain F test.
    `effect_factor_adjusted`, and so on
        The test with the factors removed.
    `status`
        `"tested"`, or why the feature has NaN: `"constant"`, `"no_residual_variation"`, `"masked"`.
    """
    return feature_table(famt_run(data, key, mod), _COLUMNS)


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
        test: np.searchsorted(np.sort(run[name]), rates, side="right")
        for test, name in _QVALUES.items()
    }
    return pd.DataFrame(counts, index=pd.Index(rates, name="fdr"))
