"""The commands: one for each method that declares one, and those that are no analysis."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from omistat import io
from omistat._methods import METHODS
from omistat.cli import demo, reads, serving, tables
from omistat.cli.running import Options
from omistat_methods.common.method import Command


@dataclass(frozen=True)
class Entry:
    """One word after `omistat`."""

    help: Command
    configure: Callable[[argparse.ArgumentParser], object]
    run: Callable[[Options], None]


_BY_INPUT = {
    "table": (tables.configure, tables.run),
    "reads": (reads.configure_method, reads.run_method),
    "table_or_reads": (reads.configure_either, reads.run_either),
}
_DEMO = Command(
    "Run the methods on simulated data and write one report.",
    "[options]",
    ["", "--out try-omistat"],
)
_KMERS = Command(
    "Count the k-mers of reads, into a table of samples by k-mers.",
    "READS... --out DIR [options]",
    ["reads/*.fastq.gz --out counts", "samples.csv --k 31 --scaled 1000 --out counts"],
)
_APP = Command(
    "Open the analyses in a browser, with no code to write.",
    "[options]",
    ["", "--port 8080 --max-upload 1000"],
)


def commands() -> dict[str, Entry]:
    """Every command by its name."""
    analyses = {
        method.name.replace("_", "-"): Entry(
            method.command, partial(configure, method), partial(run, method)
        )
        for method in METHODS
        if method.command is not None
        for configure, run in [_BY_INPUT[method.takes]]
    }
    return {
        "demo": Entry(_DEMO, demo.configure, demo.run),
        **analyses,
        "kmers": Entry(_KMERS, partial(reads.configure, io.count_kmers), reads.run_kmers),
        "app": Entry(_APP, serving.configure, serving.run),
    }
