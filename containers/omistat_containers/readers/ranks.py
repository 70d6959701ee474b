"""Take one rank from a table that lists taxa of several."""

import re

import pandas as pd
from anndata import AnnData

from omistat_containers.collapsing import taxon_ids
from omistat_containers.errors import InputError, listing
from omistat_containers.messages import Argument
from omistat_containers.readers.cells import plain_name
from omistat_containers.readers.tables import new_table
from omistat_containers.taxonomy import RANKS, last_rank, rank_columns

_RANK_HEADING = re.compile(r"(tax|taxon|taxonomy|taxonomic)?(rank|level|lvl)")
_NAME_HEADINGS = ("name", "taxname", "taxonname", "scientificname", "taxon")
_RANK_OF_WORD = {"superkingdom": "domain", **{rank: rank for rank in RANKS}}
_RANK_OF_WORD |= {rank[0]: rank for rank in RANKS[:-1]}


def by_rank_column(adata: AnnData, rank: str | None) -> AnnData | None:
    """The taxa of one rank, named in its column, if `var` gives each taxon's rank as taxpasta does.

    Sequence variants may have such a column too, for how far each was classified; but they are
    no taxa, so they have a taxonomy beside it, or share their names.
    """
    columns = {plain_name(name): column for name, column in adata.var.items()}
    words = next((columns[name] for name in columns if _RANK_HEADING.fullmatch(name)), None)
    names = next((columns[name] for name in _NAME_HEADINGS if name in columns), adata.var_names)
    if words is None:
        return None
    ranks = words.astype(str).str.lower().map(_RANK_OF_WORD).to_numpy(object)
    present = [name for name in RANKS if name in ranks]
    are_taxids = adata.var_names.str.isdecimal().all()
    are_taxa = are_taxids or (rank_columns(adata).empty and pd.Index(names).is_unique)
    is_mixed = words.nunique() > 1
    if not (present and are_taxa and (is_mixed or rank in (None, *present))):
        return None
    if rank is None and not is_mixed:
        rank = present[0]
    if rank not in present:
        example = Argument("rank", "species" if "species" in present else present[-1])
        raise InputError(
            f"The table lists taxa of the ranks {listing(present, 9)}.",
            ("Choose one of these ranks, as with ", example, "."),
            argument="rank",
        )
    taxa = adata[:, ranks == rank]
    var = taxa.var.drop(columns=list(RANKS), errors="ignore")
    var.insert(0, rank, pd.Categorical(pd.Index(names)[ranks == rank]))
    return new_table(taxa.X.copy(), taxa.obs, var)


def shorten_lineages(profile: AnnData, rank: str | None) -> bool:
    """Name a profile's taxa by their last rank, if that is the one asked for."""
    own = last_rank(profile.var_names[0])
    if not (own and rank in (None, own) and profile.var[own].notna().all()):
        return False
    profile.var_names = taxon_ids(rank_columns(profile).loc[:, :own])
    return True
