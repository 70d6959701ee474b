"""Find the separator and the header of a delimited file, below any titles and comments."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from omistat_containers.errors import InputError
from omistat_containers.readers.cells import is_number, plain_name, tidy
from omistat_containers.readers.source import Source, lines

SAMPLE_HEADING = re.compile(r"x?samples?(ids?|names?)?")
FEATURE_HEADING = re.compile(
    r"x?(otu|zotu|asv|feature|gene|genefamily|probe|clade|tax(on|a|onomy)|species|genus)s?"
    r"(ids?|names?)?|idref"
)

_SEPARATORS = "\t;,|"
_SAMPLED_LINES, _SAMPLED_CHARACTERS = 200, 2**17

Row = tuple[int, list[str]]
"""The line on which a row ends, and its cells."""


@dataclass(frozen=True)
class Layout:
    """How a delimited file is arranged."""

    separator: str
    header: list[str]
    """A name per column; the first is empty if the file's header is one cell short."""
    header_line: int
    first_rows: list[Row]


def find_layout(source: Source) -> Layout:
    """The layout that the file's first lines show."""
    sample: list[str] = []
    with source.text() as stream:
        n_rows = n_characters = 0
        for line in islice(lines(stream), 100_000):
            sample.append(line)
            n_rows += bool(line.strip()) and not line.startswith("#")
            n_characters += len(line)
            if n_rows >= _SAMPLED_LINES or (n_rows >= 12 and n_characters > _SAMPLED_CHARACTERS):
                break
    separator = _separator(sample)
    rows = list(split(sample, separator))
    if len(rows) < 2:
        raise InputError("The file has no rows of data below a header. Export it again.")
    rows = _without_title(rows)
    position = _header_position([cells for _, cells in rows])
    (header_line, header), body = rows[position], rows[position + 1 :]
    data = [cells for _, cells in body if not is_comment(cells)] or [header]
    if (
        _commonest(map(len, data)) == len(header) + 1
        and header[-1]
        and _has_row_names(header, data)
    ):
        header = ["", *header]
    return Layout(separator, header, header_line, body)


def split(text: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not blank."""
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    line = 0
    for cells in reader:
        if reader.line_num > line + 1 and any(_swallowed(c, separator) for c in cells):
            raise InputError(f"A quote opened on line {line + 1} is not closed. Remove it.")
        line = reader.line_num
        if any(cells := [tidy(cell) for cell in cells]):
            yield line, cells


def body_rows(source: Source, layout: Layout) -> Iterator[Row]:
    """Every row below the header."""
    with source.text() as stream:
        yield from (r for r in split(lines(stream), layout.separator) if r[0] > layout.header_line)


def is_comment(cells: list[str]) -> bool:
    """Whether a row starts with `#`, or is the fence around a pasted table."""
    return cells[0].startswith(("#", "```"))


def is_id_heading(name: object) -> bool:
    """Whether a heading is one of the usual names for a column of ids."""
    name = plain_name(name)
    return bool(name == "id" or SAMPLE_HEADING.fullmatch(name) or FEATURE_HEADING.fullmatch(name))


def uneven_row(row: Row, width: int) -> InputError:
    """The error for a row that does not fit the header."""
    line, cells = row
    return InputError(
        f"Line {line} (starting {cells[0][:40]!r}) has {len(cells):,} cells, but the header has "
        f"{width:,}. The file may be truncated, or hold a note or a stray separator. "
        "Correct or delete the line."
    )


def _separator(sample: list[str]) -> str:
    text = [line for line in sample if line.strip()]
    text = [line for line in text if not line.startswith("#") or is_id_heading(_word(line))] or text
    if text and all(re.match(r'"[^"]*" +[^\s,;|]', line) for line in text[1:] or text):
        return " "  # R's write.table
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in text]

    def evenness(separator: str) -> tuple[int, int]:
        counts = [n for line in unquoted if (n := line.count(separator))]
        return len(counts), counts.count(_commonest(counts))

    best = max(_SEPARATORS, key=evenness)
    return best if 2 * evenness(best)[0] >= max(1, evenness(" ")[0]) else " "


def _without_title(rows: list[Row]) -> list[Row]:
    """Drop first rows that a blank line sets off from a wider or better named header."""
    for position in range(1, min(4, len(rows) - 1)):
        (above, title), (line, cells), (below, _) = rows[position - 1 : position + 2]
        is_set_off = line - above > below - line and not any(map(is_number, cells))
        is_better = is_id_heading(cells[0]) or _filled_width(cells) > _filled_width(title)
        if is_set_off and is_better and not any(is_id_heading(r[1][0]) for r in rows[:position]):
            return rows[position:]
    return rows


def _header_position(rows: list[list[str]]) -> int:
    data = [cells for cells in rows if not is_comment(cells)] or rows
    width = _commonest(_filled_width(cells) for cells in data[len(data) // 2 :])
    wide = [
        position
        for position, cells in enumerate(rows[:-1])
        if _filled_width(cells) >= width - 1 and 2 * sum(map(bool, cells)) >= min(width, 6)
        if sum(map(bool, cells)) > 1 or width == 1 or not cells[0] or len(cells) == 1 == width - 1
    ]
    for position in wide:
        cells, following = rows[position], rows[position + 1]
        if is_id_heading(next(filter(None, cells))) and _filled_width(cells) >= width:
            return position
        if not is_comment(cells) and sum(map(bool, cells)) >= width:
            break  # a full row is the header, or data
        is_last_comment = is_comment(cells) and not is_comment(following) and all(cells)
        if is_last_comment and len(cells) == len(following) and any(map(is_number, following[1:])):
            return position
    plain = [position for position in wide if not is_comment(rows[position])] or [0]
    first = plain[0]
    # A narrow title passes for R's short header, until a full row of names follows it.
    for position in plain[:4]:
        if _filled_width(rows[position]) >= width:
            is_names = not any(map(is_number, rows[position]))
            return position if is_names and any(map(is_number, rows[position + 1])) else first
    return first


def _has_row_names(header: list[str], data: list[list[str]]) -> bool:
    """Whether rows are longer than the header by an id, rather than by a closing separator."""
    if not any(cells[-1] for cells in data):
        return False
    if SAMPLE_HEADING.fullmatch(name := plain_name(header[0])) or name in ("otuid", "featureid"):
        # R repeats the ids, or numbers the rows, when the data frame has a column of ids too.
        return all(len(c) > 1 and (c[0] == c[1] or c[0].isdigit()) for c in data)
    return True


def _swallowed(cell: str, separator: str) -> bool:
    """Whether a cell holds whole rows, as against a note on several lines."""
    later = cell.split("\n")[1:]
    return separator != " " and cell.endswith("\n") and all(separator in r for r in later[:-1])


def _word(line: str) -> str:
    return re.split(f"[{_SEPARATORS}]", line, maxsplit=1)[0]


def _filled_width(cells: list[str]) -> int:
    return next(len(cells) - gaps for gaps, cell in enumerate(reversed(cells)) if cell)


def _commonest(numbers: Iterable[int]) -> int:
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number), default=0)
