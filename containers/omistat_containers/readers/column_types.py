"""Give columns of annotations their types: numbers, booleans or levels, with NaN for a gap."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import all_whole
from omistat_containers.errors import InputError, listing
from omistat_containers.readers.cells import GAPS, decimal_mark, is_number, shown_marks, to_numbers
from omistat_containers.readers.source import Decimal
from omistat_containers.selection import check_unique

_CODE = re.compile(r"0\d+|\d{16,}")
"""Digits that would not survive as a number."""
_TRUTH = {"true": True, "false": False}
_MARKER = re.compile(
    r"(?i:\[(not [a-z ]+|unknown|pending|completed|discrepancy)\]|#?n/a|n\.a\.?|null)"
    r"|'?--+|\?+|\.|na|NAN|NaT|#(DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?)"
)
"""What TCGA, spreadsheets and typists put for a missing value, and no one uses for a group."""
_DASHES = frozenset("-–—_/")
_INSDC = frozenset(
    {"not applicable", "missing", "not collected", "not provided", "restricted access"}
)
_NO_NUMBER = _INSDC | _DASHES | {"unknown", "unk", "not available", "not reported", "na"}
"""Gaps among numbers, though they may be groups among text."""


def typed_columns(
    text: pd.DataFrame,
    decimal: Decimal | None = None,
    separator: str = "\t",
    types: Mapping[str, str] | None = None,
    schemes: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Type columns of text. `types` and `schemes` are QIIME 2's `#q2:types` and `#q2:missing`."""
    check_unique(text.columns, "column")
    columns, kinds = {}, {}
    for name, column in text.items():
        cells, declared = column.tolist(), (types or {}).get(name)
        distinct = set(cells)
        kinds[name] = declared or ("numeric" if _holds_numbers(distinct) else "text")
        gaps = _gaps(distinct, kinds[name], (schemes or {}).get(name))
        columns[name] = ["" if cell in gaps else cell for cell in cells]
    numeric = [name for name, kind in kinds.items() if kind == "numeric"]
    all_numbers = {cell for name in numeric for cell in columns[name]}
    in_file = shown_marks(all_numbers)
    typed = {}
    for name, cells in columns.items():
        if name in numeric:
            # A column that does not show its decimal mark has that of the others.
            shown = all_numbers if len(in_file) == 1 and not shown_marks(cells) else cells
            typed[name] = _numbers(name, cells, decimal or decimal_mark(shown, separator))
        else:
            typed[name] = _levels(cells, kinds[name] == "categorical")
    return pd.DataFrame(typed, index=text.index)


def _gaps(cells: set[str], kind: str, scheme: str | None) -> Collection[str]:
    """Which of a column's cells stand for a missing value."""
    if kind == "categorical" or (scheme and kind == "text"):
        return _INSDC if scheme == "insdc:missing" else ()
    gaps = {cell for cell in cells if cell in GAPS or _MARKER.fullmatch(cell)}
    if kind == "numeric":
        return gaps | {cell for cell in cells if cell.lower().partition(":")[0] in _NO_NUMBER}
    others = cells - gaps - _DASHES
    dash_is_level = len(others) < 2 or any(set(cell) <= set("+-/") for cell in others)
    return gaps if dash_is_level else gaps | _DASHES


def _holds_numbers(cells: set[str]) -> bool:
    known = cells - set(_gaps(cells, "numeric", None))
    if len(known) < 2:  # a word beside one number, such as "-" and "1", is a group
        known = cells - set(_gaps(cells, "text", None))
    return all(is_number(cell) and not _CODE.fullmatch(cell) for cell in known)


def _numbers(name: str, cells: list[str], mark: Decimal | None) -> Any:
    values = to_numbers(cells, mark)
    if bad := {cells[row] for row in np.flatnonzero(np.isnan(values))} - {""}:
        raise InputError(
            f"Column {name!r} should hold numbers with the decimal mark {mark or '.'!r}, but has "
            f"{listing(sorted(bad))}.",
            "Correct these cells.",
            column=name,
        )
    is_whole = (np.abs(values) < 2**53).all() and all_whole(values)
    return values.astype(np.int64) if is_whole else values


def _levels(cells: list[str], categorical: bool) -> Any:
    levels = sorted(set(cells) - {""})
    if not categorical and all(level.lower() in _TRUTH for level in levels):
        truths = pd.array([_TRUTH.get(cell.lower()) for cell in cells], "boolean")
        return truths if truths.isna().any() else truths.to_numpy(bool)
    values = np.array([cell or np.nan for cell in cells], object)
    if categorical and all(level.isdecimal() for level in levels):
        levels.sort(key=int)
    return pd.Categorical(values, levels) if categorical else values
