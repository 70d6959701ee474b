"""A DataFrame in place of a file."""

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError, listing
from omistat_containers.ids import as_ids
from omistat_containers.readers.cells import is_id_heading, plain_name
from omistat_containers.readers.grid import ANNOTATIONS, Grid, no_numbers
from omistat_containers.readers.long import long_frame


def read_frame(frame: pd.DataFrame) -> Grid | AnnData:
    """The numeric columns as the matrix, and the others as annotations of the rows."""
    refuse_multi_index(frame)
    frame = frame.infer_objects() if (frame.dtypes == "object").any() else frame
    if (table := long_frame(frame)) is not None:
        return table
    frame = _with_ids(frame)
    is_numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], bool)
    if not is_numeric.any():
        raise no_numbers(frame.columns)
    text = frame.loc[:, ~is_numeric]
    for name, column in text.items():
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        if column.dtype.kind == "O" and 2 * numbers.count() > column.count():
            words = column[numbers.isna()].dropna()
            raise InputError(
                f"Column {name!r} holds numbers as text, such as "
                f"{listing(words if len(words) else column, 3)}.",
                "Make it numeric, or remove it.",
            )
    numbers = frame if is_numeric.all() else frame.loc[:, is_numeric]
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in numbers.dtypes):
        values = numbers.sparse.to_coo().tocsr()
    elif all(dtype.kind != "f" for dtype in numbers.dtypes) and not numbers.isna().any(axis=None):
        values = numbers.to_numpy("int64", copy=True)
    else:
        values = numbers.to_numpy(float, na_value=float("nan"), copy=True)
    places = np.cumsum(is_numeric)[~is_numeric].tolist()
    rows = text.set_axis(as_ids(text.index))
    return Grid(values, rows, as_ids(numbers.columns), str(frame.index.name or ""), places)


def refuse_multi_index(frame: pd.DataFrame) -> None:
    """Require one row of names and one column of ids."""
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError("The table has a MultiIndex.", "Give it one row of names and one of ids.")


def _with_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace row numbers, even filtered ones, by a column headed like ids or a first of text."""
    if frame.index.dtype.kind != "i" or frame.index.name is not None or frame.empty:
        return frame
    is_text = [dtype.kind not in "biuf" for dtype in frame.dtypes]
    for position, name in enumerate(frame.columns):
        is_first = position == 0 and frame.dtypes.iloc[0].kind != "f"
        may_be_ids = is_first or (is_text[position] and plain_name(name) not in ANNOTATIONS)
        if may_be_ids and is_id_heading(name):
            return frame.set_index(name)
    if is_text[0] and (isinstance(frame.index, pd.RangeIndex) or frame.iloc[:, 0].is_unique):
        return frame.set_index(frame.columns[0])
    return frame
