"""Lay sections out as HTML that needs no network and no other file."""

import base64
import functools
import hashlib
import math
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib import metadata, resources
from typing import Any

import numpy as np
import pandas as pd

from omistat.reporting.sections import Section
from omistat_containers.version import __version__

MOST_ROWS, MOST_COLUMNS = 100_000, 60  # enough for every human gene, in some megabytes
_ROWS_IN_VIEW = 200  # a browser lays out more too slowly to follow typing

_LIBRARIES = ("anndata", "mudata", "numpy", "scipy", "pandas", "numba")


@dataclass(frozen=True)
class PageTable:
    """A table for results.js."""

    columns: list[tuple[str, bool]]
    """Each name, and whether the values are numbers."""
    rows: list[list[str]]
    """The first rows, for readers whose mail program runs no scripts."""
    values_by_column: list[list[Any]]
    cuts: list[str]
    most: int = _ROWS_IN_VIEW

    @classmethod
    def of(cls, section: Section) -> "PageTable":
        """A section's table, within the limits."""
        table = section.arranged(MOST_ROWS, MOST_COLUMNS)
        top = table.iloc[:_ROWS_IN_VIEW].itertuples(index=False, name=None)
        sizes = zip(
            section.table.shape, (MOST_ROWS, MOST_COLUMNS), ("rows", "columns"), strict=True
        )
        return cls(
            [(name, dtype.kind in "iuf") for name, dtype in table.dtypes.items()],
            [list(map(cell_text, row)) for row in top],
            [_as_json(values) for _, values in table.items()],
            [f"{most:,} of {size:,} {what}" for size, most, what in sizes if size > most],
        )


def render(sections: Sequence[Section], title: str) -> str:
    """The report's HTML. The templates escape every value."""
    script = asset("results.js")
    versions = {"omistat": __version__, "Python": platform.python_version()}
    return _template("report.html").render(
        title=title,
        sections=sections,
        grid=PageTable.of,
        style=asset("results.css") + asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        versions=versions | {name: metadata.version(name) for name in _LIBRARIES},
        today=date.today().isoformat(),
    )


def figures_html(section: Section) -> str:
    """The plots alone."""
    return str(_template("parts.html").module.figures(section))


def table_html(section: Section) -> str:
    """The table alone, with its legend."""
    return str(_template("parts.html").module.table(section, PageTable.of(section)))


def asset(name: str) -> str:
    """A style sheet or script."""
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def cell_text(value: Any) -> str:
    """A value for reading: three significant digits, and nothing for a gap."""
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_float(value):
        return f"{value:.0f}" if 100 <= math.fabs(value) < 1e12 else f"{value:.3g}"
    return str(value)


def _as_json(values: pd.Series) -> list[Any]:
    if values.dtype.kind not in "iuf":
        codes, levels = pd.factorize(values)
        return np.array([*map(cell_text, levels), None], object)[codes].tolist()
    numbers = values.to_numpy(float, na_value=np.nan)
    # Six digits keep a filter's count right at its limit, where the three shown would not.
    plain = np.array([f"{x:.6g}" if abs(x) < 1e5 else x for x in numbers.tolist()], float).astype(
        object
    )
    plain[np.isnan(numbers)] = None
    plain[numbers == np.inf], plain[numbers == -np.inf] = "Infinity", "-Infinity"
    return plain.tolist()


@functools.cache
def _template(name: str) -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template(name)
