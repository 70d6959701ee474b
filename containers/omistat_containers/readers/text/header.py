"""Stage 2, header: it is the first row across the table that is no title for the next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from omistat_containers.errors import InputError
from omistat_containers.readers.cells import (
    GAPS,
    SAMPLE_HEADING,
    is_id_heading,
    is_number,
    plain_name,
)
from omistat_containers.readers.source import TableFile, lines
from omistat_containers.readers.text.rows import Row, commonest, first_rows, is_comment, split


@dataclass(frozen=True)
class TextLayout:
    """How a delimited file is arranged."""

    source: TableFile
    separator: str
    header: list[str]
    """A name per column; the first is empty if the file's header is one cell short."""
    header_line: int
    first_rows: list[Row]

    def rows(self) -> Iterator[Row]:
        """Every row below the header."""
        with self.source.text() as stream:
            yield from (r for r in split(lines(stream), self.separator) if r[0] > self.header_line)

    def headless(self, names: list[str]) -> Self:
        """The layout if the supposed header is the first row of data."""
        rows = [(self.header_line, self.header), *self.first_rows]
        return replace(self, header=names, header_line=self.header_line - 1, first_rows=rows)


def find_layout(source: TableFile) -> TextLayout:
    """The layout that the file's first lines show."""
    separator, rows = first_rows(source)
    if len(rows) < 2:
        raise no_rows()
    data = [cells for _, cells in rows if not is_comment(cells)] or [rows[-1][1]]
    width = commonest(map(_reach, data[len(data) // 2 :]))
    across = [row for row in rows if _is_across(row[1], width)] or rows
    while len(across) > 1 and _is_title(*across[:3]):
        across = across[1:]
    line, header = across[0]
    body = [row for row in rows if row[0] > line]
    if _lacks_corner(header, [cells for _, cells in body if not is_comment(cells)]):
        header = ["", *header]
    return TextLayout(source, separator, header, line, body)


def no_rows() -> InputError:
    """The error for a table that is only a header."""
    return InputError("The file has no rows of data below a header.", "Export it again.")


def _is_across(cells: list[str], width: int) -> bool:
    """Whether a row is mostly filled, and at most one cell short, as R writes a header."""
    n_filled = sum(map(bool, cells))
    is_padded_title = n_filled == 1 and bool(cells[0]) and min(len(cells), width) > 1
    return _reach(cells) >= width - 1 and 2 * n_filled >= min(width, 6) and not is_padded_title


def _is_title(row: Row, below: Row, after: Row | None = None) -> bool:
    """Whether a row stands apart (a comment, short or set off) above one that reads as a header."""
    (line, cells), (next_line, names) = row, below
    if is_comment(cells) and not is_comment(names) and _heads_ids(names):
        return True
    if _heads_ids(cells) and _reach(cells) >= _reach(names):
        return False
    are_names = not any(is_number(name) or (name and name in GAPS) for name in names[1:])
    if is_comment(cells):
        return is_comment(names) or are_names or not (all(cells) and len(cells) == len(names))
    is_short = _reach(cells) < _reach(names)
    is_set_off = after is not None and next_line - line > after[0] - next_line
    if _heads_ids(names):
        return is_short or is_set_off or not all(cells)
    heads_numbers = after is not None and any(map(is_number, after[1][1:]))
    return is_short and are_names and (is_set_off or heads_numbers)


def _lacks_corner(header: list[str], data: list[list[str]]) -> bool:
    """Whether rows are longer than the header by an id, rather than by a closing separator."""
    if commonest(map(len, data)) != len(header) + 1 or not (
        header[-1] and any(c[-1] for c in data)
    ):
        return False
    if SAMPLE_HEADING.fullmatch(name := plain_name(header[0])) or name in ("otuid", "featureid"):
        # R repeats the ids, or numbers the rows, when the data frame has a column of ids too.
        return all(len(c) > 1 and (c[0] == c[1] or c[0].isdigit()) for c in data)
    return True


def _heads_ids(cells: list[str]) -> bool:
    return is_id_heading(next(filter(None, cells)))


def _reach(cells: list[str]) -> int:
    """The position of a row's last filled cell, from 1."""
    return next(len(cells) - gaps for gaps, cell in enumerate(reversed(cells)) if cell)
