"""Write tables, in which names stay text in spreadsheets, and containers."""

import csv
import pickle
import re
from pathlib import Path

import anndata as ad
import pandas as pd
from mudata import MuData

from omistat_containers.selection import Container

_FORMULA = re.compile(r"\s*[-+=@].", re.DOTALL)
_NUMBER = re.compile(r"[-+][\d.]+")
_MEBIBYTE = 2**20
_TEXT_GROWTH = 5  # HDF5 keeps about 40 bytes with each text, and ids have about 10


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Save as TSV, with an apostrophe before any text that a spreadsheet would evaluate."""
    safe = table.reset_index(drop=table.index.name is None, allow_duplicates=True)
    texts = list(map(str, safe.columns))
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biuf":
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(_as_text))
            texts += map(str, safe.iloc[:, position].unique())
    safe.columns = safe.columns.map(_as_text)
    # The csv module would leave a carriage return unquoted, where readers see the end of a row.
    quoting = csv.QUOTE_NONNUMERIC if "\r" in "".join(texts) else csv.QUOTE_MINIMAL
    safe.to_csv(path, sep="\t", index=False, lineterminator="\n", quoting=quoting)


def write_container(data: Container, stem: Path) -> Path:
    """Save as h5ad or h5mu, whichever fits."""
    path = stem.with_suffix(".h5mu" if isinstance(data, MuData) else ".h5ad")
    # HDF5 crashes the process when the disk fills up, so a plain write finds that out first.
    with path.open("wb") as trial:
        for _ in range(_most_bytes(data) // _MEBIBYTE + 2):
            trial.write(bytes(_MEBIBYTE))
    with ad.settings.override(allow_write_nullable_strings=True):
        data.write(path)
    return path


def _most_bytes(data: Container) -> int:
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(data, protocol=5, buffer_callback=arrays.append)
    return _TEXT_GROWTH * len(rest) + sum(memoryview(array).nbytes for array in arrays)


def _as_text(value: object) -> object:
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value
