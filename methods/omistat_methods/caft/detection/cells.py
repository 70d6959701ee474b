"""The non-zero values of a table. A zero scores 0 whatever the thinning, so it needs no work."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.caft.detection.design import ColumnDesign
from omistat_methods.preprocessing.composition import sorted_runs

WORTH_THREADS = 2**19  # cells; on fewer, threads lose more by waiting for Python than they gain
# In cells. Small blocks stay in the processor's cache; threads need longer steps.
_BLOCK_COST, _THREADED_BLOCK_COST = 2**13, 2**15
_ZEROS_PER_CELL = 8  # as costly as one non-zero value, in the steps that spread values out
_PRIOR_TAXA = 3  # shrinks the size of a sample with few taxa towards its total


@dataclass(frozen=True)
class Cells:
    """A block of taxa, one after the other. Arrays have cells or taxa along their last axis."""

    n_samples: int
    carriers: Ints
    """The number of cells of each taxon, which is never 0."""
    sample: Ints
    value: Floats

    @cached_property
    def starts(self) -> Ints:
        """Where each taxon's cells begin, and last their number."""
        return np.concatenate([[0], np.cumsum(self.carriers)])

    def total(self, values: Floats) -> Floats:
        """Sums by taxon."""
        return np.add.reduceat(values, self.starts[:-1], axis=-1)

    def by_cell(self, by_taxon: Floats) -> Floats:
        """Each cell's entry of an array by taxon."""
        return np.repeat(by_taxon, self.carriers, axis=-1)

    def matrix(self, values: Floats) -> Floats:
        """Scores × cells as samples × (scores × taxa), or one score as samples × taxa."""
        rows, n_taxa = np.atleast_2d(values), len(self.carriers)
        spread = np.zeros((len(rows), n_taxa * self.n_samples))
        places = np.repeat(np.arange(n_taxa) * self.n_samples, self.carriers) + self.sample
        for target, row in zip(spread, rows, strict=True):
            target[places] = row
        return spread.reshape(-1, self.n_samples).T

    def quartiles(self, values: Floats) -> Floats:
        """For every cell, its taxon's lower and upper quartile of `values`."""
        places = np.array([self.carriers // 4, 3 * self.carriers // 4])
        parts = [
            rows[np.arange(len(rows)), places[:, taxa]]
            for taxa, rows in sorted_runs(values, self.starts)
        ]
        return self.by_cell(np.hstack(parts))

    def kept(self, slopes: Floats, design: ColumnDesign) -> Floats:
        """`design.kept` for every cell, with a slope per taxon."""
        exponent = self.by_cell(design.anchor(slopes))
        exponent -= design.x[self.sample]
        exponent *= self.by_cell(slopes)
        return np.exp(np.minimum(exponent, 0, out=exponent), out=exponent)

    def take(self, taxa: Bools) -> tuple[Self, Ints]:
        """Some of the taxa, and the positions of their cells."""
        used = np.flatnonzero(np.repeat(taxa, self.carriers))
        part = type(self)(self.n_samples, self.carriers[taxa], self.sample[used], self.value[used])
        return part, used


def split_cells(values: sparse.csc_array) -> list[Cells]:
    """Blocks of about equal cost, which depend on the table alone."""
    n, starts = values.shape[0], values.indptr
    carriers = np.diff(starts).astype(np.int64)
    cost = np.cumsum(np.maximum(carriers, n / _ZEROS_PER_CELL))
    each = _BLOCK_COST if values.nnz < WORTH_THREADS else _THREADED_BLOCK_COST
    shares = np.linspace(0, cost[-1], max(1, round(cost[-1] / each)) + 1)
    edges = np.unique(np.searchsorted(cost, shares, side="right"))
    return [
        Cells(n, carriers[first:last], values.indices[part].astype(np.int64), values.data[part])
        for first, last in itertools.pairwise(edges)
        for part in [slice(starts[first], starts[last])]
    ]


def log_sizes(blocks: list[Cells], totals: Floats) -> Floats:
    """How far a sample's values lie above their taxa's usual ones. A bloom hardly moves it."""
    n = len(totals)
    excess, n_taxa = np.zeros(n), np.zeros(n)
    for cells in blocks:
        logs = np.log(cells.value / totals[cells.sample])
        logs -= cells.by_cell(cells.total(logs) / cells.carriers)
        excess += np.bincount(cells.sample, logs, n)
        n_taxa += np.bincount(cells.sample, minlength=n)
    sizes = np.log(totals) + excess / (n_taxa + _PRIOR_TAXA)
    return sizes - sizes.mean()
