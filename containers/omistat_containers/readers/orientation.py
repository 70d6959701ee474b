"""Decide which way the samples run in a table whose format does not say."""

import re
from typing import Literal, TypeAlias

import pandas as pd

from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.ids import n_matches
from omistat_containers.readers.cells import plain_name
from omistat_containers.readers.delimited import ANNOTATIONS, Grid
from omistat_containers.readers.layout import FEATURE_HEADING, SAMPLE_HEADING
from omistat_containers.taxonomy import are_lineages

Axis: TypeAlias = Literal["rows", "columns"]

_FEATURE_ID = re.compile(r"[ACGTN]{30,}|[0-9a-f]{32}|(?i:z?otu|asv)[ _.-]?\d+|ENS[A-Z]+\d+[.\d]*")


def matching_axis(rows: pd.Index, columns: pd.Index, ids: pd.Index) -> Axis | None:
    """The axis that the ids name clearly more of, if there is one."""
    if len(rows) and rows.isin(ids).all() and not columns.isin(ids).all():
        return "rows"
    by_row, by_column = (n_matches(axis, ids) / max(1, len(axis)) for axis in (rows, columns))
    if by_row == by_column:
        return None
    return "rows" if by_row > by_column else "columns"


def sample_axis(grid: Grid, samples: pd.Index | None, features: pd.Index | None) -> Axis:
    """Where the samples are, going by known ids, then the look of the ids, then convention."""
    rows, columns = grid.rows.index, grid.columns
    if samples is not None and grid.corner in samples and columns.isin(samples).all():
        raise InputError(
            f"The first column is the sample {grid.corner!r}, so the features have no ids. "
            "Add a first column of ids."
        )
    if samples is not None and (axis := matching_axis(rows, columns, samples)):
        return axis
    if features is not None and (axis := matching_axis(rows, columns, features)):
        return "columns" if axis == "rows" else "rows"
    if _are_features(rows) != _are_features(columns):
        return "columns" if _are_features(rows) else "rows"
    corner = plain_name(grid.corner)
    if FEATURE_HEADING.fullmatch(corner) or ANNOTATIONS & set(map(plain_name, grid.rows.columns)):
        return "columns"
    if samples is not None and n_matches(rows, samples):
        raise InputError(
            "The metadata's ids match both the rows and the columns. Say where the samples are "
            'with samples="rows" or samples="columns".'
        )
    axis, other = ("rows", "columns") if SAMPLE_HEADING.fullmatch(corner) else ("columns", "rows")
    found = rows if axis == "rows" else columns
    if samples is None:
        warn(
            f"Took the {axis} as samples: {counted(len(found), 'sample')} ({listing(found, 3)}). "
            f'If the table is transposed, pass samples="{other}" or metadata=.'
        )
    return "rows" if axis == "rows" else "columns"


def _are_features(ids: pd.Index) -> bool:
    return are_lineages(ids) or all(_FEATURE_ID.fullmatch(name) for name in ids[:20])
