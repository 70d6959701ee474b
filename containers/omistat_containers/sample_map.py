"""Give each assay's samples the ids that they share with the other assays."""

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import pandas as pd

from omistat_containers.errors import InputError, listing, unknown
from omistat_containers.ids import as_ids
from omistat_containers.readers.source import FilePath, opened

SampleMap: TypeAlias = Mapping[str, Mapping[Any, Any] | pd.Series] | pd.DataFrame | FilePath | None

_LONG_COLUMNS = ("assay", "primary", "colname")  # MultiAssayExperiment's


def read_sample_map(sample_map: SampleMap, modalities: Collection[str]) -> dict[str, pd.Series]:
    """For each modality that is mapped, the shared ids indexed by its own."""
    if sample_map is None:
        return {}
    if isinstance(sample_map, Mapping):
        links = {name: pd.Series(ids, dtype=object) for name, ids in sample_map.items()}
        for name in links.keys() - set(modalities):
            raise unknown("modality in the sample map:", name, modalities)
    else:
        table = sample_map if isinstance(sample_map, pd.DataFrame) else _read(sample_map)
        links = _from_table(table.rename(columns=str), modalities)
    return {name: _tidied(name, ids) for name, ids in links.items()}


def _read(path: FilePath) -> pd.DataFrame:
    with opened(path) as source, source.text() as stream:
        try:
            return pd.read_csv(stream, sep=None, engine="python", dtype=str)
        except Exception as error:  # the csv module and pandas raise several kinds
            raise InputError(
                f"The sample map is not a table of text: {error}", "Save it as CSV."
            ) from error


def _from_table(table: pd.DataFrame, modalities: Collection[str]) -> dict[str, pd.Series]:
    if set(_LONG_COLUMNS) <= set(table.columns):
        by_assay = table.set_index("colname").groupby("assay", observed=True)["primary"]
        links = {str(name): ids for name, ids in by_assay if name in modalities}
    else:
        others = [column for column in table.columns if column not in modalities]
        is_numbered = isinstance(table.index, pd.RangeIndex)
        shared = table[(others or table.columns)[0]] if is_numbered and table.size else table.index
        mapped = [name for name in modalities if name in table.columns]
        links = {name: pd.Series(shared.to_numpy(), table[name]) for name in mapped}
    if not links:
        raise InputError(
            f"The sample map names none of the modalities: {listing(modalities)}.",
            f"Give it the columns {listing(_LONG_COLUMNS)}, with a modality's name as the assay.",
            "Or give it the shared ids first, and then a column named after each modality.",
            argument="sample_map",
        )
    return links


def _tidied(name: str, ids: pd.Series) -> pd.Series:
    """As text, without gaps and repeated rows, and with one shared id for each own one."""
    pairs = pd.DataFrame({"own": as_ids(ids.index), "shared": as_ids(ids)}).drop_duplicates()
    pairs = pairs[(pairs != "").all(axis=1)]
    if len(repeated := pairs["own"][pairs["own"].duplicated()]):
        raise InputError(
            f"The sample map links {name!r} samples to several ids: {listing(repeated)}.",
            "Keep one row for each.",
            argument="sample_map",
        )
    return pd.Series(pairs["shared"].to_numpy(object), pd.Index(pairs["own"], dtype=object))
