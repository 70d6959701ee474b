"""A DataFrame in place of a file."""

import pandas as pd

from omistat_containers.errors import InputError, listing
from omistat_containers.ids import as_ids
from omistat_containers.readers.delimited import Grid


def frame_grid(frame: pd.DataFrame) -> Grid:
    """The numeric columns as the matrix, and the others as annotations of the rows."""
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError("The table has a MultiIndex. Give it one row of names and one of ids.")
    frame = frame.infer_objects() if (frame.dtypes == "object").any() else frame
    is_numeric = [dtype.kind in "biuf" for dtype in frame.dtypes]
    if not any(is_numeric):
        raise InputError("The table has no columns of numbers. Convert them with pd.to_numeric.")
    text = frame.loc[:, [not numeric for numeric in is_numeric]]
    if isinstance(frame.index, pd.RangeIndex) and not is_numeric[0]:
        text = text.set_index(text.columns[0])
    for name, column in text.items():
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        if column.dtype.kind == "O" and 2 * numbers.count() > column.count():
            words = column[numbers.isna()].dropna()
            raise InputError(
                f"Column {name!r} holds numbers as text, such as "
                f"{listing(words if len(words) else column, 3)}. Make it numeric, or remove it."
            )
    numbers = frame if all(is_numeric) else frame.loc[:, is_numeric]
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in numbers.dtypes):
        values = numbers.sparse.to_coo().tocsr()
    elif all(dtype.kind != "f" for dtype in numbers.dtypes) and not numbers.isna().any(axis=None):
        values = numbers.to_numpy("int64", copy=True)
    else:
        values = numbers.to_numpy(float, na_value=float("nan"), copy=True)
    return Grid(values, text.set_axis(as_ids(text.index)), as_ids(numbers.columns))
