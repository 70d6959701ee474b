"""Match two lists of ids, also when R, a spreadsheet or a typist has changed one of them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import product

import numpy as np
import pandas as pd

from omistat_containers.arrays import Bools, Ints
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.readers.cells import tidy

_LONGEST_AFFIX = 200  # room for the folders of a path
_N_PROBES = 20


def as_ids(values: Iterable[object]) -> pd.Index:
    """Ids as text: a gap is empty, and the number 7.0 is "7"."""
    items = values.tolist() if isinstance(values, pd.Index | pd.Series) else list(values)
    is_text = pd.api.types.infer_dtype(items, skipna=False) == "string"
    return pd.Index(items if is_text else [_as_id(item) for item in items], dtype=object)


def n_matches(wanted: pd.Index, offered: pd.Index) -> int:
    """How many ids `is_among` finds."""
    return int(is_among(wanted, offered).sum())


def is_among(wanted: pd.Index, offered: pd.Index) -> Bools:
    """Which of `wanted` are among `offered`, in any spelling that `match` knows."""
    if not (found := wanted.isin(offered)).all():
        for key in (_as_r_name, _without_zeros):
            found |= wanted.map(key).isin(offered.map(key))
    return found


def match(wanted: pd.Index, offered: pd.Index, where: str) -> Ints:
    """The position of each wanted id among the offered ones, which are distinct, or -1."""
    positions = np.asarray(offered.get_indexer(wanted), np.int64)
    lost = np.flatnonzero(positions < 0)
    if not len(lost):
        return positions
    if not n_matches(wanted, offered) and (stripped := without_affix(wanted, offered)):
        positions = np.asarray(stripped[1].get_indexer(stripped[0]), np.int64)
        first = np.argmax(positions >= 0)
        warn(
            f"Matched the ids in {where} without the prefix or suffix that one of them gives every "
            f"id: {wanted[first]!r} to {offered[positions[first]]!r}."
        )
        return positions
    free = np.setdiff1d(np.arange(len(offered)), positions)
    pairs = _pairs(wanted, lost, offered, free, _as_r_name)
    shown = ", ".join(f"{wanted[i]!r} to {offered[j]!r}" for i, j in pairs[:3])
    if any(len(set(side)) < len(pairs) for side in pairs.T):
        raise InputError(
            f"Ids are spelled differently in {where}, and the match is not one-to-one: "
            f"{listing(dict.fromkeys(wanted[pairs[:, 0]]))} against "
            f"{listing(dict.fromkeys(offered[pairs[:, 1]]))}.",
            "Spell them alike in both.",
        )
    positions[pairs[:, 0]] = pairs[:, 1]
    lost, free = np.setdiff1d(lost, pairs[:, 0]), np.setdiff1d(free, pairs[:, 1])
    if len(near := _pairs(wanted, lost, offered, free, _without_zeros)):
        shown = ", ".join(f"{wanted[i]!r} and {offered[j]!r}" for i, j in near[:5])
        raise InputError(
            f"Ids in {where} nearly match, but differ in leading or trailing zeros, as when a "
            f"spreadsheet reads them as numbers: {shown}.",
            "Restore the ids, stored as text.",
        )
    if len(pairs):
        warn(
            f"Matched {counted(len(pairs), 'id')} spelled differently in {where} (by R's renaming, "
            f"spaces or letter case): {shown}."
        )
    return positions


def without_affix(wanted: pd.Index, offered: pd.Index) -> tuple[pd.Index, pd.Index] | None:
    """Both lists, one less a prefix or suffix of all its ids, if most wanted ids then match."""
    pairs = [(ids, offered) for ids in _stripped(wanted, set(offered))]
    pairs += [(wanted, ids) for ids in _stripped(offered, set(wanted))]
    found = [(ours, theirs) for ours, theirs in pairs if ours.isin(theirs).mean() > 0.5]
    return max(found, key=lambda pair: pair[0].isin(pair[1]).sum(), default=None)


def _stripped(ids: pd.Index, others: set[str]) -> Iterator[pd.Index]:
    """The ids less each shared prefix, suffix or both that leaves some among the `others`."""
    if len(ids) < 2 or not ids.is_unique:
        return
    names = list(ids)
    both_ways = names, [name[::-1] for name in names]
    starts, ends = map(
        _cuts, (texts[0] for texts in both_ways), map(os.path.commonprefix, both_ways)
    )
    probes = names[:: 1 + len(names) // _N_PROBES]
    for start, end in list(product(starts, ends))[1:]:
        if any(name[start : len(name) - end] in others for name in probes):
            stripped = as_ids(name[start : len(name) - end] for name in names)
            if stripped.is_unique:
                yield stripped


def _cuts(name: str, shared: str) -> list[int]:
    """The lengths of the shared starts of a name that end outside its numbers."""
    lengths = range(1, min(len(shared), _LONGEST_AFFIX) + 1)
    return [0, *(n for n in lengths if not name[n - 1 : n + 1].isdecimal())]


def original_ids(ids: pd.Index, matches: pd.Index) -> pd.Index:
    """Ids without padding, and as their matches spell them where R or a pipeline added to them."""
    pairs = zip(map(tidy, ids), map(tidy, matches), strict=True)
    return as_ids(
        other if other in own or own == _make_name(other) else own for own, other in pairs
    )


def _pairs(
    wanted: pd.Index, lost: Ints, offered: pd.Index, free: Ints, key: Callable[[str], str]
) -> Ints:
    left = pd.DataFrame({"key": [key(name) for name in wanted[lost]], "i": lost}, dtype=object)
    right = pd.DataFrame({"key": [key(name) for name in offered[free]], "j": free}, dtype=object)
    # Two per key show that a match is ambiguous, and keep the join small.
    joined = left.groupby("key").head(2).merge(right.groupby("key").head(2), on="key")
    return joined[["i", "j"]].to_numpy(np.int64)


def _as_id(value: object) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _as_r_name(name: str) -> str:
    return _make_name(tidy(name)).casefold()


def _make_name(name: str) -> str:
    """What R's `make.names` gives."""
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X"
    return prefix + re.sub(r"[^\w.]", ".", name)


def _without_zeros(name: str) -> str:
    name = re.sub(r"^X(?=\d)", "", tidy(name))
    if re.fullmatch(r"\d+\.\d*", name):
        name = name.rstrip("0").rstrip(".")
    return re.sub(r"(?<![\d.])0+(?=\d)", "", name)
