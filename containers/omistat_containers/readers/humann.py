"""HUMAnN's pathways and gene families, single or joined."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument
from omistat_containers.readers.source import TableFile
from omistat_containers.readers.text.numbers import read_grid
from omistat_containers.units import ESTIMATED_COUNTS, RELATIVE_TOTALS, ValueSummary

_UNIT = re.compile(r"([_.](Abundance|Coverage))?([-_.](RPKs|CPM|RELAB))*$")
_LEFT_OVER = re.compile(r"(READS_)?UNMAPPED|UNINTEGRATED|UNGROUPED|UniRef\d+_unknown(:.*)?")


def read_humann(source: TableFile) -> AnnData:
    """The community's totals, or on request their strata by taxon, but never both."""
    grid = read_grid(source)
    functions, _, taxa = np.array([name.partition("|") for name in grid.rows.index], object).T
    is_stratum = taxa != ""
    is_left_over = np.array([bool(_LEFT_OVER.fullmatch(name)) for name in functions])
    if source.strata and not is_stratum.any():
        raise InputError(("The table has no strata for ", Argument("strata", True), "."))
    by_taxon = source.strata or not (~is_stratum & ~is_left_over).any()
    chosen = (is_stratum == by_taxon) & ~is_left_over
    var = grid.rows.assign(function=functions, stratum=taxa) if by_taxon else grid.rows
    samples = pd.Index([_UNIT.sub("", name, count=1) for name in grid.columns])
    units = _units(grid.columns[0], grid.values[~is_stratum])
    adata = replace(grid, rows=var, columns=samples).take_rows(chosen).table(units=units)
    for row in np.flatnonzero(is_left_over & ~is_stratum):
        adata.obs[functions[row].partition(":")[0]] = grid.values[row]
    return adata


def _units(heading: str, totals: np.ndarray) -> str | None:
    """What the heading says or the totals show, `UNMAPPED` included; else reads per kilobase."""
    if "Coverage" in heading:
        return "coverage"
    if heading.endswith(("CPM", "RELAB")):
        return "TPM or CPM" if heading.endswith("CPM") else "proportions"
    shown = ValueSummary.of(Matrix.whole(totals.T)).units
    return shown if shown in RELATIVE_TOTALS else ESTIMATED_COUNTS
