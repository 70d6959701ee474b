"""The levels of a column that groups samples: their spelling, and which is the reference."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from omistat_containers.errors import warn

_MOST_GROUPS = 20  # beyond this a column names subjects, genes or files, whose case may matter
_GENOTYPE_OR_FILE = re.compile(r"(([a-z])[/|]?\2[ ;,]?)+|.+\.[a-z]\w*")
_CONTROLS = (
    "controls?|ctrl?|ctl|hc",
    "placebo|vehicle|dmso|sham|mock",
    "healthy|normal",
    "wild ?type|wt",
    "un(treated|trt|infected|exposed|affected|stimulated)",
    "baseline|reference",
    "none|never|non ?[a-z]+",
)
"""Words for the group that others are compared with, the surest first."""


def respellings(cells: Iterable[str]) -> dict[str, str]:
    """The commonest spelling of each group that is also typed in another case or spacing.

    Case is kept where it carries meaning: in genotypes (`AA`, `Aa`, `aa`), in file names, and
    where it is all that tells the groups apart.
    """
    counts = Counter(cells)
    spellings = defaultdict(list)
    for level, _ in counts.most_common():
        text = " ".join(unicodedata.normalize("NFKC", level).split())
        has_case = _GENOTYPE_OR_FILE.fullmatch(text.lower())
        spellings[text if has_case else text.casefold().removesuffix(".")].append(level)
    is_one_letter = len(spellings) == 1 and len(next(iter(spellings))) == 1
    if is_one_letter or len(spellings) > _MOST_GROUPS:
        return {}
    return {other: usual for usual, *others in spellings.values() for other in others}


def warn_of_respellings(column: str, changes: dict[str, str]) -> None:
    """Say which spellings were taken for one group."""
    if changes:
        shown = ", ".join(f"{old!r} as {new!r}" for old, new in list(changes.items())[:5])
        warn(f"Read {shown} in column {column!r}, as they differ only in letter case or spacing.")


def control_level(levels: Sequence[str]) -> str | None:
    """The one level that is named like a control: in full, or else by one of its words."""
    words = [re.sub(r"[\W_]+", " ", level.casefold()).strip() for level in levels]
    for form in ("({})", r"(?!not? )(.* )?({})( .*)?"):
        for names in _CONTROLS:
            pattern = re.compile(form.format(names))
            found = [level for level, w in zip(levels, words, strict=True) if pattern.fullmatch(w)]
            if len(found) == 1:
                return found[0]
    return None


def are_sorted(levels: Sequence[str]) -> bool:
    """Whether levels are in an order that pandas or anndata gives them unasked."""

    def naturally(level: str) -> list[str | int]:
        return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", level))]

    return list(levels) in (sorted(levels), sorted(levels, key=naturally))
