"""Excel workbooks: a sheet becomes delimited text, which is then read like any other."""

import csv
import datetime
import io
from contextlib import closing
from dataclasses import replace
from typing import Any

from omistat_containers.errors import InputError, listing, optional_import, unknown, warn
from omistat_containers.messages import Argument
from omistat_containers.readers.cells import is_number, shown_marks, tidy
from omistat_containers.readers.source import TableFile, archive, check_unpacked, library_at_work

_POINT = "\ue000"  # holds the place of a true number's decimal mark until the text's is known


def as_text(source: TableFile) -> TableFile:
    """The chosen sheet of a workbook as a text file; any other file as it is."""
    if source.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is an old (.xls) or encrypted workbook.", "Save it as xlsx or CSV.")
    if not source.head.startswith(b"PK\x03\x04"):
        return source
    with archive(source) as members:
        if "xl/workbook.xml" not in members.namelist():
            raise InputError(
                "This is not a table, but a zip archive or a document other than an xlsx workbook.",
                "Unzip it, or save the table as xlsx.",
            )
    text, typed_numbers = _sheet_text(source)
    shown = shown_marks(typed_numbers)
    mark = source.decimal or ("," if shown == {","} else ".")
    is_settled = source.decimal or shown or not any("." in n or "," in n for n in typed_numbers)
    path = source.scratch / "sheet.tsv"
    path.write_text(text.replace(_POINT, mark), encoding="utf-8", newline="")
    return replace(
        source.instead(path), decimal=mark if is_settled and len(shown) < 2 else source.decimal
    )


def _sheet_text(source: TableFile) -> tuple[str, set[str]]:
    """The sheet with tabs between its cells, and the numbers that it stores as text."""
    openpyxl = optional_import("openpyxl", extra="formats", purpose="Reading Excel files")
    text, width = io.StringIO(), 0
    words: set[str] = set()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    with (
        source.plain.open("rb") as stream,
        library_at_work(),
        closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book,
    ):
        for row in _sheet(book, source).iter_rows(values_only=True):
            words.update(value for value in row if isinstance(value, str))
            cells = [_cell_text(value) for value in row]
            width = max(width, len(cells))
            writer.writerow(cells + [""] * (width - len(cells)) if any(cells) else [])
            check_unpacked(text.tell(), source.plain.stat().st_size)
    return text.getvalue(), set(filter(is_number, map(tidy, words)))


def _sheet(book: Any, source: TableFile) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs state them wrongly
    if source.sheet is not None:
        if source.sheet not in sheets:
            raise unknown("sheet", source.sheet, sheets)
        return sheets[source.sheet]
    tables = [title for title, s in sheets.items() if s.sheet_state == "visible" and _has_table(s)]
    if len(tables) > 1:
        argument = source.sheet_argument
        raise InputError(
            f"The workbook has several sheets with tables: {listing(tables, 30)}.",
            ("Name the one to read, as with ", Argument(argument, tables[0]), ".")
            if argument
            else f'Name one after the path, as in "book.xlsx::{tables[0]}".',
        )
    if tables and tables[0] != book.worksheets[0].title:
        warn(f"Read the sheet {tables[0]!r}, the only one that holds a table.")
    return sheets[tables[0]] if tables else book.worksheets[0]


def _has_table(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=50, values_only=True)
    return sum(sum(value is not None for value in row) > 1 for row in rows) > 1


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return str(value).replace(".", _POINT)
    return "" if value is None else str(value)
