"""Where features and markers lie, from `var` or a table, and which markers are cis to which."""

import os
import re
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.errors import InputError, blaming, check_size, counted, listing, warn
from omistat_containers.messages import Argument
from omistat_containers.readers.metadata import read_rows
from omistat_containers.selection import Selection, annotations

PositionTable: TypeAlias = str | os.PathLike[str] | pd.DataFrame | None

# Headings of VCF, PLINK, BED, GRanges, BioMart and UCSC: letters only, the preferred first.
_CHROMOSOME = (
    *("chromosome", "chrom", "chr", "seqnames", "seqname", "seqid", "contig"),
    *("chromosomename", "chromosomescaffoldname", "chrsnp"),
)
_START = ("start", "genestartbp", "startposition", "genestart", "chromstart", "txstart", "left")
_END = ("end", "geneendbp", "endposition", "geneend", "chromend", "txend", "right", "stop")
_POINT = ("position", "pos", "bp", "bpposition", "tss", "transcriptionstartsitetss")
_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_ROMAN = ["X" * (number // 10) + _UNITS[number % 10] for number in range(1, 40)]
_BED_COLUMNS = ("chromosome", "start", "end")
_LEAST_PLACED = 0.9  # a table for these very features lacks only a few


@dataclass(frozen=True)
class _Places:
    """A row per placed feature; a feature may have several, one per transcript for instance."""

    feature: Ints
    chromosome: Array
    start: Floats
    end: Floats


def cis_markers(
    features: Selection,
    markers: Selection,
    window: float,
    feature_table: PositionTable,
    marker_table: PositionTable,
) -> sparse.coo_array:
    """Features × markers: those within `window` of one another."""
    genes_from = _read(feature_table, "positions")
    genes = _places(features, genes_from, "positions")
    markers_from = _read(marker_table, "background_positions")
    if markers_from is None and _chromosome_column(annotations(markers.adata.var)) is None:
        markers_from = genes_from if _lists_any(genes_from, markers.features) else None
    sites = _places(markers, markers_from, "background_positions")
    names, codes = _shared_chromosomes(genes.chromosome, sites.chromosome)
    rows, columns = [], []
    for name in names:
        own, near = (np.flatnonzero(tier == name) for tier in codes)
        gene, site = _within(genes.start[own] - window, genes.end[own] + window, sites, near)
        rows.append(genes.feature[own][gene])
        columns.append(sites.feature[site])
    cells = np.concatenate(rows), np.concatenate(columns)
    if not len(cells[0]):
        raise InputError(
            f"No background feature lies within {window:,.10g} of a foreground feature.",
            ("Widen ", Argument("cis_window", bare=True), ", which is in the positions' units."),
            "Check that both tiers' positions are in the same units and genome build.",
            argument="cis_window",
        )
    shape = (features.matrix.shape[1], markers.matrix.shape[1])
    return sparse.coo_array((np.ones(len(cells[0]), bool), cells), shape=shape)


def _within(low: Floats, high: Floats, sites: _Places, near: Ints) -> tuple[Ints, Ints]:
    """The pairs of an interval and one of the sites `near` that overlaps it."""
    near = near[np.argsort(sites.start[near])]
    starts, longest = sites.start[near], (sites.end[near] - sites.start[near]).max()
    first = np.searchsorted(starts, low - longest)
    counts = np.searchsorted(starts, high, side="right") - first
    narrower = "Narrow ", Argument("cis_window", bare=True), "."
    check_size("The list of cis markers", 64 * counts.sum(), narrower)
    interval = np.repeat(np.arange(len(low)), counts)
    site = near[np.arange(len(interval)) + (first + counts - np.cumsum(counts))[interval]]
    overlaps = sites.end[site] >= low[interval]
    return interval[overlaps], site[overlaps]


def _read(table: PositionTable, argument: str) -> pd.DataFrame | None:
    if table is None or isinstance(table, pd.DataFrame):
        return table
    with blaming(argument=argument):
        text = read_rows(table)
    names, rows = list(text.columns), text.to_numpy().tolist()
    if len(names) > len(_BED_COLUMNS) and all(map(str.isdecimal, names[1:3])):
        names, rows = [*_BED_COLUMNS, *names[3:]], [names, *rows]  # BED has no heading
    return (
        pd.DataFrame(rows, dtype=object).reindex(columns=range(len(names))).set_axis(names, axis=1)
    )


def _places(tier: Selection, table: pd.DataFrame | None, argument: str) -> _Places:
    """From the table if there is one, or else from `var`."""
    what = "foreground" if argument == "positions" else "background"
    source = f"The table of the {what}'s positions"
    if table is None:
        table, source = annotations(tier.adata.var).iloc[tier.matrix.columns], f"The {what}"
        feature = np.arange(len(table))
    else:
        feature = _matched(table, tier.features, what, argument)
    chromosome, start, end = (
        _chromosome_column(table),
        _column(table, _START),
        _column(table, _END),
    )
    if start is None or end is None:
        start = end = next((c for c in (_column(table, _POINT), start) if c is not None), None)
    remedy = (
        "Give a table with the columns id, chromosome, and position or start and end, as ",
        Argument(argument),
        ".",
    )
    if chromosome is None or start is None or end is None:
        lacking = "chromosome" if chromosome is None else "position, or for start and end"
        raise InputError(
            f"{source} has no column for {lacking}. Its columns: {listing(table.columns, 12)}.",
            remedy,
            argument=argument,
        )
    ends = np.array([pd.to_numeric(c.astype(object), errors="coerce") for c in (start, end)], float)
    placed = (feature >= 0) & np.isfinite(ends).all(axis=0) & chromosome.notna().to_numpy()
    if not placed.any():
        raise InputError(
            f"{source} has no numbers in the column {start.name!r}: {listing(start, 3)}.",
            remedy,
            argument=argument,
        )
    _warn_of_unplaced(tier.features, np.isin(np.arange(len(tier.features)), feature[placed]), what)
    names = chromosome.to_numpy(object)[placed]
    return _Places(feature[placed], names, ends.min(axis=0)[placed], ends.max(axis=0)[placed])


def _warn_of_unplaced(features: pd.Index, placed: Bools, what: str) -> None:
    if placed.mean() < _LEAST_PLACED:
        warn(
            f"Found no position for {counted(int((~placed).sum()), f'{what} feature')} of "
            f"{len(placed):,}, so nothing is cis to them: {listing(features[~placed])}."
        )


def _column(table: pd.DataFrame, headings: tuple[str, ...]) -> pd.Series | None:
    own = [re.sub("[^a-z]", "", str(name).lower()) for name in table.columns]
    return next((table.iloc[:, own.index(name)] for name in headings if name in own), None)


def _chromosome_column(table: pd.DataFrame) -> pd.Series | None:
    return _column(table, _CHROMOSOME)


def _rows_of(table: pd.DataFrame, ids: pd.Index) -> Ints:
    """Each row's place in `ids`, or -1, by the column (or index) that names most of them."""
    coordinates = [_column(table, names) for names in (_CHROMOSOME, _START, _END, _POINT)]
    taken = [column.name for column in coordinates if column is not None]
    columns = [pd.Index(values) for name, values in table.items() if name not in taken]
    if not (columns and isinstance(table.index, pd.RangeIndex)):
        columns.insert(0, table.index.to_flat_index())
    bare = _unversioned(ids)
    found = [ids.get_indexer(column.astype(str)) for column in columns]
    if bare.is_unique:
        found += [bare.get_indexer(_unversioned(column.astype(str))) for column in columns]
    return max(found, key=lambda rows: len(np.unique(rows[rows >= 0])))


def _unversioned(ids: pd.Index) -> pd.Index:
    """Ensembl's ids come with and without a version."""
    return ids.str.replace(r"^(ENS[A-Z]*\d+)\.\d+$", r"\1", regex=True)


def _lists_any(table: pd.DataFrame | None, ids: pd.Index) -> bool:
    return table is not None and bool((_rows_of(table, ids) >= 0).any())


def _matched(table: pd.DataFrame, ids: pd.Index, what: str, argument: str) -> Ints:
    rows = _rows_of(table, ids)
    if not (rows >= 0).any():
        first_row = listing(table.iloc[:1].to_numpy(object).ravel(), 6)
        raise InputError(
            f"No column of the table of positions holds the {what}'s ids, such as "
            f"{listing(ids, 3)}. Its first row is {first_row}.",
            "Add a column with the same ids as in the data.",
            argument=argument,
        )
    return rows


def _shared_chromosomes(genes: Array, sites: Array) -> tuple[list[str], list[Array]]:
    """The chromosomes that both tiers have, and each tier's in one spelling."""
    codes = [_plain_chromosomes(names) for names in (genes, sites)]
    shared = sorted(set(codes[0]) & set(codes[1]))
    if not shared:
        raise InputError(
            f"The tiers share no chromosome: {listing(pd.unique(genes), 4)} against "
            f"{listing(pd.unique(sites), 4)}.",
            "Name the chromosomes alike in both.",
            argument="positions",
        )
    return shared, codes


def _plain_chromosomes(names: Array) -> Array:
    """chr01, 1.0 and I are all 1. X is 10 only among other Roman numerals."""
    level, distinct = pd.factorize(names)
    plain = pd.Index([str(name).strip().upper() for name in distinct])
    plain = plain.str.replace(r"^(CHROMOSOME|CHR)?[_ ]?0*(?=\w)|\.0$", "", regex=True)
    spellings = {"M": "MT", "MITO": "MT"}
    if plain.isin(set(_ROMAN) - {"X"}).any() and not plain.str.isdecimal().any():
        spellings |= {numeral: str(number) for number, numeral in enumerate(_ROMAN, 1)}
    return np.array([spellings.get(name, name) for name in plain], object)[level]
