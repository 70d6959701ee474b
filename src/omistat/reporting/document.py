"""Lay sections out as one HTML file that needs no network and no other file."""

import base64
import hashlib
import math
import platform
from collections.abc import Sequence
from datetime import date
from importlib import metadata, resources
from typing import Any

import pandas as pd

from omistat.reporting.sections import Section
from omistat_containers.version import __version__

MOST_ROWS, MOST_COLUMNS = 1000, 60

_LIBRARIES = ("anndata", "mudata", "numpy", "scipy", "pandas", "numba")


def render(sections: Sequence[Section], title: str) -> str:
    """The report's HTML. The template escapes every value."""
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    script = _asset("report.js")
    versions = {"omistat": __version__, "Python": platform.python_version()}
    return environment.from_string(_asset("report.html")).render(
        title=title,
        sections=sections,
        grid=_grid,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        versions=versions | {name: metadata.version(name) for name in _LIBRARIES},
        today=date.today().isoformat(),
    )


def cell_text(value: Any) -> str:
    """A value for reading: three significant digits, and nothing for a gap."""
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_float(value):
        return f"{value:.0f}" if 100 <= math.fabs(value) < 1e12 else f"{value:.3g}"
    return str(value)


def _grid(section: Section) -> dict[str, Any]:
    shown = section.top(MOST_ROWS, MOST_COLUMNS)
    limits = zip(section.table.shape, (MOST_ROWS, MOST_COLUMNS), ("rows", "columns"), strict=True)
    return {
        "columns": [(name, dtype.kind in "iuf") for name, dtype in shown.dtypes.items()],
        "rows": [list(map(cell_text, row)) for row in shown.itertuples(index=False, name=None)],
        "cuts": [f"{most:,} of {size:,} {what}" for size, most, what in limits if size > most],
    }


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
