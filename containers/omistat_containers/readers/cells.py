"""What the text of a cell means: a name, a number or a gap."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError
from omistat_containers.readers.source import Decimal

GAPS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})

_LOOK_ALIKES = str.maketrans(
    "０１２３４５６７８９．", "0123456789.", "\ufeff\u200b\u200e\u200f\x1a"
)
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?((\d+|[1-9]\d{{0,2}}([{group} '’\xa0\u202f\u2009]\d{{3}})+)([{mark}]\d*)?"
        rf"|[{mark}]\d+|[Ii]nf)([eE][-+]?\d+)?(\s?%)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans({"−": "-", mark: ".", **dict.fromkeys(f"{group} '’\xa0\u202f\u2009%")})
    for mark, group in (".,", ",.")
}


def tidy(cell: object) -> str:
    """Text without padding, invisible characters or Excel's `="007"`, with accents composed."""
    text = str(cell)
    if not text.isascii() or "\x1a" in text:
        text = unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES)
    text = text.strip()
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def decimal_mark(cells: Iterable[str], separator: str) -> Decimal | None:
    """The decimal mark that the numbers show, if any. `1,234` alone could be either."""
    numbers = [cell for cell in dict.fromkeys(cells) if is_number(cell)]
    marked = [cell for cell in numbers if "." in cell or "," in cell]
    for cell in marked:
        if not _NUMBER[","].fullmatch(cell):
            return "."
        if not _NUMBER["."].fullmatch(cell):
            return ","
    # Every mark has three digits after it. Beside whole numbers, it may well group thousands.
    usual: Decimal = "," if separator == ";" else "."
    whole = [cell for cell in numbers if cell.isdecimal() and cell != "0"]
    may_group = separator != "," and bool(whole) and max(map(len, whole)) <= 3
    doubtful = [cell for cell in marked if usual not in cell or may_group]
    if doubtful:
        raise InputError(
            f"The number {doubtful[0]!r} is ambiguous: its mark may be a decimal mark or a "
            'thousands separator. Name the decimal mark with decimal="." or decimal=",".'
        )
    return usual if marked else None


def to_numbers(cells: Iterable[str], mark: Decimal | None) -> Floats:
    """Cells as numbers, with NaN for all that are not."""
    pattern, plain = _NUMBER[mark or "."], _PLAIN[mark or "."]
    codes, distinct = pd.factorize(np.array(list(cells), object))
    values = [float(c.translate(plain)) if pattern.fullmatch(c) else np.nan for c in distinct]
    return np.array(values, float)[codes]


def plain_name(name: object) -> str:
    """A heading reduced to lower-case letters and digits, for recognising it."""
    return re.sub(r"[\W_]", "", str(name).lower())
