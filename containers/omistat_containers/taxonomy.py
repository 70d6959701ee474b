"""Taxonomic ranks as `var` columns, and the readable feature names they give."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Array
from omistat_containers.errors import InputError, check_choice, listing, unknown
from omistat_containers.selection import annotations

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
LINEAGE_HEADINGS = ("taxonomy", "taxon", "consensuslineage", "lineage")

_BY_PREFIX = {"sk": "domain", **dict(zip("dkpcofgst", RANKS, strict=True))}
_DIVIDER = re.compile(r"[;|]")
_PREFIX = re.compile(r"^(?:(?P<letter>[a-zA-Z]|sk)__|D_\d+__|__)")
_TOP_RANK = re.compile(r"([dk]|sk|D_0)__|(Bacteria|Archaea|Eukaryota|Fungi|Viruses)([;|]|$)")
_CONFIDENCE = re.compile(r"\(\d+(\.\d+)?\)$")
_NO_NAME = ("na", "unassigned", "unclassified", "unknown")


def rank_columns(adata: AnnData) -> pd.DataFrame:
    """The taxonomy in `var`, from the highest rank down; no columns if there is none."""
    var = annotations(adata.var)
    present = {str(column).lower(): column for column in var.columns}
    return var[[present[rank] for rank in RANKS if rank in present]]


def feature_labels(adata: AnnData, positions: Array, label: str | None = None) -> list[str]:
    """Names for plots: the `var` column `label`, or the lowest known rank beside the id."""
    if label is not None:
        if label not in adata.var:
            raise unknown("var column", label, adata.var.columns)
        names = annotations(adata.var)[label].iloc[positions]
        return [
            feature if pd.isna(name) else str(name)
            for feature, name in zip(names.index, names, strict=True)
        ]
    ranks = rank_columns(adata).iloc[positions].to_numpy(object)
    labels = []
    for feature, lineage in zip(adata.var_names[positions], ranks, strict=True):
        known = [str(name) for name in lineage[np.asarray(pd.notna(lineage))] if str(name)]
        if known and known[-1] not in feature:
            labels.append(f"{known[-1]} ({feature if len(feature) <= 12 else feature[:8] + '…'})")
        else:
            labels.append(feature)
    return labels


def rank_name(rank: str) -> str:
    """A rank as `RANKS` spells it, from its name in any case or its first letter."""
    name = str(rank).lower()
    name = _BY_PREFIX.get(name, name)
    check_choice("rank", name, RANKS)
    return name


def split_lineages(lineages: Iterable[object], index: pd.Index) -> pd.DataFrame:
    """A column per rank from text such as `k__Bacteria; p__Firmicutes(100); c__`."""
    codes, distinct = pd.factorize(np.array(list(lineages), object), use_na_sentinel=False)
    parsed = [_parse_lineage(text) if isinstance(text, str) else {} for text in distinct]
    used = set().union(*parsed)
    columns = {
        rank: pd.Categorical([names.get(rank) or None for names in parsed])[codes]
        for rank in RANKS
        if rank in used
    }
    return pd.DataFrame(columns, index=index)


def with_ranks(var: pd.DataFrame) -> pd.DataFrame:
    """Annotations with their taxonomy, in whichever form, as lower-case rank columns."""
    headings = {re.sub(r"[\W_]", "", str(column).lower()): column for column in var.columns}
    named = {rank: headings[rank] for rank in RANKS if rank in headings}
    numbered = [headings[f"rank{i}"] for i in range(1, 9) if f"rank{i}" in headings]
    named = named or dict(zip(RANKS[1:], numbered, strict=False))
    lineage = [headings[name] for name in LINEAGE_HEADINGS if name in headings]
    if named:
        ranks = pd.DataFrame({r: _taxon_names(var[c]) for r, c in named.items()}, index=var.index)
    elif lineage:
        ranks = split_lineages(var[lineage[0]], var.index)
    elif are_lineages(var.index):
        ranks = split_lineages(var.index, var.index)
    else:
        return var
    return pd.concat([ranks, var.drop(columns=list(named.values()))], axis=1)


def are_lineages(ids: pd.Index) -> bool:
    """Whether ids spell out lineages, as in `k__Bacteria|p__Firmicutes`."""
    first = [str(name) for name in ids[:200]]
    is_prefixed = 2 * sum(bool(_TOP_RANK.match(name)) for name in first) > len(first)
    return is_prefixed and any(_DIVIDER.search(name) for name in first)


def nested_ids(ids: pd.Index) -> list[str]:
    """The lineages that other ids continue, whose reads a table therefore holds twice."""
    if not are_lineages(ids):
        return []
    parents = {name[: cut.start()] for name in ids for cut in _DIVIDER.finditer(name)}
    return [name for name in ids if name in parents]


def check_one_rank(ids: pd.Index) -> None:
    """Refuse a table that lists taxa together with their parents."""
    if nested := nested_ids(ids):
        raise InputError(
            f"The table holds nested ranks: {listing(nested, 2)} and their members, so reads "
            'count several times. Choose one rank: om.io.read(..., rank="species") or '
            'om.pp.agglomerate(data, "species").'
        )


def last_rank(lineage: str) -> str | None:
    """The rank of a lineage's last element."""
    return next(reversed(_parse_lineage(lineage)), None)


def _parse_lineage(text: str) -> dict[str, str]:
    parts = [part.strip() for part in _DIVIDER.split(text.strip().rstrip(";"))]
    if parts[0].lower() == "root":
        parts = parts[1:]
    names, position = {}, 1
    for part in parts:
        prefix = _PREFIX.match(part)
        if prefix and prefix["letter"]:
            if prefix["letter"].lower() not in _BY_PREFIX:
                continue
            position = RANKS.index(_BY_PREFIX[prefix["letter"].lower()])
        if position < len(RANKS):
            names[RANKS[position]] = _taxon_name(part)
        position += 1
    return names if any(names.values()) else {}


def _taxon_name(text: str) -> str:
    name = _CONFIDENCE.sub("", _PREFIX.sub("", text.strip().strip('"'))).strip('" ')
    return "" if name.lower() in _NO_NAME else name


def _taxon_names(column: pd.Series) -> pd.Categorical:
    names = column.astype(object).map(lambda name: _taxon_name(str(name)), na_action="ignore")
    return pd.Categorical(names.where(names != ""))
