"""A plain table as the file has it, before it is known which way the samples run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Array
from omistat_containers.errors import InputError, listing
from omistat_containers.messages import Argument
from omistat_containers.readers.tables import new_table
from omistat_containers.taxonomy import LINEAGE_HEADINGS, RANKS

ANNOTATIONS = frozenset(
    {*LINEAGE_HEADINGS, *RANKS, "ncbitaxid", "cladetaxid", "taxid", "taxonomyid", "taxonomylvl"}
    | {"confidence", "sequence", "name", "description", "additionalspecies", "coverage", "symbol"}
    | {"genename", "genesymbol", "entrezid", "length", "chr", "start", "end", "strand", "rank"}
    | {"idlineage", "ranklineage"}
)
"""Headings of columns that describe the rows, even when they hold numbers."""


@dataclass(frozen=True)
class Grid:
    """Numbers, with the ids and annotations around them."""

    values: Any
    rows: pd.DataFrame
    """The rows' annotations, indexed by id."""
    columns: pd.Index
    corner: str = ""
    """The heading above the rows' ids."""
    annotation_places: Sequence[int] = ()
    """For each annotation, how many columns of numbers precede it in the file."""

    def take_rows(self, rows: Array) -> Self:
        """Some of the rows, by mask or position."""
        return replace(self, values=self.values[rows], rows=self.rows.iloc[rows])

    def take_columns(self, columns: Array) -> Self:
        """Some of the columns, by mask or position."""
        return replace(self, values=self.values[:, columns], columns=self.columns[columns])

    def with_ids_from(self, annotation: str) -> Self:
        """The grid if an annotation has the rows' ids, and the supposed ids are numbers of data."""
        values = np.column_stack([self.rows.index.astype(float), self.values])
        return type(self)(
            values, self.rows.set_index(annotation), self.columns.insert(0, self.corner)
        )

    def table(self, *, samples_in_rows: bool = False, units: str | None = None) -> AnnData:
        """The AnnData."""
        if samples_in_rows:
            return new_table(self.values, self.rows, self.columns, units=units)
        return new_table(self.values.T, self.columns, self.rows, units=units)


def no_numbers(names: Iterable[object]) -> InputError:
    """The error for a table that holds only text."""
    return InputError(
        f"There are no columns of numbers, only {listing(names)}. This looks like metadata, as "
        "when the files are swapped.",
        ("Give it as ", Argument("metadata"), ", beside a table of counts."),
    )
