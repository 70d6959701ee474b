"""`omistat demo`: every method on simulated data, in one report."""

import argparse
from dataclasses import replace

from omistat._methods import METHODS
from omistat.cli import terminal
from omistat.cli.running import Options, add_output, prepare_output
from omistat.reporting import script
from omistat.reporting.document import render
from omistat.reporting.files import write_container, write_table
from omistat.reporting.results import REPORT
from omistat.reporting.sections import sections_of
from omistat_containers.staging import staged

_KINDS = ("tsv", "png", "h5ad", "h5mu")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the demo's options."""
    add_output(parser, default="omistat-demo")


def run(options: Options) -> None:
    """Write the report and, for each method, its table, its first plot and its container."""
    examples = [(method, method.example) for method in METHODS if method.example]
    files = [f"{method.name}.{kind}" for method, _ in examples for kind in _KINDS]
    folder = prepare_output(options, [REPORT, *files])
    print("Analysing simulated data. The first run also compiles omistat's kernels.\n", flush=True)
    done = []
    with staged(folder, overwrite=options["overwrite"], outdated=files) as stage:
        for method, example in examples:
            data = script.run([example.data])
            method.function(data, **example.arguments)
            (section,) = sections_of(data, method.name)
            terminal.show(replace(section, findings=section.findings[:1]), with_table=False)
            terminal.show_warnings(section.warnings)
            write_table(section.table, stage / f"{method.name}.tsv")
            write_container(data, stage / method.name)
            for figure in section.figures[:1]:
                (stage / f"{method.name}.png").write_bytes(figure.files["png"])
            done.append(section)
        html = render(done, "omistat demo: the methods on simulated data")
        (stage / REPORT).write_text(html, encoding="utf-8")
    print(f"Open {folder / REPORT}. Each method's table, data and a plot are beside it.")
