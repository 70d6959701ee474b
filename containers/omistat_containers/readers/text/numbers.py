"""Stage 4, numbers: every cell of the data is a number or a gap, under one decimal mark."""

import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools
from omistat_containers.errors import InputError, check_size, listing, warn
from omistat_containers.readers.cells import GAPS, decimal_mark, tidy, tidy_all, to_numbers
from omistat_containers.readers.column_types import typed_columns
from omistat_containers.readers.grid import Grid, no_numbers
from omistat_containers.readers.source import Decimal, TableFile, library_at_work
from omistat_containers.readers.text.columns import ColumnRoles, column_roles, is_remark
from omistat_containers.readers.text.header import TextLayout, find_layout
from omistat_containers.readers.text.rows import is_comment, uneven_row
from omistat_containers.selection import check_unique

_EXACT_BYTES = 2**22
"""Up to this size decimals are parsed to the last bit, which takes three times as long."""
_EXACT = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}  # since, the default
_CHUNK_CELLS = 2**23
_QUICKEST_CELLS = 2**19
"""Chunks that fit the cache parse fastest, as long as they still have many rows."""
_MANY_ROWS = 2**11


def read_grid(source: TableFile, id_heading: str | None = None) -> Grid:
    """The numbers of a delimited file, with the ids and annotations around them."""
    return grid_of(column_roles(find_layout(source), id_heading))


def grid_of(roles: ColumnRoles) -> Grid:
    """`read_grid`, once the columns are known."""
    layout, names = roles.layout, roles.names
    named = [i for i in roles.numbers if names[i]]  # spreadsheets leave empty columns behind
    if not named:
        raise no_numbers(filter(None, names))
    first_cells = chain.from_iterable(roles.cells[i] for i in named)
    mark = layout.source.decimal or decimal_mark(first_cells, layout.separator)
    text, values = _parse(roles, mark)
    if len(named) < len(roles.numbers):
        values = values[:, _check_unnamed(roles, values)]
    if np.isnan(values[:, -1]).any():
        _check_lengths(layout, named[-1] + 1)
    if "" in text.index:
        number = text.index.tolist().index("") + 1
        raise InputError(f"Row {number:,} has no id.", "Name it, or delete it.")
    columns = pd.Index([names[i] for i in named], dtype=object)
    check_unique(text.index, "row")
    check_unique(columns, "column")
    rows = typed_columns(text, mark, layout.separator)
    corner = "sample" if roles.ids is None else names[roles.ids]
    places = np.searchsorted(named, roles.annotations).tolist()
    return _without_footnotes(Grid(values, rows, columns, corner, places))


def chunks(layout: TextLayout, width: int, **options: Any) -> Iterator[pd.DataFrame]:
    """The rows below the header, as pandas parses them, with numbers for names."""
    with layout.source.text() as stream, library_at_work():
        list(islice(stream, layout.header_line))
        options |= {"index_col": False, "keep_default_na": False, "skipinitialspace": True}
        options = {"low_memory": False, "chunksize": max(2, _CHUNK_CELLS // width)} | options
        n_cells = 0
        try:
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                for chunk in pd.read_csv(
                    stream, sep=layout.separator, names=range(width), **options
                ):
                    check_size(
                        "The table", 8 * (n_cells := n_cells + chunk.size), "Save it as h5ad."
                    )
                    yield chunk
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            _check_lengths(layout, 0)
            raise


def _parse(roles: ColumnRoles, mark: Decimal | None) -> tuple[pd.DataFrame, Array]:
    """The annotations by id, and the matrix, without blank rows and remarks."""
    width, texts, blocks = len(roles.names), [], []
    words = sorted(set(range(width)) - set(roles.numbers))
    padded = dict.fromkeys(words, " {}".format)  # so that "NA" stays text
    is_small = roles.layout.source.text_bytes < _EXACT_BYTES
    options: dict[str, Any] = {"converters": padded, "na_values": GAPS, "decimal": mark or "."}
    if width * _MANY_ROWS < _CHUNK_CELLS:
        options["chunksize"] = max(_MANY_ROWS, _QUICKEST_CELLS // width)
    for chunk in chunks(roles.layout, width, **options, **(_EXACT if is_small else {})):
        text = {i: tidy_all(list(map(str, chunk[i]))) for i in words}
        ids = [f"row{i + 1}" for i in chunk.index] if roles.ids is None else text[roles.ids]
        kept, block = _numbers(chunk.drop(columns=words), ids, roles.names, mark)
        annotations = {i: text[i] for i in roles.annotations}
        texts.append(pd.DataFrame(annotations, pd.Index(ids, dtype=object), dtype=object)[kept])
        blocks.append(block)
    text = pd.concat(texts).set_axis([roles.names[i] for i in roles.annotations], axis=1)
    return text, blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def _numbers(
    chunk: pd.DataFrame, ids: list[str], names: list[str], mark: Decimal | None
) -> tuple[Bools, Array]:
    """Which rows are data, and their values, including those that pandas left as text."""
    kinds = np.array([dtype.kind for dtype in chunk.dtypes], str)
    unparsed = ~np.isin(kinds, ["i", "f"])
    values = np.empty(chunk.shape) if unparsed.any() else chunk.to_numpy()
    faults = np.zeros((len(chunk), unparsed.sum()), bool)
    if unparsed.any():
        values[:, ~unparsed] = chunk.loc[:, ~unparsed].to_numpy(float)
        raw = chunk.loc[:, unparsed].to_numpy(object, na_value="")
        cells = np.array([tidy(cell) for cell in raw.ravel()], object)
        numbers = to_numbers(cells, mark or decimal_mark(cells, "\t"))
        values[:, unparsed] = numbers.reshape(raw.shape)
        faults = (np.isnan(numbers) & ~pd.Index(cells).isin(GAPS)).reshape(raw.shape)
    kept = np.ones(len(chunk), bool)
    for row in np.flatnonzero(np.isnan(values[:, 0])):
        if not ids[row] or is_comment([ids[row]]):
            kept[row] = not np.isnan(values[row]).all()
    for row, column in np.argwhere(faults & kept[:, None])[:1]:
        raise InputError(
            f"The cell in row {ids[row]!r}, column {names[chunk.columns[unparsed][column]]!r} is "
            f"{str(raw[row, column])[:40]!r}, which is not a number"
            f"{f' with the decimal mark {mark!r}' if mark else ''}.",
            "Correct or empty it.",
        )
    return kept, values if kept.all() else values[kept]


def _check_unnamed(roles: ColumnRoles, values: Array) -> Bools:
    """Which columns of numbers have a name. The others must be empty."""
    is_named = np.array([bool(roles.names[i]) for i in roles.numbers])
    for column in np.flatnonzero(~is_named):
        if not np.isnan(values[:, column]).all():
            raise InputError(
                f"Column {roles.numbers[column] + 1} holds numbers but has no name in the header "
                f"on line {roles.layout.header_line}.",
                "Name it, or delete it.",
            )
    return is_named


def _check_lengths(layout: TextLayout, at_least: int) -> None:
    """Find a row that is too long or, since pandas fills those in silently, too short."""
    with layout.source.text() as stream:
        body = filter(str.strip, islice(stream, layout.header_line, None))
        if at_least and all(line.count(layout.separator) + 1 >= at_least for line in body):
            return
    for row in layout.rows():
        if (len(row[1]) < at_least or any(row[1][len(layout.header) :])) and not is_remark(row[1]):
            raise uneven_row(row, len(layout.header))


def _without_footnotes(grid: Grid) -> Grid:
    """Leave out last rows that hold a phrase and no values."""
    ids, end = grid.rows.index, len(grid.rows)
    while end > 1 and " " in ids[end - 1] and np.isnan(grid.values[end - 1]).all():
        end -= 1
    if end == len(ids):
        return grid
    warn(f"Left out the last rows, which have no values: {listing(ids[end:])}.")
    return grid.take_rows(np.arange(end))
