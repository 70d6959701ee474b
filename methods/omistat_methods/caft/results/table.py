"""CAFT's table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array
from omistat_containers.errors import InputError
from omistat_containers.messages import Argument
from omistat_containers.runs import Run, Variable, read_run
from omistat_containers.selection import Container
from omistat_methods.caft.detection.scores import SCORE_NAMES, strongest_score
from omistat_methods.caft.detection.tails import chi_square
from omistat_methods.caft.tool import variables as v
from omistat_methods.common import contrasts as c
from omistat_methods.common.feature_tests import PVALUE, QVALUE, SIGNIFICANT, STATUS
from omistat_methods.common.pooling.results import pooled_table
from omistat_methods.common.pooling.variables import is_pooled
from omistat_methods.common.public import public

_EFFECTS = (v.LOG2FC, c.SE, c.LOWER, c.UPPER)
_TESTS: Sequence[Variable[Any]] = (PVALUE, QVALUE, SIGNIFICANT, STATUS, v.N_PRESENT)
_JOINT_COLUMNS: Sequence[Variable[Any]] = (
    *_TESTS,
    *_EFFECTS,
    c.CONTRAST_PVALUE,
    c.CONTRAST_QVALUE,
    v.STATISTIC,
    v.WEIGHT,
)
_GEHAN_COLUMNS: Sequence[Variable[Any]] = (
    *_EFFECTS,
    v.STATISTIC,
    *_TESTS,
    *(x for xs in v.BOOTSTRAP_TESTS for x in xs),
)


@public
def caft_df(
    data: Container,
    *,
    contrast: c.ContrastChoice | None = None,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """The results of :func:`omistat.tl.caft`, a row per taxon.

    Parameters
    ----------
    contrast
        `(column, level, other level)`, or a stored contrast's label or position, for that
        comparison's own table. It equals the table of a separate call.

    Returns
    -------
    `log2fc`, `se`, `lower`, `upper`, `direction`
        The log2 fold change against the typical taxon, its 95% limits, and its sign in words.
    `pvalue`, `qvalue`, `significant`, `statistic`
        The test, and the χ² that has its p-value. With several contrasts this is the joint test,
        and each contrast with the reference level adds `log2fc[<contrast>]`, `pvalue[<contrast>]`
        and so on.
    `status`, `n_present`
        Why a taxon was not tested or needs care, and the samples that hold it.
    `score`, `z_presence`, `z_mid`, `z_top`, `z_carriers`, `weight`
        The strongest of the four scores, their normal deviates, and the taxon's weight in `qvalue`.

    The taxonomy follows. The published mode has no scores or `se`, and has its intervals and
    bootstrap p-values if they were asked for. A run with `cohort` has the pooled results.
    """
    run = read_run(data, key, mod=mod, methods=["caft"])
    chosen = c.read_contrast(run, 0 if contrast is None else contrast)
    if v.TABLE_KIND in run:
        if contrast is None and c.CONTRAST_PVALUE in run:
            return c.feature_table(run, _JOINT_COLUMNS)
        return chosen.table(_details(run, chosen))
    if contrast is not None and (chosen.is_joint or chosen.sign < 0):
        raise InputError(
            f"The run {run.key!r} holds no separate test of {chosen.label!r}.",
            ("Run one with ", Argument("contrast", of="tl.caft"), "."),
            argument="contrast",
        )
    return pooled_table(run) if is_pooled(run) else c.feature_table(run, _GEHAN_COLUMNS)


def _details(run: Run, contrast: c.StoredContrast) -> dict[str, Array]:
    """The default mode's further columns, for one contrast."""
    status, n_present, weight = run[STATUS], run[v.N_PRESENT], run[v.WEIGHT]
    if c.CONTRAST_PVALUE in run:
        own = run[v.CONTRAST_STATUSES][run[v.CONTRAST_STATUS][:, contrast.position]]
        status = np.where(status == "masked", status, own)
        n_present = run[v.CONTRAST_N_PRESENT][:, contrast.position]
        weight = run[v.CONTRAST_WEIGHT][:, contrast.position]
    z = contrast.sign * np.array([run[each][:, contrast.position] for each in v.SCORE_Z])
    score = np.where(np.isnan(z[0]), "", np.array(SCORE_NAMES, object)[strongest_score(z)])
    return {
        STATUS.name: status,
        v.N_PRESENT.name: n_present,
        v.STATISTIC.name: chi_square(contrast.pvalue, 1),
        "score": score,
        **{each.name: values for each, values in zip(v.SCORE_Z, z, strict=True)},
        v.WEIGHT.name: weight,
    }
