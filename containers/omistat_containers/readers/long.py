"""Tables with a row per sample and feature, as phyloseq's `psmelt` and tidy data have."""

import re

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Ints
from omistat_containers.errors import InputError, check_size, listing, warn
from omistat_containers.ids import as_ids
from omistat_containers.readers.cells import (
    FEATURE_HEADING,
    GAPS,
    SAMPLE_HEADING,
    SUBJECT_HEADING,
    decimal_mark,
    is_id_heading,
    is_number,
    plain_name,
    tidy,
    tidy_all,
    to_numbers,
)
from omistat_containers.readers.column_types import typed_columns
from omistat_containers.readers.source import Decimal
from omistat_containers.readers.tables import new_table
from omistat_containers.readers.text.header import TextLayout, no_header
from omistat_containers.readers.text.numbers import chunks
from omistat_containers.taxonomy import RANKS

_KEY_HEADINGS = SAMPLE_HEADING, FEATURE_HEADING, SUBJECT_HEADING
_VALUE_HEADING = re.compile(
    r"(rel(ative)?|raw|read|num|n)?(abundances?|abund|counts?|reads|seqs|values?)"
    r"|n|freq(uency)?|expression|intensity|concentration|tpm"
)


def read_long(layout: TextLayout) -> AnnData | None:
    """A file's table, if it is long."""
    names = [name for name in layout.header if name]
    if _value_column(names) is None or len(set(names)) < len(names):
        return None
    first = [dict(zip(layout.header, cells, strict=False)) for _, cells in layout.first_rows]
    first_rows = pd.DataFrame(first, columns=names, dtype=object)
    if (keys := _keys(first_rows)) is None or all(first_rows[key].is_unique for key in keys[:2]):
        return None
    value = keys[2]
    mark = layout.source.decimal or decimal_mark(first_rows[value].dropna(), layout.separator)
    frame = _parsed(layout, value, mark)[names].copy()
    if (keys := _keys(frame)) is None or not _is_long(frame, *keys[:2]):
        return None
    if is_number(value):
        raise no_header(layout)
    if frame[value].dtype.kind not in "if":
        cells = pd.Index(tidy_all(frame[value].fillna("").astype(str).tolist()))
        frame[value] = numbers = to_numbers(cells, mark)
        if len(bad := cells[np.isnan(numbers) & ~cells.isin(GAPS)]):
            raise InputError(
                f"Column {value!r} has {listing(bad, 3)} among its numbers.", "Correct it."
            )
    values, *axes = _pivoted(frame, *keys)
    obs, var = (
        typed_columns(a.astype(object), layout.source.decimal, layout.separator) for a in axes
    )
    return new_table(values, obs, var)


def _parsed(layout: TextLayout, value: str, mark: Decimal | None) -> pd.DataFrame:
    """The rows that are not blank, with categories of text in every column but the values'."""
    header, position = layout.header, layout.header.index(value)
    text = {i: "category" for i in range(len(header)) if i != position}
    options = {"dtype": text, "na_values": {position: GAPS}, "decimal": mark or "."}
    table = pd.concat(chunks(layout, len(header), **options), ignore_index=True)
    frame = pd.DataFrame({header[i]: table[i].map(tidy, na_action=None) for i in text if header[i]})
    is_filled = (frame != "").any(axis=1)
    return frame.assign(**{value: table[position]})[is_filled]


def long_frame(frame: pd.DataFrame) -> AnnData | None:
    """A DataFrame's table, if it is long."""
    keys = _keys(frame) if frame.columns.is_unique and frame.index.dtype.kind == "i" else None
    if keys is None or frame[keys[2]].dtype.kind not in "iuf" or not _is_long(frame, *keys[:2]):
        return None
    return new_table(*_pivoted(frame, *keys))


def _value_column(names: list[str]) -> str | None:
    """The column headed like values; among three, the last that is not headed like ids."""
    found = [name for name in names if _VALUE_HEADING.fullmatch(plain_name(name))]
    found.sort(key=lambda name: plain_name(name).startswith("rel"))  # reads before their shares
    if len(names) == 3:
        found += [name for name in reversed(names) if not is_id_heading(name)]
    return found[0] if found and len(names) >= 3 else None


def _keys(frame: pd.DataFrame) -> tuple[str, str, str] | None:
    """The columns that would hold the samples, the features and the values.

    Each kind of id is in the finest column headed like it. Failing that, the samples are in the
    first column, and the features in the column of text that best tells a sample's rows apart.
    """
    if frame.empty or (value := _value_column(list(frame.columns))) is None:
        return None
    left = [name for name in frame.columns if name != value]
    headed = [[n for n in left if heading.fullmatch(plain_name(n))] for heading in _KEY_HEADINGS]
    samples = headed[0] or headed[2] or [name for name in left if name not in headed[1]][:1]
    text = [n for n in left if n not in samples and _holds_text(frame[n])]
    if not (samples and (features := headed[1] or text)):
        return None
    sample = max(samples, key=lambda name: frame[name].nunique())
    return sample, min(features, key=lambda name: frame.duplicated([sample, name]).sum()), value


def _holds_text(column: pd.Series) -> bool:
    return not all(is_number(cell) or cell in GAPS for cell in map(str, column.iloc[:20]))


def _is_long(frame: pd.DataFrame, sample: str, feature: str) -> bool:
    """Whether both kinds of id repeat."""
    if frame[sample].is_unique or frame[feature].is_unique:
        return False
    if not (is_id_heading(sample) or is_id_heading(feature)):
        warn(f"Took {sample!r} for the samples and {feature!r} for the features of a long table.")
    return True


def _pivoted(
    frame: pd.DataFrame, sample: str, feature: str, value: str
) -> tuple[np.ndarray, pd.DataFrame, pd.DataFrame]:
    """The matrix, and the other columns as annotations of the samples or of the features."""
    (rows, samples), (columns, features) = (
        pd.factorize(frame[key], use_na_sentinel=False) for key in (sample, feature)
    )
    if (twice := pd.Index(rows * len(features) + columns).duplicated()).any():
        row = frame[twice].iloc[0]
        raise InputError(
            f"The long table has duplicate rows for {sample} {row[sample]!r} and {feature} "
            f"{row[feature]!r}.",
            "Keep one row for each sample and feature.",
        )
    check_size("The table", 8 * len(samples) * len(features), "Save it as BIOM or h5ad.")
    numbers = frame[value].to_numpy(float, na_value=np.nan)
    # Counts and shares leave their zeros out; an absent logarithm or measurement is unknown.
    are_amounts = not (numbers < 0).any() and not re.search("(?i)expr|intens|conc", str(value))
    values = np.full((len(samples), len(features)), 0.0 if are_amounts else np.nan)
    values[rows, columns] = numbers
    rest = frame.drop(columns=[sample, feature, value])
    obs = _constant_within(rest, rows).set_axis(as_ids(samples))
    var = _constant_within(rest, columns).set_axis(as_ids(features))
    taxonomic = [name for name in var if name not in obs or _is_rank(name)]
    if lost := [name for name in rest if name not in obs and name not in var]:
        warn(f"Left out {listing(lost)}, which describe neither samples nor features.")
    return values, obs.drop(columns=taxonomic, errors="ignore"), var[taxonomic]


def _constant_within(frame: pd.DataFrame, groups: Ints) -> pd.DataFrame:
    """A row per group, of the columns that have one value in each."""
    first = np.unique(groups, return_index=True)[1]
    codes = {name: pd.factorize(column)[0] for name, column in frame.items()}
    return frame[[name for name, c in codes.items() if (c == c[first][groups]).all()]].iloc[first]


def _is_rank(name: str) -> bool:
    return plain_name(name) in RANKS
