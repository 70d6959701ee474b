"""What methods that test each feature have in common, so that they share tables and plots.

Such a run stores the variables declared here, and `fdr` among its parameters.
"""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.runs import FEATURE, Run, Variable
from omistat_containers.taxonomy import feature_labels, rank_columns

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


# TODO: delete the rest once FAMT uses common/contrasts.py


def per_contrast(values: Floats) -> tuple[Any, Floats]:
    """Features × contrasts as a variable, which is a plain column if there is one contrast."""
    return (FEATURE, values[:, 0]) if values.shape[1] == 1 else ((FEATURE, CONTRAST), values)


def effect_variables(
    name: str,
    effects: Floats,
    *,
    axis_label: str,
    contrasts: Sequence[str],
    interval: tuple[Floats, Floats] | None = None,
) -> dict[str, Any]:
    """The variables for features × contrasts effects, and their 95% limits `lower` and `upper`."""
    variables = {name: per_contrast(effects)}
    if interval is not None:
        variables |= {"lower": per_contrast(interval[0]), "upper": per_contrast(interval[1])}
    described = {"effect_name": name, "effect_label": axis_label}
    return variables | described | {CONTRAST: (CONTRAST, list(contrasts))}


def by_contrast(run: Run, name: str) -> Floats:
    """A variable stored by `per_contrast`, as features × contrasts."""
    return run[name].reshape(run.adata.n_vars, len(run[CONTRAST]))


def feature_table(run: Run, names: Sequence[str]) -> pd.DataFrame:
    """Those of the variables that the run has, then the taxonomy. Indexed by feature.

    With several contrasts, a variable gets a column `name[contrast]` for each.
    """
    columns = {}
    for name in filter(run.__contains__, names):
        if run[name].ndim == 1:
            columns[name] = run[name]
        else:
            labels = [f"{name}[{contrast}]" for contrast in run[CONTRAST]]
            columns |= dict(zip(labels, run[name].T, strict=True))
    ranks = {rank: values.to_numpy(object) for rank, values in rank_columns(run.adata).items()}
    return pd.DataFrame(columns | ranks, index=run.labels(FEATURE), copy=True)


def strongest(run: Run, most: int = 5) -> str:
    """The significant features with the smallest p-values, named with their effects."""
    order = np.argsort(run["pvalue"], kind="stable")
    top = order[run["significant"][order]][:most]
    effects = by_contrast(run, run["effect_name"])[top]
    return "; ".join(
        f"{label} ({', '.join(f'{value:+.3g}' for value in effect).replace('+nan', 'none')})"
        for label, effect in zip(feature_labels(run.adata, top), effects, strict=True)
    )
