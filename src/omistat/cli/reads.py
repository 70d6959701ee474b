"""The commands that take sequence files: kmers, quantify and topics."""

import argparse
import inspect
import re
from functools import partial
from pathlib import Path

from anndata import AnnData

from omistat import io
from omistat.cli import tables
from omistat.cli.options import AnyFunction, add_options, flag, keywords, speller
from omistat.cli.running import (
    Options,
    add_output,
    add_scheduler,
    analyse,
    call,
    finish,
    prepare_output,
)
from omistat.reporting.sections import Section, parameter_texts
from omistat_containers.errors import InputError, counted, gather_warnings, listing
from omistat_containers.selection import Container
from omistat_containers.version import __version__
from omistat_methods.common.method import Method
from omistat_methods.kmer_topics.counting.genome_files import SEQUENCE_SUFFIX
from omistat_methods.kmer_topics.tool.bin_reads import checked_bin_folder

_READS = (
    "FASTQ or FASTA files, plain or compressed; a folder of them; or a sample sheet with ids in "
    "its first column, and files or metadata in the others."
)
_SHEET_BYTES = 4096


def configure(function: AnyFunction, parser: argparse.ArgumentParser) -> None:
    """Add the reads, the output and the options of an `io` function."""
    parser.add_argument("inputs", type=Path, nargs="+", metavar="READS", help=_READS)
    add_output(parser)
    group = parser.add_argument_group("analysis")
    add_options(group, function)
    add_scheduler(group, function)


def run_kmers(options: Options) -> None:
    """Count k-mers."""
    folder = prepare_output(options)
    with gather_warnings() as warnings:
        adata = call(io.count_kmers, tables.inputs(options), options)
    texts = [message.worded(speller(options["flags"])) for message in warnings]
    finish(adata, _counts_section(adata, texts), folder, options)


def configure_method(method: Method, parser: argparse.ArgumentParser) -> None:
    """Add the options of a method that takes reads."""
    configure(method.function, parser)
    add_options(parser.add_argument_group("presentation"), method.contents)


def run_method(method: Method, options: Options) -> None:
    """Analyse reads."""
    analyse(method, tables.inputs, options)


def configure_either(method: Method, parser: argparse.ArgumentParser) -> None:
    """Add the options for a table, and those for counting reads first."""
    tables.configure(
        method, parser, metavar="INPUT", about=f"A table of counts. Or reads: {_READS}"
    )
    group = parser.add_argument_group("counting, if the input is reads")
    group.add_argument(
        "--reads",
        action="store_true",
        default=None,
        help="Take the input as reads where that cannot be recognised, as for an xlsx sheet.",
    )
    add_options(group, io.count_kmers, without=_names(method.function) | _names(io.read))
    parser.add_argument_group("binning, if the input is reads").add_argument(
        "--bins",
        nargs="?",
        type=Path,
        const=True,
        metavar="DIR",
        help="Also write each genome's reads, ready for an assembler: to DIR, or else to the "
        "folder bins in --out. Existing bins are never replaced.",
    )


def run_either(method: Method, options: Options) -> None:
    """Analyse a table, or the k-mers of reads."""
    read = partial(_table_or_kmers, method)
    if not (bins := options["bins"]):
        return analyse(method, read, options)
    if not _is_reads(options):
        raise InputError("The input is a table, and --bins needs the reads.", "Give the reads.")
    folder = checked_bin_folder(options["out"] / "bins" if bins is True else bins)
    return analyse(method, read, options, partial(_write_bins, folder, options))


def _write_bins(folder: Path, options: Options, data: Container) -> list[str]:
    table = io.bin_reads(data, tables.inputs(options), folder, key=options.get("key_added"))
    n_binned = int(table.to_numpy().sum())
    share = n_binned / (n_binned + sum(table.attrs["unbinned"].values()))
    bins = counted(int(table.any().sum()), "bin")
    return [f"Wrote {n_binned:,} fragments ({share:.1%}) to {bins} in the folder {folder.name!r}."]


def _is_reads(options: Options) -> bool:
    return options["reads"] or _looks_like_reads(options["inputs"][0])


def _names(function: AnyFunction) -> set[str]:
    return set(list(inspect.signature(function).parameters)[1:])


def _table_or_kmers(method: Method, options: Options) -> Container:
    is_reads = _is_reads(options)
    used, unused = (io.count_kmers, io.read) if is_reads else (io.read, io.count_kmers)
    if idle := keywords(unused, options).keys() - _names(used) - _names(method.function):
        kind = "reads" if is_reads else "a table"
        raise InputError(f"The input is {kind}, so leave out {listing(map(flag, sorted(idle)))}.")
    if not is_reads:
        return tables.read(options)
    # The model applies `min_count` itself.
    counting = {name: value for name, value in options.items() if name != "min_count"}
    return call(io.count_kmers, tables.inputs(options), counting)


def _looks_like_reads(path: Path) -> bool:
    if path.is_dir():
        return any(SEQUENCE_SUFFIX.search(file.name) for file in path.iterdir())
    if SEQUENCE_SUFFIX.search(path.name) or not path.is_file():
        return bool(SEQUENCE_SUFFIX.search(path.name))
    with path.open("rb") as file:
        _, *rows = file.read(_SHEET_BYTES).replace(b"\0", b"").decode("latin-1").split("\n")
    # A table may have files' names as ids, but only a sheet has them among its values.
    cells = (cell.strip(' "\r') for row in rows for cell in re.split(r"[,;\t]", row)[1:])
    return any(map(SEQUENCE_SUFFIX.search, cells))


def _counts_section(adata: AnnData, warnings: list[str]) -> Section:
    """Counting stores no run, so its report is put together here."""
    settings = {
        name: adata.uns["omistat"][name] for name in ("k", "canonical", "scaled", "min_count")
    }
    word = f"{'canonical' if settings['canonical'] else 'stranded'} {settings['k']}-mer"
    kept = []
    if settings["scaled"] > 1:
        kept.append(f"One k-mer in {settings['scaled']:,} was kept, chosen by hash.")
    if settings["min_count"] > 1:
        kept.append(f"Those seen fewer than {settings['min_count']:,} times in all were dropped.")
    size = f"{counted(adata.n_vars, f'distinct {word}')} in {counted(adata.n_obs, 'sample')}"
    totals = f"{adata.obs['n_reads'].sum():,} sequences, {adata.obs['n_bases'].sum():,} bases"
    return Section(
        title="k-mer counts",
        question=f"{word}s by sample",
        findings=[f"Counted {size} ({totals}).", *kept],
        figures=[],
        table=adata.obs.rename_axis("id" if "sample" in adata.obs else "sample"),
        order=None,
        legend="A row per sample. The counts themselves are in result.h5ad, for omistat topics.",
        warnings=warnings,
        parameters=parameter_texts(settings),
        methods=" ".join([f"{word.capitalize()}s were counted with omistat {__version__}.", *kept]),
    )
