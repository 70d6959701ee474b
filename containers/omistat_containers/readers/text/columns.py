"""Stage 3, columns: the ids are the first that can be ids; text describes, and numbers are data."""

import re
from dataclasses import dataclass

from omistat_containers.errors import InputError, listing
from omistat_containers.messages import Argument
from omistat_containers.readers.cells import GAPS, is_id_heading, is_number, plain_name, shape
from omistat_containers.readers.grid import ANNOTATIONS
from omistat_containers.readers.source import sample_names
from omistat_containers.readers.text.header import TextLayout, no_header, no_rows
from omistat_containers.readers.text.rows import is_comment, uneven_row
from omistat_containers.taxonomy import LINEAGE_HEADINGS

Cells = tuple[str, ...]


@dataclass(frozen=True)
class ColumnRoles:
    """What each column of a table of numbers is for, judged by its first cells."""

    layout: TextLayout
    names: list[str]
    cells: list[Cells]
    ids: int | None
    """None if the rows are to be numbered."""
    annotations: list[int]
    numbers: list[int]


def column_roles(layout: TextLayout, id_heading: str | None = None) -> ColumnRoles:
    """Sort the columns. `id_heading` names the ids, where a format says which they are."""
    layout = _with_header(layout)
    data = [row for row in layout.first_rows if not is_remark(row[1])]
    if not data:
        raise no_rows()
    for row in (row for row in data if any(row[1][len(layout.header) :])):
        raise uneven_row(row, len(layout.header))
    width = max(len(layout.header), *(len(cells) for _, cells in data))
    names = layout.header + [""] * (width - len(layout.header))
    cells = list(zip(*(row + [""] * (width - len(row)) for _, row in data), strict=True))
    start, ids = 0, None
    if layout.source.row_ids:
        start = _first_column(names, cells)
        ids = names.index(id_heading) if id_heading in names else _id_column(names, cells, start)
    others = [i for i in range(start, width) if i != ids]
    is_text = {i: plain_name(names[i]) in ANNOTATIONS or _is_text(cells[i]) for i in others}
    annotations = [i for i in others if is_text[i] and names[i]]
    return ColumnRoles(
        layout, names, cells, ids, annotations, [i for i in others if not is_text[i]]
    )


def is_remark(cells: list[str]) -> bool:
    """Whether a row is a comment, rather than data whose id starts with `#`."""
    return is_comment(cells) and not any(map(is_number, cells[1:]))


def _with_header(layout: TextLayout) -> TextLayout:
    """Give the two bare columns of HTSeq or kreport2mpa a header; refuse other headless tables."""
    corner, *names = layout.header
    if not (corner and names and all(map(is_number, names))) or is_id_heading(corner):
        return layout
    if len(names) == 1:
        return layout.headless(["feature", *sample_names([layout.source.name])])
    is_like_ids = shape(corner) in {shape(cells[0]) for _, cells in layout.first_rows}
    if is_like_ids or "0" in names or len(set(names)) == 1:
        raise no_header(layout)
    return layout


def _first_column(names: list[str], columns: list[Cells]) -> int:
    """The first column, after any that are empty or hold the row numbers of R or pandas."""
    first = next(i for i, cells in enumerate(columns) if any(cells))
    if names[first] or first + 1 == len(names) or not all(map(str.isdecimal, columns[first])):
        return first
    numbering = [tuple(str(i + start) for i in range(len(columns[0]))) for start in (0, 1)]
    name, following = names[first + 1], columns[first + 1]
    is_named = is_id_heading(name) and plain_name(name) not in ANNOTATIONS
    is_numbering = columns[first] in numbering and (is_id_heading(name) or _is_text(following))
    return first + 1 if is_named or is_numbering else first


def _id_column(names: list[str], columns: list[Cells], first: int) -> int:
    """The first column, unless it holds measurements, groups or lineages and another has ids."""
    name, cells = names[first], columns[first]
    is_lineage = plain_name(name) in LINEAGE_HEADINGS
    if not name or (is_id_heading(name) and not is_lineage):
        return first
    are_numbers = all(map(is_number, cells))
    repeats = len(set(cells)) < len(cells)
    is_data = are_numbers and (
        repeats or shape(name) in map(shape, names[first + 1 :]) or "-" in {c[0] for c in cells}
    )
    is_doubtful = are_numbers and ("0" in cells or not all(map(str.isdecimal, cells)))
    last = max(i for i, column in enumerate(columns) if any(column))
    for other in range(first + 1, last + 1):
        is_named = is_id_heading(names[other]) and plain_name(names[other]) not in ANNOTATIONS
        if is_named and (is_lineage or repeats or is_data or is_doubtful or other == last):
            return other if are_numbers or is_lineage or repeats else first
    if is_data and _is_text(columns[last]) and len(set(columns[last])) == len(cells):
        return last
    if is_data:
        raise InputError(
            f"The first column, {name!r}, looks like data ({listing(cells, 3)}), so the rows have "
            "no ids.",
            'Add a first column of distinct ids, headed "id".',
            (
                "If the rows are samples, in the same order in every table, number them with ",
                Argument("row_ids", False),
                ".",
            ),
        )
    return first


def _is_text(cells: Cells) -> bool:
    return not any(map(is_number, cells)) and any(re.search(r"\w", c) for c in set(cells) - GAPS)
