"""What the text of a cell means: a name, a number or a gap."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError
from omistat_containers.messages import Argument
from omistat_containers.readers.source import Decimal

GAPS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})

SAMPLE_HEADING = re.compile(r"x?samples?(ids?|names?)?")
SUBJECT_HEADING = re.compile(
    r"(subject|patient|participant|individual|donor|animal|mouse|specimen|run)s?(ids?)?"
)
FEATURE_HEADING = re.compile(
    r"x?(otu|zotu|asv|feature|gene|genefamily|probe|clade|tax(on|a|onomy)|species|genus)s?"
    r"(ids?|names?)?|idref"
)

_LOOK_ALIKES = str.maketrans(
    "０１２３４５６７８９．\xa0\u202f\u2009", "0123456789.   ", "\ufeff\u200b\u200e\u200f\x1a"
)
_OTHER_MARK: dict[Decimal, Decimal] = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?((\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{mark}]\d*)?"
        rf"|[{mark}]\d+|[Ii]nf)([eE][-+]?\d+)?( ?%)?",
        re.ASCII,
    )
    for mark, group in _OTHER_MARK.items()
}
_PLAIN = {
    mark: str.maketrans({"−": "-", mark: ".", **dict.fromkeys(f"{group} '’%")})
    for mark, group in _OTHER_MARK.items()
}


def tidy(cell: object) -> str:
    """Text without padding, invisible characters or Excel's `="007"`, with accents composed."""
    text = str(cell)
    if not text.isascii() or "\x1a" in text:
        text = unicodedata.normalize("NFC", text).translate(_LOOK_ALIKES)
    text = text.strip()
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def tidy_all(cells: list[str]) -> list[str]:
    """`tidy` for many cells, which mostly need no more than stripping."""
    text = "".join(cells)
    is_plain = text.isascii() and "\x1a" not in text and '="' not in text
    return list(map(str.strip if is_plain else tidy, cells))


def plain_name(name: object) -> str:
    """A heading reduced to lower-case letters and digits, for recognising it."""
    text = str(name).lower()
    return text if text.isalnum() else re.sub(r"[\W_]", "", text)


def shape(name: str) -> str:
    """A name with its numbers left open, so that `S1` and `S20` are alike."""
    return re.sub(r"\d+", "\0", name)


def is_id_heading(name: object) -> bool:
    """Whether a heading is one of the usual names for a column of ids."""
    name = plain_name(name)
    return bool(name == "id" or SAMPLE_HEADING.fullmatch(name) or FEATURE_HEADING.fullmatch(name))


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def shown_marks(cells: Iterable[str]) -> set[Decimal]:
    """The decimal marks of the numbers that can be read in only one way, as `1,234` cannot."""
    distinct = set(cells)

    def shows(mark: Decimal, other: Decimal) -> bool:
        marked = (cell for cell in distinct if mark in cell or cell.count(other) > 1)
        return any(_NUMBER[mark].fullmatch(c) and not _NUMBER[other].fullmatch(c) for c in marked)

    return {mark for mark, other in _OTHER_MARK.items() if shows(mark, other)}


def decimal_mark(cells: Iterable[str], separator: str) -> Decimal | None:
    """The decimal mark that the numbers show, or else the usual one for the separator."""
    distinct = dict.fromkeys(cells)
    usual: Decimal = "," if separator == ";" else "."
    if shown := shown_marks(distinct):
        return usual if usual in shown else shown.pop()
    # Every mark has three digits after it. Beside whole numbers, it may well group thousands.
    marked = [cell for cell in distinct if ("." in cell or "," in cell) and is_number(cell)]
    whole = [cell for cell in distinct if cell.isdecimal() and cell != "0"]
    may_group = separator != "," and bool(whole) and max(map(len, whole)) <= 3
    for cell in (cell for cell in marked if usual not in cell or may_group):
        raise InputError(
            f"The number {cell!r} is ambiguous: its mark may be a decimal mark or a thousands "
            "separator.",
            ("If decimals follow a point, use ", Argument("decimal", "."), "."),
            ("If they follow a comma, use ", Argument("decimal", ","), "."),
        )
    return usual if marked else None


def to_numbers(cells: Iterable[str], mark: Decimal | None) -> Floats:
    """Cells as numbers, with NaN for all that are not."""
    pattern, plain = _NUMBER[mark or "."], _PLAIN[mark or "."]
    codes, distinct = pd.factorize(np.array(list(cells), object))
    values = [float(c.translate(plain)) if pattern.fullmatch(c) else np.nan for c in distinct]
    return np.array(values, float)[codes]
