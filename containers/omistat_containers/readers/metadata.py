"""Tables of annotations: sample metadata (QIIME 2's included), sample sheets and taxonomies."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import all_whole
from omistat_containers.errors import InputError, listing, warn
from omistat_containers.ids import as_ids, is_among, n_matches
from omistat_containers.readers.cells import (
    GAPS,
    decimal_mark,
    is_number,
    plain_name,
    tidy,
    to_numbers,
)
from omistat_containers.readers.excel import as_text
from omistat_containers.readers.layout import (
    SAMPLE_HEADING,
    body_rows,
    find_layout,
    is_comment,
    is_id_heading,
    uneven_row,
)
from omistat_containers.readers.r_values import parse_rds
from omistat_containers.readers.source import Decimal, FilePath, Source, opened
from omistat_containers.selection import check_unique
from omistat_containers.taxonomy import are_lineages

_CODE = re.compile(r"0\d+|\d{16,}")
"""Digits that would not survive as a number."""
_TRUTH = {"true": True, "false": False}
_DASHES = frozenset({"-", "–", "—", ".", "?"})


def read_metadata(
    path: FilePath | pd.DataFrame, *, ids: Sequence[pd.Index] = (), **options: Any
) -> pd.DataFrame:
    """A table indexed by its column of ids, with numbers as numbers and gaps as NaN.

    The ids are in the first column, or the one named like "sample id". If that shares nothing
    with any of `ids`, the column that holds them all is used. A file's other rows are then
    left out. `options` are those of `Source`.
    """
    if isinstance(path, pd.DataFrame):
        return _from_frame(path, ids)
    with opened(path, **options) as source:
        return parse_metadata(source, ids)


def parse_metadata(source: Source, ids: Sequence[pd.Index] = ()) -> pd.DataFrame:
    """`read_metadata` for a file that is open."""
    if source.is_r_object:
        return _from_frame(parse_rds(source).frame(), ids)
    source = as_text(source)
    layout = find_layout(source)
    if are_lineages(pd.Index(layout.header[1:2])):  # QIIME 1's taxonomies have no header
        names = ["id", "taxonomy", *(f"column {i + 1}" for i in range(2, len(layout.header)))]
        layout = replace(layout, header=names, header_line=layout.header_line - 1)
    width, rows, declared = len(layout.header), [], {}
    for line, cells in body_rows(source, layout):
        if plain_name(cells[0]) == "q2types":
            declared = dict(zip(layout.header[1:], map(str.lower, cells[1:]), strict=False))
        elif any(cells[width:]):
            if not is_comment(cells):
                raise uneven_row((line, cells), width)
        elif not is_comment(cells) and cells[:width] != layout.header:
            rows.append((cells + [""] * width)[:width])
    if not rows:
        raise InputError("The file has no rows of data below its header. Export it again.")
    text = pd.DataFrame(rows, columns=layout.header, dtype=object)
    text = text.loc[:, (text.columns != "") | (text != "").any().to_numpy()]
    text = _indexed(text, ids)
    if "" in text.columns:
        example = next(filter(None, text.loc[:, text.columns == ""].to_numpy().ravel()))
        raise InputError(f"The column that holds {example!r} has no name. Give it a heading.")
    # Rows for other samples, such as blanks with "none" for an age, must not decide the types.
    if ids and (used := is_among(text.index, ids[0].append(list(ids[1:])))).any():
        text = text[used]
    return typed_columns(text, source.decimal, layout.separator, declared)


def typed_columns(
    text: pd.DataFrame,
    decimal: Decimal | None = None,
    separator: str = "\t",
    declared: dict[str, str] | None = None,
) -> pd.DataFrame:
    """Columns of text as numbers, booleans or text; `declared` holds QIIME 2's types."""
    declared = declared or {}
    check_unique(text.columns, "column")
    columns = {name: text[name].tolist() for name in text}
    numeric = [
        name
        for name, cells in columns.items()
        if declared.get(name) == "numeric"
        or (declared.get(name) != "categorical" and _holds_numbers(cells))
    ]
    typed = {}
    for name, cells in columns.items():
        if name in numeric:
            others = (cell for other in numeric for cell in columns[other])
            typed[name] = _numbers(name, cells, decimal or _mark(cells, others, separator))
        else:
            typed[name] = _levels(name, cells, declared.get(name) == "categorical")
    return pd.DataFrame(typed, index=text.index)


def _mark(cells: list[str], others: Any, separator: str) -> Decimal | None:
    """The column's own decimal mark; where it leaves doubt, the whole file's."""
    try:
        return decimal_mark(cells, separator)
    except InputError:
        return decimal_mark(others, separator)


def _holds_numbers(cells: list[str]) -> bool:
    distinct = set(cells) - GAPS
    if len(distinct - _DASHES) > 1:
        distinct -= _DASHES
    return all(is_number(cell) and not _CODE.fullmatch(cell) for cell in distinct)


def _numbers(name: str, cells: list[str], mark: Decimal | None) -> Any:
    values = to_numbers(cells, mark)
    bad = {cells[row] for row in np.flatnonzero(np.isnan(values))} - GAPS - _DASHES
    if bad:
        raise InputError(
            f"Column {name!r} should hold numbers with the decimal mark {mark or '.'!r}, but has "
            f"{listing(sorted(bad))}. Correct these cells."
        )
    is_whole = (np.abs(values) < 2**53).all() and all_whole(values)
    return values.astype(np.int64) if is_whole else values


def _levels(name: str, cells: list[str], categorical: bool) -> Any:
    levels = sorted(set(cells) - GAPS)
    if not categorical and all(level.lower() in _TRUTH for level in levels):
        truths = pd.array([_TRUTH.get(cell.lower()) for cell in cells], "boolean")
        return truths if truths.isna().any() else truths.to_numpy(bool)
    folded = pd.Index([" ".join(level.casefold().split()) for level in levels])
    if not folded.is_unique:
        alike = np.array(levels, object)[folded.duplicated(keep=False)]
        warn(
            f"Column {name!r} has levels that differ only in letter case or spacing: "
            f"{listing(alike)}. They count as different groups; if they are one, spell them alike."
        )
    values = np.array([np.nan if cell in GAPS else cell for cell in cells], object)
    if categorical and all(level.isdecimal() for level in levels):
        levels.sort(key=int)
    return pd.Categorical(values, levels) if categorical else values


def _from_frame(frame: pd.DataFrame, ids: Sequence[pd.Index]) -> pd.DataFrame:
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError("The table has a MultiIndex. Give it one row of names and one of ids.")
    name = frame.index.name
    is_count = name is None and frame.index.dtype.kind == "i"
    has_id_column = any(is_id_heading(column) for column in frame.columns)
    table = frame.set_axis([tidy(column) for column in frame.columns], axis=1)
    # Row numbers are ids only for a table that is numbered in the same way.
    is_default = isinstance(frame.index, pd.RangeIndex)
    is_shared = any(axis.equals(as_ids(frame.index)) for axis in ids)
    if is_count and (has_id_column or (is_default and not is_shared)):
        return _indexed(table, ids)
    table.insert(0, "" if name is None else str(name), frame.index, allow_duplicates=True)
    return _indexed(table, ids, position=0)


def _indexed(
    table: pd.DataFrame, ids: Sequence[pd.Index], position: int | None = None
) -> pd.DataFrame:
    """Move the column of ids to the index."""
    position = _usual_id_column(table) if position is None else position

    def shared(column: int) -> list[int]:
        return [n_matches(axis, as_ids(table.iloc[:, column])) for axis in ids]

    if ids and not any(shared(position)):
        for other in range(table.shape[1]):
            if any(n == len(axis) > 0 for n, axis in zip(shared(other), ids, strict=True)):
                warn(f"Took the ids from column {table.columns[other]!r}, which matches the table.")
                position = other
                break
    index = as_ids(table.iloc[:, position]).rename(table.columns[position].lstrip("#") or None)
    is_row_names = (table.columns == "") & (np.arange(table.shape[1]) == 0)
    rest = table.loc[:, (np.arange(table.shape[1]) != position) & ~is_row_names].set_axis(index)
    if "" in index:
        cells = [cell for cell in rest[index == ""].iloc[0] if str(cell)]
        raise InputError(f"The row that holds {listing(cells, 3)} has no id. Add it, or delete it.")
    check_unique(index, "row")
    return rest


def _usual_id_column(table: pd.DataFrame) -> int:
    names = [plain_name(name) for name in table.columns]
    if not names:
        raise InputError("The table has no columns. Give it a column of ids.")
    named = [i for i, name in enumerate(names) if SAMPLE_HEADING.fullmatch(name) or name == "id"]
    counts_rows = as_ids(table.iloc[:, 0]).tolist() == [str(i + 1) for i in range(len(table))]
    if is_id_heading(names[0]) or not named or not (names[0] or counts_rows):
        return 0
    return named[0] if table.iloc[:, named[0]].is_unique else 0
