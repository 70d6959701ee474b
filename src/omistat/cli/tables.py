"""The commands that analyse a table: caft, survbal, famt and ascend."""

import argparse
import inspect
from pathlib import Path

from omistat import io, pp, tl
from omistat.cli.options import Function, add_options, keywords
from omistat.cli.running import Options, add_output, add_scheduler, analyse
from omistat_containers.errors import InputError
from omistat_containers.selection import Container

_TRANSFORMS: dict[str, Function] = {"log-cpm": pp.log_cpm, "clr": pp.clr}
_TIERS = ("background", "foreground")


def configure(
    function: Function,
    parser: argparse.ArgumentParser,
    *,
    without: tuple[str, ...] = (),
    metavar: str = "TABLE",
    about: str = "The table in any format that omistat reads, or a profile per sample.",
) -> argparse._ArgumentGroup:
    """Add the table, how to read it, the output and the options of a `tl` function."""
    parser.add_argument("inputs", type=Path, nargs="+", metavar=metavar, help=about)
    add_output(parser)
    analysis = parser.add_argument_group("analysis")
    add_options(analysis, function, without=without)
    add_scheduler(analysis, function)
    taken = inspect.signature(function).parameters  # such as `missing`, which then serves both
    add_options(parser.add_argument_group("reading"), io.read, without=taken)
    return analysis


def run(function: Function, options: Options) -> None:
    """Analyse the table as it is read."""
    analyse(function, read, options)


def configure_famt(parser: argparse.ArgumentParser) -> None:
    """Add FAMT's options, and the ways to prepare a table for it."""
    configure(tl.famt, parser).add_argument(
        "--one-sample",
        action="store_true",
        default=None,
        help="Test means against 0, in place of --test.",
    )
    group = parser.add_argument_group("preparation")
    group.add_argument(
        "--transform",
        choices=_TRANSFORMS,
        help="Put counts on a log scale: log-cpm for RNA-seq, clr for a microbiome.",
    )
    group.add_argument(
        "--impute",
        action="store_true",
        default=None,
        help="Fill gaps in the table from the nearest features.",
    )


def run_famt(options: Options) -> None:
    """Prepare the table as asked, and analyse it."""
    if bool(options["one_sample"]) == bool({"test", "contrast"} & options.keys()):
        raise InputError("Say what to test: give --test or --contrast, or else --one-sample.")
    analyse(tl.famt, _read_prepared, options)


def configure_ascend(parser: argparse.ArgumentParser) -> None:
    """Add ASCEND's options. With two tables, the tiers need no names."""
    about = "The background table and then the foreground table, or one file that holds both."
    analysis = configure(tl.ascend, parser, without=_TIERS, about=about)
    for tier, example in zip(_TIERS, ("genotypes", "expression"), strict=True):
        analysis.add_argument(
            f"--{tier}",
            default=tier,
            metavar="NAME",
            help=f"The name of the {tier} tier, such as {example}: in a single file, the "
            "modality or the value of --tier. (default: %(default)s)",
        )


def run_ascend(options: Options) -> None:
    """Analyse two tables, or one file that holds both tiers."""
    analyse(tl.ascend, _read_tiers, options)


def inputs(options: Options) -> Path | list[Path]:
    """The one input, or the list of several."""
    paths = options["inputs"]
    return paths if len(paths) > 1 else paths[0]


def read(options: Options) -> Container:
    """The table with its metadata, taxonomy and tree."""
    return io.read(inputs(options), **keywords(io.read, options))


def _read_prepared(options: Options) -> Container:
    steps = [_TRANSFORMS[options["transform"]]] if options["transform"] else []
    steps += [pp.impute_knn] if options["impute"] else []
    if steps and "layer" in options:
        raise InputError("--transform and --impute change X, so they cannot go with --layer.")
    data = read(options)
    for step in steps:
        step(data, mod=options.get("mod"))
    return data


def _read_tiers(options: Options) -> Container:
    paths, names = options["inputs"], [options[tier] for tier in _TIERS]
    if len(paths) == 1:
        return read(options)
    if len(paths) > 2 or names[0] == names[1]:
        raise InputError("Give two tables, the background and then the foreground, named apart.")
    tables = {n: read({**options, "inputs": [path]}) for n, path in zip(names, paths, strict=True)}
    return io.combine(tables, missing=options.get("missing", "raise"))
