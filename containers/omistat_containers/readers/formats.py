"""Recognise a file's format by its content, and hand it to its reader."""

import re
from collections.abc import Callable
from typing import Literal, TypeAlias

import h5py

from omistat_containers.errors import InputError
from omistat_containers.readers import (
    biom,
    featurecounts,
    genotypes,
    geo,
    kraken,
    metaphlan,
    mothur,
    qiime2,
    rds,
    stored,
)
from omistat_containers.readers.delimited import Grid, read_grid
from omistat_containers.readers.excel import as_text
from omistat_containers.readers.source import Source
from omistat_containers.selection import Container

Format: TypeAlias = Literal[
    "table", "biom", "qza", "metaphlan", "kraken", "bracken", "mothur", "featurecounts", "geo",
    "rds", "vcf", "plink", "h5ad", "h5mu", "zarr",
]  # fmt: skip

READERS: dict[str, Callable[[Source], Container | Grid]] = {
    "table": read_grid,
    "biom": biom.read_biom,
    "qza": qiime2.read_qza,
    "metaphlan": metaphlan.read_metaphlan,
    "kraken": kraken.read_report,
    "bracken": kraken.read_bracken,
    "mothur": mothur.read_shared,
    "featurecounts": featurecounts.read_featurecounts,
    "geo": geo.read_series,
    "rds": rds.read_rds,
    "vcf": genotypes.read_vcf,
    "plink": genotypes.read_plink,
    "h5ad": stored.read_hdf5,
    "h5mu": stored.read_hdf5,
    "zarr": stored.read_zarr,
}

_SIGNATURES = {
    "vcf": r"\A(##fileformat=VCF|BCF\x02)",
    "biom": r'\A\s*\{\s*"',
    "geo": r"^!(Series_|Sample_|series_matrix)",
    "mothur": r"^\W*label\W+Group\W+num(Otus|ASVs)",
    "featurecounts": r"^\W*Geneid\W+Chr\W+Start|\AStatus\t.*\nAssigned\t",
    "bracken": r"^\W*name\W+taxonomy_id\W+taxonomy_lvl",
    "kraken": r"\A(#.*\n|\s*\n)* *[\d.,]+(\t\d+){2,}\t([URDKPCOFGS]\d*|-)\t\d+\t *[^\d\s]",
    "metaphlan": r'\A#mpa_v|^["#]?clade_name\W|^"?[dk]__[^|\t,;\n]+\|[a-z]__[^\t,;\n]*[\t,;] *"?\d',
}


def read_file(source: Source, name: str | None) -> tuple[str, Container | Grid]:
    """The format of a file, unless it is named, and what its reader finds."""
    if source.path.is_dir():
        return "zarr", stored.read_zarr(source)
    if qiime2.is_artifact(source):
        name = name or "qza"
    else:
        source = as_text(source)
    name = name or _recognise(source)
    if name != "table" and not source.row_ids:
        raise InputError(f"The format {name!r} has ids of its own. Leave out row_ids=False.")
    return name, READERS[name](source)


def _recognise(source: Source) -> str:
    if source.head.startswith((b"\x89HDF", b"MuData")):
        with h5py.File(source.plain) as file:
            return "biom" if "observation" in file else "h5mu" if "mod" in file else "h5ad"
    if source.head.startswith(b"\x6c\x1b\x01") or source.path.suffix in (".bim", ".fam"):
        return "plink"
    if source.is_r_object:
        return "rds"
    if re.match(r">\S.*\n[A-Za-z*-]+\n|@\S.*\n[A-Za-z]+\n\+", source.opening):
        raise InputError("These are sequences, not a table. Count them with om.io.count_kmers.")
    if re.match(r"[CU]\t\S+\t\d+\t[\d|]+\t\w+:\d", source.opening):
        raise InputError("This is Kraken's list of reads. Use the file that --report writes.")
    if re.match(r"OTU\tSize\tTaxonomy", source.opening):
        raise InputError(
            "This is mothur's taxonomy. Pass it as taxonomy=, beside the .shared file."
        )
    if re.match(r"\s*\(.*\)[^\t\n]*;\s*\Z", source.opening):
        raise InputError("This is a tree. Pass it as tree=, beside a table of counts.")
    found = (name for name, sign in _SIGNATURES.items() if re.search(sign, source.opening, re.M))
    return next(found, "table")
