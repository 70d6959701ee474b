"""Taxonomic ranks as `var` columns, and the readable feature names they give."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Array
from omistat_containers.errors import InputError, check_choice, listing, unknown
from omistat_containers.messages import Argument, Function
from omistat_containers.selection import annotations

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
LINEAGE_HEADINGS = ("taxonomy", "taxon", "consensuslineage", "lineage")

_BY_PREFIX = {"sk": "domain", **dict(zip("dkpcofgst", RANKS, strict=True))}
_DIVIDER = re.compile(r"[;|]")
_PREFIX = re.compile(r"^(?:(?P<letter>[a-zA-Z]|sk)__|D_\d+__|__)")
_TOP_RANK = re.compile(r"([dk]|sk|D_0)__|(Bacteria|Archaea|Eukaryota|Fungi|Viruses)([;|]|$)")
_CONFIDENCE = re.compile(r"\(\d+(\.\d+)?\)$")
_PLACEHOLDER = re.compile(
    r"un(cultured|identified|classified|known)|(\w+[ _])?metagenome$|incertae[ _]sedis$|sp\.?$",
    re.IGNORECASE,
)
_LONGEST_ID = 12  # longer ones are hashes or sequences, of which the start is enough
_NO_NAME = ("na", "unassigned", "unclassified", "unknown")


def rank_columns(adata: AnnData) -> pd.DataFrame:
    """The taxonomy in `var`, from the highest rank down; no columns if there is none."""
    var = annotations(adata.var)
    present = {str(column).lower(): column for column in var.columns}
    return var[[present[rank] for rank in RANKS if rank in present]]


def feature_labels(adata: AnnData, positions: Array, label: str | None = None) -> list[str]:
    """Names for people: the `var` column `label`, or the lowest known rank, or the id.

    An id that says nothing of the taxon stands beside its name, as does any that tells two apart.
    """
    var = annotations(adata.var)
    ids = [str(feature) for feature in adata.var_names[positions]]
    if label is None:
        ranks = rank_columns(adata).iloc[positions].rename(columns=str.lower)
        lineages = ranks.to_numpy(object, na_value="")
        taxa = [_lowest_name(dict(zip(ranks, map(str, row), strict=True))) for row in lineages]
        names = list(map(_taxon_label, taxa, ids))
    elif label in var.columns:
        given = var[label].iloc[positions].to_numpy(object, na_value="")
        names = [str(name) or feature for name, feature in zip(given, ids, strict=True)]
    else:
        raise unknown(Argument("label", bare=True), label, var.columns)
    uses = Counter(name for name, _ in set(zip(names, ids, strict=True)))
    return [
        name if uses[name] == 1 or name == feature else f"{name} ({feature})"
        for name, feature in zip(names, ids, strict=True)
    ]


def _lowest_name(lineage: dict[str, str]) -> str:
    """The lowest rank that has a real name. An epithet gets its genus, and a strain its species."""
    known = {rank: name for rank, name in lineage.items() if name and not _PLACEHOLDER.match(name)}
    if "species" in known and "genus" in known and known["species"][0].islower():
        known["species"] = f"{known['genus']} {known['species']}"
    if "strain" in known and "species" in known and known["species"] not in known["strain"]:
        known["strain"] = f"{known['species']} {known['strain']}"
    return next(reversed(known.values()), "")


def _taxon_label(name: str, feature: str) -> str:
    own = _PREFIX.sub("", feature)
    if name and (_TOP_RANK.match(feature) or f" {name}".endswith(f" {own}")):
        return name
    if name.replace("_", " ") in feature.replace("_", " "):
        return feature
    return f"{name} ({feature if len(feature) <= _LONGEST_ID else feature[:8] + '…'})"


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
            "count several times.",
            ("Choose one rank with ", Argument("rank", "species", of="io.read"), "."),
            (Function("pp.agglomerate"), " picks one from a table that is read already."),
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
