"""HUMAnN's pathways and gene families, single or joined."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument
from omistat_containers.notes import get_note
from omistat_containers.readers.source import TableFile
from omistat_containers.readers.tables import new_table
from omistat_containers.readers.text.numbers import read_grid
from omistat_containers.units import ESTIMATED_COUNTS, RELATIVE_TOTALS, ValueSummary

_UNIT = re.compile(r"([_.](Abundance|Coverage))?([-_.](RPKs|CPM|RELAB))*$")
_STRATUM = re.compile(r"(?![a-z]+__)([^|]+)\|(unclassified|[gs]__[^|]*)")
_LEFT_OVER = re.compile(r"((READS_)?UNMAPPED|UNINTEGRATED|UNGROUPED|UniRef\d+_unknown)(:.*)?")


def read_humann(source: TableFile) -> AnnData:
    """One table, with the units taken off the samples' names."""
    grid = read_grid(source)
    samples = pd.Index([_UNIT.sub("", name, count=1) for name in grid.columns])
    totals = grid.values[~grid.rows.index.str.contains("|", regex=False)]
    table = replace(grid, columns=samples).table(units=_units(grid.columns[0], totals))
    return totals_or_strata(table, source.strata)


def is_from_humann(adata: AnnData) -> bool:
    """Whether a table, in any format, has HUMAnN's left-over rows, or totals beside strata."""
    strata = filter(None, map(_STRATUM.fullmatch, adata.var_names[:1000]))
    signs = "UNMAPPED", "UNINTEGRATED", *(stratum[1] for stratum in strata)
    return any(name in adata.var_names for name in signs)


def totals_or_strata(adata: AnnData, strata: bool) -> AnnData:
    """The community's totals, or their `strata` by taxon, with what was left unmapped in `obs`."""
    functions, _, taxa = np.array([name.partition("|") for name in adata.var_names], object).T
    is_stratum = taxa != ""
    is_left_over = np.array([bool(_LEFT_OVER.fullmatch(name)) for name in functions])
    if strata and not is_stratum.any():
        raise InputError(("The table has no strata for ", Argument("strata", True), "."))
    by_taxon = strata or (is_stratum | is_left_over).all()
    chosen = (is_stratum == by_taxon) & ~is_left_over
    var = adata.var.assign(function=functions, stratum=taxa) if by_taxon else adata.var
    left_over = adata[:, is_left_over & ~is_stratum].to_df()
    obs = adata.obs.assign(**{name.partition(":")[0]: c for name, c in left_over.items()})
    return new_table(adata.X[:, chosen], obs, var[chosen], units=get_note(adata, "units"))


def _units(heading: str, totals: np.ndarray) -> str | None:
    """What the heading says or the totals show, `UNMAPPED` included; else reads per kilobase."""
    if "Coverage" in heading:
        return "coverage"
    if heading.endswith(("CPM", "RELAB")):
        return "TPM or CPM" if heading.endswith("CPM") else "proportions"
    shown = ValueSummary.of(Matrix.whole(totals.T)).units
    return shown if shown in RELATIVE_TOTALS else ESTIMATED_COUNTS
