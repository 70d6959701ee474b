"""`omistat demo`: every method on simulated data, in one report."""

import argparse
from dataclasses import replace

from omistat import tl
from omistat.cli import terminal
from omistat.cli.running import Options, add_output, prepare_output
from omistat.reporting import script
from omistat.reporting.document import render
from omistat.reporting.examples import EXAMPLES
from omistat.reporting.files import staged, write_container, write_table
from omistat.reporting.results import REPORT
from omistat.reporting.sections import sections_of

_FILES = [f"{method}.{kind}" for method in EXAMPLES for kind in ("tsv", "png", "h5ad", "h5mu")]


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the demo's options."""
    add_output(parser, default="omistat-demo")


def run(options: Options) -> None:
    """Write the report and, for each method, its table, its first plot and its container."""
    folder = prepare_output(options, [REPORT, *_FILES])
    print("Analysing simulated data. The first run also compiles omistat's kernels.\n", flush=True)
    done = []
    with staged(folder) as stage:
        for method, example in EXAMPLES.items():
            data = script.run([example.data])
            getattr(tl, method)(data, **example.arguments)
            (section,) = sections_of(data, method)
            terminal.show(replace(section, findings=section.findings[:1]), with_table=False)
            terminal.show_warnings(section.warnings)
            write_table(section.table, stage / f"{method}.tsv")
            write_container(data, stage / method)
            (stage / f"{method}.png").write_bytes(section.figures[0].png)
            done.append(section)
        html = render(done, "omistat demo: five methods on simulated data")
        (stage / REPORT).write_text(html, encoding="utf-8")
    print(f"Open {folder / REPORT}. Each method's table, data and a plot are beside it.")
