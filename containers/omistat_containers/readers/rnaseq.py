"""Reads per gene: featureCounts' tables, and the estimates of salmon, kallisto and RSEM."""

import re
from dataclasses import replace

import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError
from omistat_containers.readers.source import TableFile, sample_names
from omistat_containers.readers.text.numbers import read_grid
from omistat_containers.units import ESTIMATED_COUNTS

_ESTIMATES = ["NumReads", "est_counts", "expected_count"]
_FIXED_NAMES = ("quant", "quant.genes", "abundance")


def read_featurecounts(source: TableFile) -> AnnData:
    """Counts, with the genes' positions and lengths in `var`."""
    if re.match(r"Status\t.*\nAssigned\t", source.opening):
        raise InputError(
            "This is featureCounts' summary, not a count table.", "Read the file without .summary."
        )
    grid = read_grid(source)
    return replace(grid, columns=pd.Index(sample_names(list(grid.columns)))).table()


def read_estimates(source: TableFile) -> AnnData:
    """One sample's estimated reads, named after the folder if the tool fixes the file's name."""
    grid = read_grid(replace(source, decimal="."))
    if (chosen := grid.columns.isin(_ESTIMATES)).sum() != 1:
        raise InputError(f"Expected one column of estimated reads: {' or '.join(_ESTIMATES)}.")
    (name,) = sample_names([source.name])
    name = source.path.absolute().parent.name if name in _FIXED_NAMES else name
    grid = replace(grid.take_columns(chosen), columns=pd.Index([name]))
    return grid.table(units=ESTIMATED_COUNTS)
