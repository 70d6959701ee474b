"""The three files that a command or the app hands back for one analysis."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mudata import MuData

from omistat.reporting.document import render
from omistat.reporting.files import write_container, write_table
from omistat.reporting.sections import Section
from omistat_containers.runs import Run, read_run
from omistat_containers.selection import Container
from omistat_containers.staging import staged
from omistat_methods.common.method import Method

TABLE, CONTAINER, REPORT = "results.tsv", "result", "report.html"
RESULT_FILES = (TABLE, f"{CONTAINER}.h5ad", f"{CONTAINER}.h5mu", REPORT)


def run_after(method: Method, data: Container, arguments: Mapping[str, Any]) -> Run:
    """The run that a method has just stored, among any older ones."""
    mod = arguments.get(method.host) if isinstance(data, MuData) else None
    return read_run(data, arguments.get("key_added", method.name), mod=mod)


def write_results(
    data: Container,
    section: Section,
    folder: Path,
    *,
    overwrite: bool = False,
    as_shown: bool = False,
) -> dict[str, Path]:
    """Write the `table`, the `container` and the `report`, or none of them if one fails.

    The table is the getter's, or else in the order in which pages show it.
    """
    with staged(folder, overwrite=overwrite, outdated=RESULT_FILES) as stage:
        write_table(section.arranged() if as_shown else section.table, stage / TABLE)
        container = write_container(data, stage / CONTAINER).name
        (stage / REPORT).write_text(render([section], "omistat report"), encoding="utf-8")
    return {"table": folder / TABLE, "container": folder / container, "report": folder / REPORT}
