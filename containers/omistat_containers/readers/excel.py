"""Excel workbooks: a sheet becomes delimited text, which is then read like any other."""

import csv
import datetime
from contextlib import closing
from dataclasses import replace
from typing import Any

from omistat_containers.errors import InputError, check_choice, listing, optional_import, warn
from omistat_containers.readers.source import Source, archive, check_unpacked


def as_text(source: Source) -> Source:
    """The chosen sheet of a workbook as a text file; any other file as it is."""
    if source.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is an old (.xls) or encrypted workbook. Save it as xlsx or CSV.")
    if not source.head.startswith(b"PK\x03\x04"):
        return source
    with archive(source) as members:
        if "xl/workbook.xml" not in members.namelist():
            raise InputError("This zip archive is no xlsx workbook. Unzip it, or save it as xlsx.")
    openpyxl = optional_import("openpyxl", extra="formats", purpose="Reading Excel files")
    path = source.scratch / "sheet.tsv"
    with (
        source.plain.open("rb") as stream,
        closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book,
        path.open("w", encoding="utf-8", newline="") as text,
    ):
        writer, width = csv.writer(text, delimiter="\t", lineterminator="\n"), 0
        for row in _sheet(book, source.sheet).iter_rows(values_only=True):
            cells = [_cell_text(value) for value in row]
            width = max(width, len(cells))
            writer.writerow(cells + [""] * (width - len(cells)) if any(cells) else [])
            check_unpacked(text.tell(), source.plain.stat().st_size)
    return replace(source, path=path, encoding=None)


def _sheet(book: Any, name: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs state them wrongly
    if name is not None:
        check_choice("sheet", name, sheets)
        return sheets[name]
    tables = [title for title, s in sheets.items() if s.sheet_state == "visible" and _has_table(s)]
    if len(tables) > 1:
        raise InputError(
            f"The workbook has several sheets with tables: {listing(tables, 30)}. "
            f'Name one after the path, as in "book.xlsx::{tables[0]}".'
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
    return "" if value is None else str(value)
