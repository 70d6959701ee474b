"""Put several tables on the same samples."""

import os
from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.arguments import checked
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.ids import is_among, match, n_matches
from omistat_containers.messages import Argument
from omistat_containers.mudata_notices import quiet_mudata
from omistat_containers.readers.annotating import add_global_metadata
from omistat_containers.readers.metadata import read_metadata
from omistat_containers.readers.orientation import matching_axis
from omistat_containers.readers.source import FilePath
from omistat_containers.reading import Annotations, read
from omistat_containers.sample_map import SampleMap, read_sample_map
from omistat_containers.selection import check_unique, drop_or_raise

Incomplete: TypeAlias = Literal["raise", "drop", "keep"]

_OWN_ID_COLUMN = "colname"  # as in MultiAssayExperiment
_KEEP = "Or keep them with ", Argument("missing", "keep"), "."


@checked
def combine(
    tables: Mapping[str, AnnData | pd.DataFrame | FilePath],
    *,
    metadata: Annotations = None,
    missing: Incomplete = "raise",
    sample_map: SampleMap = None,
) -> MuData:
    """Join tables on the same samples into a MuData, aligned by sample id.

    Parameters
    ----------
    tables
        `{name: table}`, where a table is an AnnData or anything that `read` takes.
    metadata
        A file or DataFrame of sample metadata, for the MuData's `obs`.
    missing
        Whether samples that lack a modality or metadata `"raise"` an error, `"drop"` out, or are
        kept (`"keep"`). Each method then uses the samples that have what it needs.
    sample_map
        The shared id of each assay's samples, where assays have ids of their own. A file or
        DataFrame with the columns `assay`, `primary` and `colname`, as in MultiAssayExperiment;
        or one with the shared ids first and then a column named after each modality; or
        `{name: {own id: shared id}}`. The own ids stay in each modality's `obs["colname"]`.

    Returns
    -------
    A MuData of copies, each with its samples in the order in which the tables first list them.

    Examples
    --------
    >>> import omistat as om, pandas as pd
    >>> taxa = pd.DataFrame({"Blautia": [3, 0]}, index=["a", "b"])
    >>> acids = pd.DataFrame({"butyrate": [0.2, 1.5]}, index=["b", "a"])
    >>> om.io.combine({"taxa": taxa, "acids": acids})["acids"].X.ravel().tolist()
    [1.5, 0.2]
    """
    if not tables:
        raise InputError("There are no tables to combine.", "Give each table with a name.")
    modalities = {name: _modality(name, table) for name, table in tables.items()}
    links = read_sample_map(sample_map, modalities)
    first = next(iter(modalities))
    axes = [modalities[first].obs_names, modalities[first].var_names]
    if first in links:
        axes = [pd.Index(links[first].unique())]
    if missing == "keep":  # other tables' samples need their metadata too
        others = [
            ids for table in modalities.values() for ids in (table.obs_names, table.var_names)
        ]
        axes += [*others, *(pd.Index(ids.unique()) for ids in links.values())]
    obs = None if metadata is None else read_metadata(metadata, ids=axes)
    for name, table in modalities.items():
        ids = links[name].index if name in links else axes[0] if obs is None else obs.index
        is_file = isinstance(tables[name], str | os.PathLike)
        if is_file and matching_axis(table.obs_names, table.var_names, ids) == "columns":
            warn(f"Transposed {name!r}, since the samples' ids match its features.")
            modalities[name] = table = table.T
        check_unique(table.obs_names, f"{name!r} sample")
        check_unique(table.var_names, f"{name!r} feature")
    rows = {name: _rows(name, t, links.get(name), missing) for name, t in modalities.items()}
    mdata = _aligned(modalities, rows, missing)
    for name in links:
        own = modalities[name].obs_names[rows[name].reindex(mdata[name].obs_names).to_numpy()]
        mdata[name].obs[_OWN_ID_COLUMN] = own.to_numpy(object)
    if obs is None:
        return mdata
    if missing == "keep":
        return add_global_metadata(mdata, _with_empty_rows(obs, mdata.obs_names), "raise")
    return add_global_metadata(mdata, obs, missing)


def _modality(name: str, table: AnnData | pd.DataFrame | FilePath) -> AnnData:
    if not isinstance(name, str) or name in ("", ".", "..") or "/" in name:
        raise InputError(f"A modality cannot be named {name!r}.", 'Use text without "/".')
    found = table if isinstance(table, AnnData) else read(table)
    if not isinstance(found, AnnData):
        raise InputError(f"{name!r} has several modalities itself.", "Pass them one by one.")
    return found


def _rows(name: str, table: AnnData, links: pd.Series | None, missing: Incomplete) -> pd.Series:
    """The positions of a table's samples, indexed by their shared ids."""
    own = table.obs_names
    if links is None:
        return pd.Series(np.arange(len(own)), own)
    at = match(own, links.index, f"{name!r} and the sample map")
    if (unmapped := at < 0).all():
        raise InputError(
            f"The sample map has none of the samples of {name!r}: {listing(own, 3)} against "
            f"{listing(links.index, 3)}.",
            "Check that it leads from each assay's own ids to the shared ones.",
            argument="sample_map",
        )
    rows = pd.Series(np.arange(len(own)), np.where(unmapped, own, links.to_numpy()[at]))
    fault = f"{name!r} data but no row in the sample map"
    if unmapped.any() and missing == "keep":
        warn(f"Kept the own ids of {counted(unmapped.sum(), 'sample')} with {fault}.")
    elif unmapped.any():
        drop_or_raise(fault, own[unmapped], "drop" if missing == "drop" else "raise")
        rows = rows[~unmapped]
    if len(repeated := rows.index[rows.index.duplicated()].unique()):
        raise InputError(
            f"Several samples of {name!r} map to one id: {listing(repeated)}.",
            "Give repeated visits ids of their own.",
            "Add up technical replicates, or keep one of each.",
            argument="sample_map",
        )
    return rows


def _aligned(
    tables: Mapping[str, AnnData], rows: dict[str, pd.Series], missing: Incomplete
) -> MuData:
    """Copies of the tables in one order. `rows` takes each id's first spelling."""
    first, *others = tables
    samples = rows[first].index
    for name in others:
        own = rows[name].index
        at = match(own, samples, f"{name!r} and {first!r}")
        rows[name] = rows[name].set_axis(np.where(at < 0, own, samples.to_numpy(object)[at]))
        samples = samples.append(own[at < 0])
    has = pd.DataFrame({name: samples.isin(ids.index) for name, ids in rows.items()}, samples)
    for name in others:
        if has[has[name]].sum(axis=1).max() == 1:
            raise _unrelated(first, name, tables)
    if missing != "keep":
        for name in tables:
            if not has[name].all():
                drop_or_raise(f"no {name!r} data", samples[~has[name]], missing, _KEEP)
        if (samples := samples[has.all(axis=1)]).empty:
            raise InputError(
                f"No sample is in all of {listing(tables)}.", "Combine fewer tables.", _KEEP
            )
    copies = {}
    for name, table in tables.items():
        kept = samples[samples.isin(rows[name].index)]
        copies[name] = table[rows[name][kept].to_numpy()].to_memory(copy=True)
        copies[name].obs_names = kept
    with quiet_mudata():
        return MuData(copies)


def _with_empty_rows(metadata: pd.DataFrame, samples: pd.Index) -> pd.DataFrame:
    lacking = samples[~is_among(samples, metadata.index)]
    if len(lacking) in (0, len(samples)):
        return metadata
    warn(f"Kept {counted(len(lacking), 'sample')} with no metadata: {listing(lacking)}.")
    truths = dict.fromkeys(metadata.select_dtypes(bool).columns, "boolean")
    return metadata.astype(truths).reindex(metadata.index.append(lacking))


def _unrelated(first: str, other: str, tables: Mapping[str, AnnData]) -> InputError:
    cause = (
        f"{first!r} and {other!r} share no sample ids: {listing(tables[first].obs_names, 3)} "
        f"against {listing(tables[other].obs_names, 3)}."
    )
    one, two = tables[first], tables[other]
    for samples, features, fault in (
        (one.obs_names, two.var_names, f"{other!r} looks transposed, as its features match."),
        (two.obs_names, one.var_names, f"{first!r} looks transposed, as its features match."),
        (one.var_names, two.var_names, "Both look transposed, as their features match."),
    ):
        if n_matches(samples, features):
            return InputError(
                f"{cause} {fault}",
                ("If samples are rows, use ", Argument("samples", "rows", of="io.read"), "."),
                ("The ids in ", Argument("metadata", of="io.read"), " also tell where they are."),
            )
    return InputError(
        cause,
        "Give the samples the same ids in both.",
        ("Or link the ids with ", Argument("sample_map"), "."),
    )
