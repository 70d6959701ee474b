"""Decide which way the samples run in a table whose format does not say."""

import re
from typing import Literal, TypeAlias

import pandas as pd

from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.ids import n_matches, without_affix
from omistat_containers.messages import Argument
from omistat_containers.readers.cells import FEATURE_HEADING, SAMPLE_HEADING, plain_name
from omistat_containers.readers.grid import ANNOTATIONS, Grid
from omistat_containers.taxonomy import LINEAGE_HEADINGS, are_lineages

Axis: TypeAlias = Literal["rows", "columns"]

LINEAGE = re.compile(r"([dk]|sk|D_0)__|(Bacteria|Archaea|Eukaryota|Fungi|Viruses)[;|]")

_FEATURE_ID = re.compile(r"[ACGTN]{30,}|[0-9a-f]{32}|(?i:z?otu|asv)[ _.-]?\d+|ENS[A-Z]+\d+[.\d]*")
_COVARIATE = re.compile(
    r"(?i)([a-z]+[\W_])?(age|sex|gender|bmi|group|batch|time|event|status|dose|days?|weight"
    r"|treatment|condition|disease|smok[a-z]+)([\W_]+[a-z]{2,}\W?)*"
)


def matching_axis(rows: pd.Index, columns: pd.Index, ids: pd.Index) -> Axis | None:
    """The axis that the ids name clearly more of, if there is one."""
    if len(rows) and rows.isin(ids).all() and not columns.isin(ids).all():
        return "rows"
    by_row, by_column = (n_matches(axis, ids) / max(1, len(axis)) for axis in (rows, columns))
    if not (by_row or by_column):
        # `OTU1` is no sample "1" with a prefix.
        by_row, by_column = (
            not _are_features(axis) and bool(without_affix(axis, ids)) for axis in (rows, columns)
        )
    if by_row == by_column:
        return None
    return "rows" if by_row > by_column else "columns"


def sample_axis(grid: Grid, samples: pd.Index | None, features: pd.Index | None) -> Axis:
    """Where the samples are, going by known ids, the look of the ids, headings, then convention."""
    rows, columns = grid.rows.index, grid.columns
    if samples is not None and grid.corner in samples and columns.isin(samples).all():
        raise InputError(
            f"The first column is the sample {grid.corner!r}, so the features have no ids.",
            "Add a first column of ids.",
        )
    if samples is not None and (axis := matching_axis(rows, columns, samples)):
        return axis
    if features is not None and (axis := matching_axis(rows, columns, features)):
        return "columns" if axis == "rows" else "rows"
    headings = set(map(plain_name, grid.rows.columns))
    rows_are_features = _are_features(rows) or bool(headings & {*LINEAGE_HEADINGS})
    if rows_are_features != _are_features(columns):
        return "columns" if rows_are_features else "rows"
    corner = plain_name(grid.corner)
    says_samples = SAMPLE_HEADING.fullmatch(corner)
    if not says_samples and (
        FEATURE_HEADING.fullmatch(corner) or headings & ANNOTATIONS - {"class"}
    ):
        return "columns"
    if samples is not None and n_matches(rows, samples):
        raise InputError(
            "The metadata's ids match both the rows and the columns.",
            ("If each row is a sample, use ", Argument("samples", "rows"), "."),
            ("If each column is, use ", Argument("samples", "columns"), "."),
        )
    in_rows = says_samples or _has_covariates(grid)
    axis, other, found = ("rows", "columns", rows) if in_rows else ("columns", "rows", columns)
    if samples is None:
        warn(
            f"Took the {axis} as samples: {counted(len(found), 'sample')} ({listing(found, 3)}).",
            ("If the table is transposed, use ", Argument("samples", other), "."),
        )
    return "rows" if in_rows else "columns"


def refuse_swapped(grid: Grid, metadata: pd.DataFrame) -> None:
    """Refuse a table that looks like metadata, beside metadata that looks like a larger table."""
    numbers, rows = metadata.select_dtypes("number").columns, grid.rows.index
    if len(numbers) < 0.8 * metadata.shape[1] or _are_features(grid.columns):
        return
    if rows.isin(metadata.index).any():
        is_clinical = _has_covariates(grid) and not any(map(_COVARIATE.fullmatch, numbers))
        looks_swapped = len(numbers) > len(grid.columns) and (is_clinical or _are_features(numbers))
    else:
        looks_swapped = rows.isin(numbers).mean() > 0.5
    if looks_swapped:
        raise InputError(
            f"The table and the metadata look swapped: the table has {listing(grid.columns, 3)}, "
            f"and the metadata holds numbers under {listing(numbers, 3)}.",
            "Swap the two files.",
            ("If they are right, confirm it with ", Argument("samples", "rows"), "."),
        )


def _has_covariates(grid: Grid) -> bool:
    return any(_COVARIATE.fullmatch(str(name)) for name in (*grid.columns, *grid.rows.columns))


def _are_features(ids: pd.Index) -> bool:
    has_lineage = are_lineages(ids) or any(LINEAGE.match(name) for name in ids[:20])
    return has_lineage or all(_FEATURE_ID.fullmatch(name) for name in ids[:20])
