"""Recognise a file's format by its content, and hand it to its reader."""

import re
from collections.abc import Callable
from itertools import islice
from typing import Literal, TypeAlias

import h5py

from omistat_containers.errors import InputError
from omistat_containers.messages import Argument, Function, Sentence
from omistat_containers.readers import (
    biom,
    genotypes,
    geo,
    humann,
    kraken,
    metaphlan,
    mothur,
    qiime2,
    rds,
    rnaseq,
    stored,
)
from omistat_containers.readers.excel import as_text
from omistat_containers.readers.grid import Grid
from omistat_containers.readers.long import read_long
from omistat_containers.readers.source import TableFile, library_at_work
from omistat_containers.readers.text.columns import column_roles
from omistat_containers.readers.text.header import find_layout
from omistat_containers.readers.text.numbers import grid_of
from omistat_containers.selection import Container

Format: TypeAlias = Literal[
    "table", "biom", "qza", "metaphlan", "humann", "kraken", "bracken", "mothur", "featurecounts",
    "estimates", "geo", "rds", "vcf", "plink", "h5ad", "h5mu", "zarr",
]  # fmt: skip


def _read_table(source: TableFile) -> Container | Grid:
    layout = find_layout(source)
    table = read_long(layout) if source.row_ids else None
    return grid_of(column_roles(layout)) if table is None else table


READERS: dict[str, Callable[[TableFile], Container | Grid]] = {
    "table": _read_table,
    "biom": biom.read_biom,
    "qza": qiime2.read_qza,
    "metaphlan": metaphlan.read_metaphlan,
    "humann": humann.read_humann,
    "kraken": kraken.read_report,
    "bracken": kraken.read_bracken,
    "mothur": mothur.read_shared,
    "featurecounts": rnaseq.read_featurecounts,
    "estimates": rnaseq.read_estimates,
    "geo": geo.read_series,
    "rds": rds.read_rds,
    "vcf": genotypes.read_vcf,
    "plink": genotypes.read_plink,
    "h5ad": stored.read_hdf5,
    "h5mu": stored.read_hdf5,
    "zarr": stored.read_zarr,
}

_SIGNED_LINES = 100
_SIGNATURES = {
    "vcf": r"\A(##fileformat=VCF|BCF\x02)",
    "biom": r'\A\s*\{\s*"',
    "geo": r"!(Series_|Sample_|series_matrix)",
    "mothur": r"\W*label\W+Group\W+num(Otus|ASVs)",
    "featurecounts": r"\W*Geneid\W+Chr\W+Start|\AStatus\t.*\nAssigned\t",
    "estimates": r"\A.*\W(EffectiveLength|eff(ective)?_length)\W.*(NumReads|e\w+_counts?)\b",
    "humann": r'\A"?# ?(Pathway|Gene Family)|"?((READS_)?UNMAPPED|UNINTEGRATED)"?[\t,;] *"?\d',
    "bracken": r"\W*name\W+taxonomy_id\W+taxonomy_lvl",
    "kraken": r"\A(#.*\n|\s*\n)* *[\d.,]+(\t\d+){2,}\t([URDKPCOFGS]\d*|-)\t\d+\t *[^\d\s]",
    "metaphlan": r'\A#mpa_v|["#]?clade_name\W|"?[dk]__[^|\t,;\n]+\|[a-z]__[^\t,;\n]*[\t,;] *"?\d',
}
_NO_TABLES: dict[str, tuple[str, Sentence]] = {
    r">\S.*\n[A-Za-z*-]+\n|@\S.*\n[A-Za-z]+\n\+": (
        "These are sequences, not a table.",
        ("Count them with ", Function("io.count_kmers"), "."),
    ),
    r"[CU]\t\S+\t\d+\t[\d|]+\t\w+:\d": (
        "This is Kraken's list of reads.",
        "Use the file that Kraken's --report writes.",
    ),
    r"OTU\tSize\tTaxonomy": (
        "This is mothur's taxonomy.",
        ("Give it as ", Argument("taxonomy"), ", beside the .shared file."),
    ),
    r"\s*(\[.*?\]\s*)?\(.*\)[^\t\n]*;\s*\Z": (
        "This is a tree.",
        ("Give it as ", Argument("tree"), ", beside a table of counts."),
    ),
}


def read_file(source: TableFile, name: str | None) -> tuple[str, Container | Grid]:
    """The format of a file, unless it is named, and what its reader finds."""
    if source.path.is_dir():
        return "zarr", stored.read_zarr(source)
    if qiime2.is_artifact(source):
        name = name or "qza"
    else:
        source = as_text(source)
    name = name or _recognise(source)
    if name != "table" and not source.row_ids:
        raise InputError(
            f"The format {name!r} has ids of its own.",
            ("Leave out ", Argument("row_ids", False), "."),
        )
    return name, READERS[name](source)


def _recognise(source: TableFile) -> str:
    if source.head.startswith((b"\x89HDF", b"MuData")):
        with library_at_work(), h5py.File(source.plain) as file:
            return "biom" if "observation" in file else "h5mu" if "mod" in file else "h5ad"
    if source.head.startswith(b"\x6c\x1b\x01") or source.path.suffix in (".bim", ".fam"):
        return "plink"
    if source.is_r_object:
        return "rds"
    for sign, (cause, remedy) in _NO_TABLES.items():
        if re.match(sign, source.opening):
            raise InputError(cause, remedy)
    # Matching at the starts of lines is ten times as fast as searching for them.
    starts = [0, *(end.end() for end in islice(re.finditer("\n", source.opening), _SIGNED_LINES))]
    signs = ((name, re.compile(sign)) for name, sign in _SIGNATURES.items())
    found = (name for name, sign in signs if any(sign.match(source.opening, i) for i in starts))
    return next(found, "table")
