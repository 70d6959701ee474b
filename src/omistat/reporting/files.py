"""Write tables, in which names stay text in spreadsheets, and containers."""

import re
from pathlib import Path

import anndata as ad
import pandas as pd
from mudata import MuData

from omistat_containers.selection import Container

_FORMULA = re.compile(r"\s*[-+=@].", re.DOTALL)
_NUMBER = re.compile(r"[-+][\d.]+")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Save as TSV, with an apostrophe before any text that a spreadsheet would evaluate."""
    safe = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            safe.isetitem(position, table.iloc[:, position].astype(object).map(_as_text))
    safe.index, safe.columns = table.index.map(_as_text), table.columns.map(_as_text)
    safe.to_csv(path, sep="\t", index=table.index.name is not None, lineterminator="\n")


def write_container(data: Container, stem: Path) -> Path:
    """Save as h5ad or h5mu, whichever fits."""
    path = stem.with_suffix(".h5mu" if isinstance(data, MuData) else ".h5ad")
    with ad.settings.override(allow_write_nullable_strings=True):
        data.write(path)
    return path


def _as_text(value: object) -> object:
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value
