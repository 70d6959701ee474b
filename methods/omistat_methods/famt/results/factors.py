"""Tables that say what the factors are."""

import numpy as np
import pandas as pd
import scipy

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, check_number, unknown
from omistat_containers.runs import FEATURE, Run
from omistat_containers.selection import Columns, Container, as_columns, obs_column
from omistat_containers.selection import annotations as in_memory
from omistat_methods.common.feature_tests import STATUS
from omistat_methods.common.public import public
from omistat_methods.famt.results.features import famt_run
from omistat_methods.famt.tool import variables as v

_ASSOCIATION_COLUMNS = ["factor", "kind", "variable", "r2", "pvalue"]


@public
def famt_factors(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """The hidden factors of a FAMT run, a row each.

    Returns
    -------
    `variance_share`
        The factor's share of the standardised features' residual variance.
    `r2_with_test`
        The share of its own variance that the tested variable explains, given the covariates.
    """
    return famt_run(data, key, mod).frame(v.FACTOR.name)


@public
def famt_top_loadings(
    data: Container, *, share: float = 0.01, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """The features that load most on each factor: `factor`, `feature` and signed `loading`.

    Parameters
    ----------
    share
        The share of features to list per factor, by absolute loading.
    """
    check_number("share", share, 0, 1)
    run = famt_run(data, key, mod)
    tested = run[STATUS] == v.FamtStatus.TESTED
    features = run.adata.var_names[tested]
    rows = []
    for factor, loadings in zip(run[v.FACTOR], run[v.LOADINGS][tested].T, strict=True):
        sizes = np.abs(loadings)
        top = np.flatnonzero(sizes > (np.quantile(sizes, 1 - share) if len(sizes) else 0))
        rows += [(factor, features[j], loadings[j]) for j in top[np.argsort(loadings[top])]]
    return pd.DataFrame(rows, columns=["factor", FEATURE, "loading"])


@public
def famt_associations(
    data: Container,
    *,
    covariates: Columns = None,
    annotations: Columns = None,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """Relate factor scores to sample metadata, and loadings to feature annotations.

    Each row is an F test of one variable, without its missing values. The p-values are not
    adjusted for multiplicity. Constant columns, and those like ids (more than one level per two
    values), are skipped unless named.

    Parameters
    ----------
    covariates
        Metadata (`obs`) columns. By default all those outside the model.
    annotations
        `var` columns. By default all but the numeric ones.

    Returns
    -------
    Columns `factor`, `kind` (`"covariate"` or `"annotation"`), `variable`, `r2` and `pvalue`.
    """
    run = famt_run(data, key, mod)
    var = in_memory(run.adata.var)
    for name in as_columns(annotations):
        if name not in var.columns:
            raise unknown("var column", name, var.columns)
    obs_names = _other_covariates(data, run) if covariates is None else as_columns(covariates)
    groupings = [name for name in var if var[name].dtype.kind not in "iuf"]
    var_names = groupings if annotations is None else as_columns(annotations)
    sides = [
        ("covariate", v.SCORES, covariates, [obs_column(data, run.mod, n) for n in obs_names]),
        ("annotation", v.LOADINGS, annotations, [var[name] for name in var_names]),
    ]
    rows = []
    for kind, values, named, columns in sides:
        for column in columns:
            found = _association(run[values], column, skip_ids=named is None)
            if found is not None:
                by_factor = zip(run[v.FACTOR], *found, strict=True)
                rows += [(factor, kind, column.name, r2, p) for factor, r2, p in by_factor]
            elif named is not None and run[v.N_FACTORS]:
                raise InputError(
                    f"Column {column.name!r} is constant or has a level per value, so it cannot "
                    "describe the factors.",
                    "Leave it out.",
                )
    return pd.DataFrame(rows, columns=_ASSOCIATION_COLUMNS)


def _other_covariates(data: Container, run: Run) -> list[str]:
    shared = [name for name in data.obs if ":" not in name] if run.mod else []
    names = dict.fromkeys([*in_memory(run.adata.obs), *shared])
    return [name for name in names if name not in run[v.MODEL_COLUMN]]


def _association(
    values: Floats, column: pd.Series, *, skip_ids: bool
) -> tuple[Floats, Floats] | None:
    """R² and p-value for each column of `values`, or None if the variable cannot be tested."""
    known = column.replace([np.inf, -np.inf], np.nan) if column.dtype.kind == "f" else column
    used = known.notna().to_numpy() & ~np.isnan(values).any(axis=1)
    codes, levels = pd.factorize(column[used])
    numeric, n = column.dtype.kind in "iufmM", len(codes)
    df = 1 if numeric else len(levels) - 1
    if len(levels) < 2 or n <= df + 1 or (skip_ids and not numeric and 2 * len(levels) > n):
        return None
    centred = values[used] - values[used].mean(axis=0)
    if numeric:
        x = pd.to_numeric(column[used]).to_numpy(float)
        explained = ((x - x.mean()) @ centred) ** 2 / (n * x.var())
    else:
        sizes = np.bincount(codes)
        explained = np.array([np.sum(np.bincount(codes, y) ** 2 / sizes) for y in centred.T])
    r2 = np.minimum(explained / np.sum(centred**2, axis=0), 1)
    return r2, scipy.special.betaincc(df / 2, (n - df - 1) / 2, r2)
