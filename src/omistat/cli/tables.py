"""The commands that analyse a table, or two."""

import argparse
import inspect
from functools import partial
from pathlib import Path

from omistat import io
from omistat.cli.options import add_options, flag, keywords
from omistat.cli.running import Options, add_output, add_scheduler, analyse
from omistat.reporting import script
from omistat.reporting.preparation import TRANSFORMS, preparation
from omistat_containers.errors import InputError
from omistat_containers.selection import Container
from omistat_methods.common.method import Method

_TABLE = "The table in any format that omistat reads, or a profile per sample."
_OF_TAXA = ("taxonomy", "tree", "rank")


def configure(
    method: Method, parser: argparse.ArgumentParser, *, metavar: str = "TABLE", about: str = _TABLE
) -> None:
    """Add the tables, how to read and prepare them, the output and the method's options."""
    if method.tables:
        about = "The {} table and then the {}, or one file that holds both.".format(*method.tables)
    parser.add_argument("inputs", type=Path, nargs="+", metavar=metavar, help=about)
    add_output(parser)
    analysis = parser.add_argument_group("analysis")
    add_options(analysis, method.function, without=method.tables)
    add_scheduler(analysis, method.function)
    for name in method.tables:
        about = f"The name of the {name} table; in a single file, its modality."
        analysis.add_argument(flag(name), default=name, metavar="NAME", help=about)
    if method.tables:
        about = "A table that gives each table's own sample ids a shared one."
        analysis.add_argument(
            "--sample-map", type=Path, metavar="FILE", default=argparse.SUPPRESS, help=about
        )
    if method.one_sample:
        about = "Test means against 0, in place of --test."
        analysis.add_argument("--one-sample", action="store_true", default=None, help=about)
    taken = inspect.signature(method.function).parameters  # such as `missing`, which serves both
    presentation = parser.add_argument_group("presentation")
    add_options(presentation, method.contents, without=taken)
    about = "A feature annotation, such as gene symbols, to name features by in plots and findings."
    presentation.add_argument("--name-by", metavar="NAME", help=about)
    add_options(parser.add_argument_group("reading"), io.read, without=taken)
    if method.prepares:
        add = parser.add_argument_group("preparation").add_argument
        about = "Put counts on a log scale first: log-cpm for RNA-seq, clr for a microbiome."
        add("--transform", choices=TRANSFORMS, help=about)
        about = "Fill gaps in the table from the nearest features."
        add("--impute", action="store_true", default=None, help=about)


def run(method: Method, options: Options) -> None:
    """Read the tables, prepare them as asked, and analyse them."""
    is_tested = bool({"test", "contrast"} & options.keys())
    if method.one_sample and bool(options["one_sample"]) == is_tested:
        raise InputError("Say what to test: give --test or --contrast, or else --one-sample.")
    analyse(method, partial(_read_both, method) if method.tables else _read_prepared, options)


def inputs(options: Options) -> Path | list[Path]:
    """The one input, or the list of several."""
    paths = options["inputs"]
    return paths if len(paths) > 1 else paths[0]


def read(options: Options) -> Container:
    """The table with its metadata, taxonomy and tree."""
    return io.read(inputs(options), **keywords(io.read, options))


def _read_prepared(options: Options) -> Container:
    steps = preparation(options.get("transform"), options.get("impute"), options.get("mod"))
    if steps and "layer" in options:
        raise InputError("--transform and --impute change X, so they cannot go with --layer.")
    return script.run(steps, read(options))


def _read_both(method: Method, options: Options) -> Container:
    paths, names = options["inputs"], [options[name] for name in method.tables]
    if len(paths) == 1:
        if "sample_map" in options:
            raise InputError("--sample-map joins two files.", "Give both, or leave it out.")
        return read(options)
    if len(paths) > 2 or names[0] == names[1]:
        order = "the {} and then the {}".format(*method.tables)
        raise InputError(f"Give two tables, {order}, named apart.")
    # With a map, the metadata are by shared id, and so belong to the pair.
    of_pair = {"sample_map", "metadata"} & options.keys() if "sample_map" in options else set()
    tables = {}
    for name, path in zip(names, paths, strict=True):
        others = {*of_pair, *(() if name == options[method.host] else _OF_TAXA)}
        tables[name] = read({**{k: options[k] for k in options.keys() - others}, "inputs": [path]})
    return io.combine(tables, missing="keep", **{name: options[name] for name in of_pair})
