"""Split an analysis into cohorts, each with the features and covariates that it has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Bools
from omistat_containers.design import Reference, as_factor
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.hypothesis import Contrast, contrast_columns
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument
from omistat_containers.notes import NOTES_KEY
from omistat_containers.selection import Selection, annotations

MOST_COHORTS = 500
_FEWEST_IN_GROUP = 2  # one sample's scatter is unknown, and its error would be trusted too far


@dataclass(frozen=True)
class CohortPart:
    """What a method fits for one cohort."""

    name: str
    selection: Selection
    """Its samples, without the features that are missing (NaN) in all of them."""
    adjust: list[str]
    """The covariates that vary in it."""
    reference: Reference
    """The reference levels that occur in it."""


def split_cohorts(
    selection: Selection,
    cohort: str,
    *,
    test: Sequence[str],
    adjust: Sequence[str],
    reference: Reference,
    contrast: Contrast,
) -> list[CohortPart]:
    """The cohorts in which the tested columns vary. There must be at least two."""
    tested = [*test, *contrast_columns(contrast)]
    labels = as_factor(selection.obs[cohort])
    names = list(labels.cat.categories)
    if cohort in tested or len(names) > min(MOST_COHORTS, len(labels) / 2):
        raise InputError(
            f"Column {cohort!r} cannot name the cohorts: "
            + ("it is tested." if cohort in tested else f"it has {len(names):,} values."),
            "Choose the column that says which study or site each sample is from.",
            argument="cohort",
            column=cohort,
        )
    parts, left_out = [], defaultdict[str, list[str]](list)
    for name in names:
        part = selection.take_samples((labels == name).to_numpy())
        if not _can_compare(part.obs, selection.obs, tested, contrast):
            left_out["without both sides of the comparison"].append(name)
            continue
        if _is_too_small(part.obs, selection.obs, [*tested, *adjust], tested):
            left_out["with too few samples for the model"].append(name)
            continue
        if not len((part := _measured(part)).features):
            left_out["without any of the features"].append(name)
            continue
        constant = [column for column in adjust if part.obs[column].nunique() < 2]
        varying = [column for column in adjust if column not in constant]
        levels = {
            column: level
            for column, level in (reference or {}).items()
            if column not in constant
            and not (column in adjust and _lacks(part.obs[column], selection.obs[column], level))
        }
        parts.append(CohortPart(name, part, varying, levels or None))
    if len(parts) < 2:
        raise InputError(
            f"Pooling needs two cohorts that each hold the whole comparison, but {cohort!r} has "
            f"{len(parts)}"
            + "".join(f", and {len(each)} {fault}" for fault, each in left_out.items())
            + ".",
            ("Leave out ", Argument("cohort"), "."),
            argument="cohort",
            column=cohort,
        )
    for fault, each in left_out.items():
        warn(f"Left out {counted(len(each), 'cohort')} {fault}: {listing(each)}.")
    return parts


def _can_compare(
    own: pd.DataFrame, everyone: pd.DataFrame, tested: Sequence[str], contrast: Contrast
) -> bool:
    if contrast is not None and contrast_columns(contrast):
        column, *levels = contrast
        if any(_lacks(own[column], everyone[column], level) for level in levels):
            return False
    return all(own[column].nunique() > 1 for column in tested if column in own)


def _is_too_small(
    own: pd.DataFrame, everyone: pd.DataFrame, columns: Sequence[str], tested: Sequence[str]
) -> bool:
    n_coefficients = 1
    for column in own.columns.intersection(columns):
        sizes = own[column].value_counts().loc[lambda size: size > 0]
        is_number = own[column].dtype.kind in "iuf" and everyone[column].nunique() > 2
        n_coefficients += min(len(sizes) - 1, 1 if is_number else len(sizes))
        if column in tested and not is_number and sizes.iloc[1] < _FEWEST_IN_GROUP:
            return True
    return len(own) <= n_coefficients


def _lacks(own: pd.Series, everyone: pd.Series, level: object) -> bool:
    """Whether only other cohorts have a level. One that none has is the design's to refuse."""
    name = as_factor(pd.Series([level])).iloc[0]
    return name in set(as_factor(everyone)) - set(as_factor(own))


def _measured(part: Selection) -> Selection:
    """Joining tables leaves NaN where a cohort lacks a feature, and these have no total."""
    adata, rows = part.adata, part.matrix.rows
    whole = replace(part.matrix, columns=np.arange(adata.n_vars))
    if whole.source.dtype.kind != "f":
        return part
    has: Bools = np.concatenate([~np.isnan(b.dense()).all(axis=0) for _, b in whole.blocks()])
    if has.all():
        return part
    own = AnnData(
        whole.take(has).stored(),
        obs=annotations(adata.obs).iloc[rows],
        var=annotations(adata.var)[has],
        uns={NOTES_KEY: adata.uns.get(NOTES_KEY, {})} if part.layer is None else None,
    )
    chosen = np.flatnonzero(own.var_names.isin(part.features))
    return Selection(own, None, None, Matrix(own.X, np.arange(len(rows)), chosen), part.obs)
