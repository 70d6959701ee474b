"""Take out of a plain table what is no feature: sums, tallies and the samples' covariates."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from omistat_containers.arrays import Array, Bools
from omistat_containers.errors import InputError, listing, warn
from omistat_containers.ids import as_ids
from omistat_containers.messages import Argument
from omistat_containers.readers.cells import plain_name
from omistat_containers.readers.grid import ANNOTATIONS, Grid
from omistat_containers.readers.orientation import COVARIATE, LINEAGE
from omistat_containers.readers.tables import new_table

_TALLY = re.compile(
    "__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"  # HTSeq
    "|N_(unmapped|multimapping|noFeature|ambiguous)"  # STAR
)
_TAXON = re.compile(
    r"(?i);|(^|[.|])[a-z]?__|^(unassigned|unclassified|unknown|others?|remainder|bacteria)$"
)
_MEANS = ("mean", "average", "avg")
_SUMMARY = re.compile(
    r"(?i)(grand.?)?(totals?|sum)(.?(reads|counts?))?|((n|num|number).?)?reads|(read.?)?depth"
    rf"|lib(rary)?.?size|{'|'.join(_MEANS)}"
)
_ALSO_SAMPLE_NAMES = ("start", "end")
_ROUNDING = 1e-3
_CLEARLY_MOST = 10  # times as many columns as all the others


def plain_table(grid: Grid, samples_in_rows: bool, metadata: pd.DataFrame | None) -> AnnData:
    """The AnnData, with only features in its matrix and only samples in its rows."""
    if sparse.issparse(grid.values):
        return grid.table(samples_in_rows=samples_in_rows)
    rows, columns = grid.rows, pd.DataFrame(index=grid.columns)
    values, obs, var = (
        (grid.values, rows, columns) if samples_in_rows else (grid.values.T, columns, rows)
    )
    aside = _in_metadata(values, var.index, obs.index, metadata)
    if samples_in_rows:
        aside |= _beside_the_features(grid, aside)
    if aside.any():
        warn(f"Took {listing(var.index[aside])} as metadata, not as features.")
    _warn_of_annotations(grid, samples_in_rows)
    aside |= _matches(_TALLY.fullmatch, var.index)
    values, obs, var = _moved_to_obs(values, obs, var, aside)
    while (sums := _sums(values, obs.index)).any():
        values, obs = values[~sums], obs[~sums]
    while (sums := _sums(values.T, var.index)).any():
        values, obs, var = _moved_to_obs(values, obs, var, sums)
    return new_table(values, obs, var)


def _matches(test: Callable[[str], object], names: pd.Index) -> Bools:
    return np.fromiter(map(bool, map(test, names.tolist())), bool, len(names))


def _moved_to_obs(
    values: Array, obs: pd.DataFrame, var: pd.DataFrame, columns: Bools
) -> tuple[Array, pd.DataFrame, pd.DataFrame]:
    if not columns.any():
        return values, obs, var
    moved = pd.DataFrame(values[:, columns], obs.index, var.index[columns].str.lstrip("_"))
    return values[:, ~columns], pd.concat([obs, moved], axis=1), var[~columns]


def _in_metadata(
    values: Array, features: pd.Index, samples: pd.Index, metadata: pd.DataFrame | None
) -> Bools:
    """Which columns the metadata has too. A gene may share only its name with a mutation's."""
    found = np.zeros(len(features), bool)
    if metadata is None:
        return found
    names = {name.casefold(): name for name in metadata.columns}
    for i in np.flatnonzero(as_ids(map(str.casefold, features)).isin(names)):
        column = metadata[names[features[i].casefold()]].reindex(samples)
        found[i] = _is_covariate(features[i])
        if column.dtype.kind in "iufb" and not found[i]:
            theirs = column.to_numpy(float, na_value=np.nan)
            known = ~np.isnan(theirs + values[:, i])
            found[i] = np.allclose(values[known, i], theirs[known], rtol=0.02)
            if not found[i]:
                warn(f"Kept {features[i]!r} as a feature: the metadata has other values for it.")
    return found & ~found.all()  # one sheet may serve as both


def _is_covariate(name: str) -> bool:
    """Whether a name is one such as age or batch. SILVA has taxa called "... group"."""
    return bool(COVARIATE.fullmatch(name)) and not name[1:].endswith("group")


def _beside_the_features(grid: Grid, known: Bools) -> Bools:
    """Which columns of a sheet that mixes features with covariates are the covariates.

    Among lineages, they are those that name no taxon. Otherwise columns of text cut the numbers
    into runs, and the features are the last run if it is the longest, or any that is far longer,
    less the columns that are named like covariates.
    """
    is_lineage = _matches(LINEAGE.match, grid.columns)
    if is_lineage.any():
        return ~(is_lineage | _matches(_TAXON.search, grid.columns))
    if not any(column.dtype.kind not in "iuf" for _, column in grid.rows.items()):
        return known
    if not (named := known | _matches(_is_covariate, grid.columns)).all():
        known = named
    # A column with one text throughout may be a feature that is always "ND".
    text = [
        column.dtype.kind not in "iuf" and column.nunique() > 1 for _, column in grid.rows.items()
    ]
    cuts = [place for place, is_text in zip(grid.annotation_places, text, strict=False) if is_text]
    runs = np.searchsorted(cuts, np.arange(len(grid.columns)), side="right")
    sizes = np.bincount(runs[~known])
    others = sizes.sum() - sizes.max()
    if sizes[-1] == sizes.max() or sizes.max() >= _CLEARLY_MOST * others:
        return known | (runs != np.flatnonzero(sizes == sizes.max())[-1])
    raise InputError(
        f"The sheet mixes features with metadata: {listing(grid.rows.columns[text])} hold text, "
        "and columns of numbers stand on both sides, so the features cannot be told apart.",
        "Put the features last, after a column of text.",
        ("Or move the other columns to a file of their own, for ", Argument("metadata"), "."),
    )


def _warn_of_annotations(grid: Grid, samples_in_rows: bool) -> None:
    names = grid.rows.columns if grid.annotation_places else []
    if unknown := [name for name in names if plain_name(name) not in ANNOTATIONS]:
        warn(
            f"Kept {listing(unknown)} as annotation, since the cells hold text.",
            ("If a column of numbers is no data either, give it with ", Argument("metadata"), "."),
        )
    doubtful = [name for name in names if plain_name(name) in _ALSO_SAMPLE_NAMES]
    if doubtful and not samples_in_rows:
        warn(f"Kept {listing(doubtful)} as annotation.", "Rename any of them that is a sample.")


def _sums(values: Array, names: pd.Index) -> Bools:
    """Which rows are the sum of the others, or are called a total or mean and could be one."""
    found = np.zeros(len(names), bool)
    if len(names) > 1:
        is_finite = values.dtype.kind != "f" or np.isfinite(values).all()
        values = values if is_finite else np.nan_to_num(values, posinf=0, neginf=0)
        for i in np.flatnonzero(_matches(_SUMMARY.fullmatch, names)):
            others = values.sum(axis=0) - values[i]
            if names[i].lower() in _MEANS:
                found[i] = np.allclose(values[i], others / (len(names) - 1), _ROUNDING, 0.5)
            else:
                found[i] = (values[i] >= others - _ROUNDING * np.abs(others)).all()
        found[list(_exact_sums(values, names))] = True
    if found.any():
        warn(f"Left out {listing(names[found])}, which is the sum of the others, or their summary.")
    return found


def _exact_sums(values: Array, names: pd.Index) -> Iterator[int]:
    """Rows that are the sum of all the others, or of most of them that precede it.

    Three columns and two rows to add rule out chance. Lineages are left for a choice of rank.
    """
    probe = values[:, values.sum(axis=0).argmax()].astype(float)
    running = np.cumsum(probe)
    ends_run = np.isclose(2 * probe, running, _ROUNDING, 0) & (
        2 * np.arange(len(probe)) > len(probe)
    )
    is_whole = np.isclose(2 * probe, running[-1], _ROUNDING, 0)
    for i in np.flatnonzero((ends_run | is_whole) & (probe != 0)).tolist():
        part = values if is_whole[i] else values[: i + 1]
        is_enough = min(np.count_nonzero(part.any(axis=1)), np.count_nonzero(values[i])) >= 3
        is_sum = np.allclose(2 * values[i], part.sum(axis=0), _ROUNDING, 0)
        if is_sum and is_enough and not LINEAGE.match(names[i]):
            yield i
