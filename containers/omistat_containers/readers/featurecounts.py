"""The count tables of featureCounts."""

import re
from dataclasses import replace

import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError
from omistat_containers.readers.delimited import read_grid
from omistat_containers.readers.source import Source, sample_names


def read_featurecounts(source: Source) -> AnnData:
    """Counts, with the genes' positions and lengths in `var`."""
    if re.match(r"Status\t.*\nAssigned\t", source.opening):
        raise InputError(
            "This is featureCounts' summary, not a count table. Read the file without .summary."
        )
    grid = read_grid(source)
    return replace(grid, columns=pd.Index(sample_names(list(grid.columns)))).table()
