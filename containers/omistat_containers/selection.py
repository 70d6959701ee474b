"""Turn `mod`, `layer`, the masks and `missing` into the samples and features of one analysis."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.arrays import Array, Bools
from omistat_containers.errors import InputError, check_choice, counted, listing, unknown, warn
from omistat_containers.matrix import Matrix, missing_code
from omistat_containers.messages import Argument, Code, Sentence

Container: TypeAlias = AnnData | MuData
Columns: TypeAlias = str | Sequence[str] | None
Mask: TypeAlias = str | Sequence[str] | Sequence[bool] | Array | pd.Series | None
Missing: TypeAlias = Literal["raise", "drop"]

_METADATA_COLUMN = "metadata column"


@dataclass(frozen=True)
class Selection:
    """The part of one modality that an analysis uses."""

    container: Container
    mod: str | None
    layer: str | None
    matrix: Matrix
    obs: pd.DataFrame
    """The requested metadata columns, without gaps, for the selected samples."""

    @property
    def adata(self) -> AnnData:
        """The whole modality."""
        return modality(self.container, self.mod)

    @property
    def samples(self) -> pd.Index:
        """Ids of the matrix's rows."""
        return self.obs.index

    @property
    def features(self) -> pd.Index:
        """Ids of the matrix's columns."""
        names = self.adata.var_names
        return names if len(self.matrix.columns) == len(names) else names[self.matrix.columns]

    def take_samples(self, samples: Array) -> Self:
        """Narrow or reorder the samples, by position or mask."""
        matrix = replace(self.matrix, rows=self.matrix.rows[samples])
        return replace(self, matrix=matrix, obs=self.obs.iloc[samples])


def select(
    data: Container,
    *,
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    mask_var: Mask = None,
    columns: Iterable[str] = (),
    missing: Missing = "raise",
    paired_with: str | None = None,
) -> Selection:
    """Resolve the shared arguments; `columns` are the metadata that the analysis needs.

    Samples that lack a modality which it needs, be it for a column or `paired_with`, are left out.
    """
    mod = modality_name(data, mod)
    adata = modality(data, mod)
    source = _source(adata, layer)
    check_unique(adata.obs_names, "sample")
    check_unique(adata.var_names, "feature")
    rows = np.flatnonzero(_sample_mask(data, mod, mask_obs))
    features = np.flatnonzero(feature_mask(adata, mask_var, "mask_var"))
    obs = pd.DataFrame(
        {name: obs_column(data, mod, name).array for name in columns}, index=adata.obs_names
    ).iloc[rows]
    missing_value = missing_code(adata, source)
    selection = Selection(data, mod, layer, Matrix(source, rows, features, missing_value), obs)
    selection = _without_gaps(_with_modalities(selection, paired_with), missing)
    if 0 in selection.matrix.shape:
        raise InputError(
            "Nothing to analyse: {} samples and {} features are left.".format(
                *selection.matrix.shape
            ),
            "Check the table, the masks and the missing values.",
        )
    return selection


def feature_mask(adata: AnnData, mask: Mask, argument: str) -> Bools:
    """The features that the `argument` keeps."""
    if isinstance(mask, str):
        mask = _column(annotations(adata.var), mask, "var column")
    return _mask(mask, adata.var_names, argument)


def align(first: Selection, second: Selection) -> tuple[Selection, Selection]:
    """Two modalities on the samples that have both, in the order of the first."""
    if first.samples.equals(second.samples):
        return first, second
    shared = first.samples.intersection(second.samples, sort=False)
    if shared.empty:
        raise InputError(
            f"{first.mod!r} and {second.mod!r} share no sample ids: {listing(first.samples, 3)} "
            f"against {listing(second.samples, 3)}.",
            "Give the samples the same ids in both.",
        )
    for one, other in ((first, second), (second, first)):
        if len(lacking := one.samples[~one.samples.isin(other.adata.obs_names)]):
            _warn_of_absent([str(other.mod)], lacking, len(shared))
    return (
        first.take_samples(first.samples.get_indexer(shared)),
        second.take_samples(second.samples.get_indexer(shared)),
    )


def as_columns(columns: Columns) -> list[str]:
    """One name, several or none, as a list."""
    if columns is None:
        return []
    return list(columns) if pd.api.types.is_list_like(columns) else [str(columns)]


def modality_name(data: Container, mod: str | None) -> str | None:
    """The modality meant: None for an AnnData, and a MuData's only one if none is named."""
    if isinstance(data, MuData):
        if mod is None and len(data.mod) != 1:
            choices = f": {listing(data.mod, 30)}."
            raise InputError(("Say which modality to use with ", Argument("mod"), choices))
        name = next(iter(data.mod)) if mod is None else mod
        if name not in data.mod:
            raise unknown("modality", name, data.mod)
        return name
    if mod is not None:
        raise InputError(
            (Argument("mod", mod), " needs a MuData, but this is an AnnData."), "Leave it out."
        )
    return None


def modality(data: Container, mod: str | None) -> AnnData:
    """The AnnData that `mod` names, or `data` itself."""
    name = modality_name(data, mod)
    return data if name is None else data.mod[name]


def annotations(frame: Any) -> pd.DataFrame:
    """`obs` or `var` as a DataFrame, also from a lazily read object."""
    return frame if isinstance(frame, pd.DataFrame) else frame.to_memory()


def obs_column(data: Container, mod: str | None, name: str) -> pd.Series:
    """A metadata column in the modality's order. A MuData's global columns are visible too.

    Failing a column of that name, `"modality:name"` is a column, a feature or a stored value by
    sample of any modality; samples that lack the modality have gaps.
    """
    adata = modality(data, mod)
    own = annotations(adata.obs)
    as_read = str(name).replace("/", "_")  # io.read renames such columns so that they save
    if name not in (known := {*own, *data.obs}) and as_read in known:
        name = as_read
    if name not in known:
        return _of_modality(data, name, [*own, *data.obs]).reindex(adata.obs_names).rename(name)
    if data is adata or name not in data.obs:
        return _column(own, name, _METADATA_COLUMN)
    shared = _column(data.obs, name, _METADATA_COLUMN).reindex(adata.obs_names)
    if name not in own:
        return shared
    both = own[name].notna() & shared.notna()
    if (differ := own[name][both].astype(object) != shared[both].astype(object)).any():
        raise InputError(
            f"Column {name!r} differs between the MuData's obs and that of {mod!r}, for "
            f"{listing(differ.index[differ])}.",
            "Rename or delete one of the two.",
            column=name,
        )
    return own[name]


def check_unique(ids: pd.Index, what: str) -> None:
    """Refuse repeated ids."""
    if not ids.is_unique:
        repeated = ids[ids.duplicated()].unique()
        raise InputError(
            f"There are duplicate {what} ids: {listing(repeated)}.", "Rename, merge or remove them."
        )


def editable(data: Container, mod: str | None, *, copy: bool) -> tuple[Container, AnnData]:
    """The container to write to, which is a copy on request, and its modality."""
    adata = modality(data, mod)
    if copy and isinstance(data, AnnData) and data.isbacked:
        data = data.to_memory(copy=True)
    elif adata.isbacked and (copy or adata.is_view):
        raise InputError(
            "Results cannot be stored in a view or copy of a backed object.",
            (
                "Pass the whole object, with ",
                Argument("mask_obs"),
                " or ",
                Argument("mask_var"),
                ".",
            ),
            ("Loading it with ", Code("to_memory()"), " works too."),
        )
    elif copy:
        data = data.copy()
    return data, modality(data, mod)


def refuse_backed(selection: Selection, copy: bool) -> None:
    """Refuse to change a matrix that is on disk."""
    if selection.adata.isbacked and not copy:
        raise InputError(
            "A backed object cannot be changed in place.", ("Pass ", Argument("copy", True), ".")
        )


def _modality_in(data: Container, name: str) -> str | None:
    """The modality that a name starts with, as in "modality:name"."""
    mods = data.mod if isinstance(data, MuData) else ()
    return max((mod for mod in mods if str(name).startswith(f"{mod}:")), key=len, default=None)


def _of_modality(data: Container, name: str, columns: list[str]) -> pd.Series:
    from omistat_containers import sample_values as by_sample  # stored runs build on this module

    tables = data.mod if isinstance(data, MuData) else {}
    if (mod := _modality_in(data, name)) is None:
        if name in tables:
            raise InputError(
                f"{name!r} is a modality, not a column.",
                f"Name one of its features as '{name}:feature', and in a formula within backticks.",
                column=name,
            )
        if (
            not tables
            and ":" in str(name)
            and (own := by_sample.sample_values(data, name)) is not None
        ):
            return own
        if len(parts := str(name).split(":")) > 1 and set(parts) <= set(columns):
            raise InputError(
                f"{name!r} is an interaction that the model does not hold in this order.",
                ("Pass ", Argument("formula", " * ".join(parts)), "."),
            )
        others = [f"{other}:{column}" for other, table in tables.items() for column in table.obs]
        raise _unknown_column(_METADATA_COLUMN, name, [*columns, *others])
    table, rest = tables[mod], name.removeprefix(f"{mod}:")
    check_unique(table.obs_names, f"{mod!r} sample")
    if rest in table.obs.columns:
        return _column(annotations(table.obs), rest, _METADATA_COLUMN)
    if (values := by_sample.sample_values(table, rest)) is None:
        names = [*table.obs.columns, *by_sample.sample_value_names(table)]
        raise unknown("column or feature", name, (f"{mod}:{n}" for n in names), column=name)
    return values


def _with_modalities(selection: Selection, paired_with: str | None) -> Selection:
    data, absent, mods = selection.container, np.zeros(len(selection.obs), bool), {}
    if paired_with is not None:
        lacking = ~selection.samples.isin(modality(data, paired_with).obs_names)
        if not lacking.all():  # which is for `align` to explain
            absent, mods = lacking, {paired_with: lacking.any()}
    for name, values in selection.obs.items():
        if (mod := _modality_in(data, str(name))) is not None:
            lacking = values.isna().to_numpy() & ~selection.samples.isin(data.mod[mod].obs_names)
            absent |= lacking
            mods[mod] = mods.get(mod) or lacking.any()
    if not absent.any():
        return selection
    _warn_of_absent(list(filter(mods.get, mods)), selection.samples[absent], int((~absent).sum()))
    return selection.take_samples(~absent)


def _warn_of_absent(mods: list[str], samples: pd.Index, n_left: int) -> None:
    warn(
        f"Left out {counted(len(samples), 'sample')} with no {' or '.join(map(repr, mods))} data, "
        f"which leaves {n_left:,}: {listing(samples)}."
    )


def _column(frame: pd.DataFrame, name: str, what: str) -> pd.Series:
    if name not in frame.columns:
        raise _unknown_column(what, name, frame.columns)
    check_unique(frame.columns[frame.columns == name], what)
    return frame[name]


def _unknown_column(what: str, name: str, columns: Iterable[object]) -> InputError:
    if name in (str(column) for column in columns if not isinstance(column, str)):
        return InputError(
            f"The {what} {name} is named by a number, not by text.",
            ("Rename the columns, as with ", Code("columns.astype(str)"), "."),
            column=name,
        )
    elsewhere = "If it is in another file, add ", Argument("metadata", of="io.read"), "."
    return unknown(what, name, columns, *[elsewhere] * (what == _METADATA_COLUMN), column=name)


def _source(adata: AnnData, layer: str | None) -> Any:
    layers = [name for name in adata.layers if name is not None]
    if layer is not None:
        check_choice("layer", layer, layers)
    source = adata.X if layer is None else adata.layers[layer]
    if source is None:
        raise InputError(
            "The object has no X.",
            ("Name a layer with ", Argument("layer"), f": {listing(layers)}."),
        )
    if source.dtype.kind not in "biuf":
        raise InputError(f"The matrix holds {source.dtype} values.", "Convert it to numbers.")
    return source


def _sample_mask(data: Container, mod: str | None, mask: Mask) -> Bools:
    names = modality(data, mod).obs_names
    if isinstance(mask, str):
        column = obs_column(data, mod, mask)
        if (other := _modality_in(data, mask)) is not None:
            column = column.astype(object).where(names.isin(data.mod[other].obs_names), False)
        mask = column
    elif isinstance(data, MuData) and not isinstance(mask, pd.Series):
        values = np.asarray(mask)
        if values.dtype == bool and values.shape == (data.n_obs,):
            if len(names) == data.n_obs and not names.equals(data.obs_names):
                raise InputError(
                    (
                        Argument("mask_obs", bare=True),
                        f" could follow the sample order of the MuData, or that of {mod!r}.",
                    ),
                    "Pass a column name, sample ids or a Series indexed by sample.",
                )
            mask = pd.Series(values, index=data.obs_names)
        elif values.ndim == 1 and values.dtype != bool:
            mask = pd.Series(_mask(mask, data.obs_names, "mask_obs"), index=data.obs_names)
    return _mask(mask, names, "mask_obs")


def _mask(mask: Mask, names: pd.Index, argument: str) -> Bools:
    """Booleans from booleans, a boolean Series (matched by id) or a list of ids."""
    if mask is None:
        return np.ones(len(names), bool)
    subject = Argument(argument, bare=True)
    values = (
        mask if isinstance(mask, pd.Series) else pd.Series(mask if np.ndim(mask) == 1 else [None])
    )
    kind = pd.api.types.infer_dtype(np.asarray(values, object))
    if kind in ("string", "empty") and values.is_unique:
        if len(absent := values[~values.isin(names)]):
            raise InputError((subject, f" names ids that are not in the data: {listing(absent)}."))
        return names.isin(values)
    if kind == "boolean" and not isinstance(values.index, pd.RangeIndex):
        values = values.reindex(names)
    if kind != "boolean" or len(values) != len(names) or values.isna().any():
        raise InputError(
            (subject, f" must give True or False for each of the {len(names):,} ids."),
            "Give the name of a true/false column, booleans, or a list of distinct ids.",
        )
    return values.to_numpy(bool)


def _without_gaps(selection: Selection, missing: Missing) -> Selection:
    gaps: Mapping[str, Bools] = {
        name: values.isna().to_numpy() for name, values in selection.obs.items() if values.hasnans
    }
    if not gaps:
        return selection
    incomplete = np.any(list(gaps.values()), axis=0)
    drop_or_raise(f"missing values in {listing(gaps)}", selection.samples[incomplete], missing)
    return selection.take_samples(~incomplete)


def drop_or_raise(fault: str, samples: pd.Index, missing: Missing, *remedies: Sentence) -> None:
    """Warn that samples with a fault are left out, or refuse them, as `missing` says."""
    subject = f"{counted(len(samples), 'sample')} with {fault}"
    if missing == "raise":
        raise InputError(
            f"Found {subject}: {listing(samples)}.",
            "Complete the data.",
            ("Or leave these samples out with ", Argument("missing", "drop"), "."),
            *remedies,
            argument="missing",
        )
    warn(f"Left out {subject}: {listing(samples)}.")
