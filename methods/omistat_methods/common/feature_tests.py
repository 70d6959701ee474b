"""What methods that test each feature have in common, so that they share tables and plots.

Such a run stores the variables declared here, and `fdr` among its parameters.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import TypeVar

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.runs import FEATURE, Run, Variable
from omistat_containers.taxonomy import rank_columns

CONTRAST = "contrast"
TESTING_METHODS = ("caft", "famt")
LEGEND = (
    "The qvalue is the p-value adjusted for multiple testing; status says why a feature was not "
    "tested, or needs care."
)

PVALUE: Variable[Floats] = Variable("pvalue", FEATURE)
QVALUE: Variable[Floats] = Variable("qvalue", FEATURE)
SIGNIFICANT: Variable[Bools] = Variable("significant", FEATURE)
STATUS: Variable[Array] = Variable("status", FEATURE)
PI0: Variable[float] = Variable("pi0")
"""The estimated share of null features, in the runs that have one."""

_S = TypeVar("_S", bound=StrEnum)


def is_significant(qvalue: Floats, fdr: float) -> Bools:
    """The one rule for every method. A feature without a q-value is not significant."""
    return qvalue <= fdr


def status_column(size: int, usual: _S, marks: Mapping[_S, Bools]) -> pd.Categorical:
    """Each feature's status: the first whose mask holds, or else the usual one."""
    statuses = list(type(usual))
    codes = np.full(size, statuses.index(usual))
    for status, mask in reversed(list(marks.items())):
        codes[mask] = statuses.index(status)
    return pd.Categorical.from_codes(codes, pd.Index(map(str, statuses), dtype=object))


def with_taxonomy(run: Run, columns: Mapping[str, Array]) -> pd.DataFrame:
    """A table of the columns and then the taxonomy, indexed by feature."""
    ranks = {rank: values.to_numpy(object) for rank, values in rank_columns(run.adata).items()}
    return pd.DataFrame({**columns, **ranks}, index=run.labels(FEATURE), copy=True)
