"""The values in an `.rds` file, with their attributes. Nothing in the file is evaluated."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from omistat_containers.arrays import Array
from omistat_containers.errors import InputError, optional_import
from omistat_containers.ids import as_ids
from omistat_containers.readers.source import TableFile

_LATIN1_FLAG = 4
_REFSEQ_SLOT = b"\0\0\0\x06refseq"
_POINTER = bytes.fromhex("00000016 000000fe")
_RAW, _BYTE_STRING = bytes.fromhex("00000018"), bytes.fromhex("00002009")


@dataclass(frozen=True)
class RValue:
    """One node of rdata's parse tree."""

    node: Any

    @cached_property
    def slots(self) -> dict[str, "RValue"]:
        """Attributes and S4 slots, without those that are NULL."""
        slots, pair = {}, self.node.attributes
        while pair is not None and pair.info.type.name == "LIST":
            value, following = pair.value
            if (slot := _value(value)).node.info.type.name not in ("SYM", "NILVALUE"):
                slots[_text(_value(pair.tag).node.value)] = slot
            pair = following
        return slots

    @property
    def classes(self) -> list[str]:
        """The class attribute."""
        return list(self.slots["class"].vector()) if "class" in self.slots else []

    @property
    def is_vector(self) -> bool:
        """Whether this holds numbers, text or booleans."""
        return self.node.info.type.name in ("STR", "INT", "REAL", "LGL")

    def items(self) -> dict[str, "RValue"]:
        """The elements of a list, or of one of Bioconductor's lists, by name or number."""
        if "listData" in self.slots:
            return self.slots["listData"].items()
        names = (
            self.slots["names"].vector() if "names" in self.slots else [""] * len(self.node.value)
        )
        pairs = enumerate(zip(names, self.node.value, strict=True), 1)
        return {name or str(number): _value(node) for number, (name, node) in pairs}

    def vector(self) -> Array:
        """The values, with NaN or None for NA."""
        values = self.node.value
        if self.node.info.type.name == "STR":
            return np.array([_text(node) for node in values], object)
        if "integer64" in self.classes:  # bit64 keeps its integers' bits in doubles
            whole = np.asarray(np.ma.getdata(values), np.float64).view(np.int64)
            values = np.ma.masked_equal(whole, np.iinfo(np.int64).min)
        if np.ma.is_masked(values):
            return np.ma.filled(values.astype(float), np.nan)
        values = np.asarray(values, values.dtype.newbyteorder("="))
        return np.where(np.isnan(values), np.nan, values) if values.dtype.kind == "f" else values

    def matrix(self) -> Any:
        """A matrix, dense or sparse."""
        if "dgCMatrix" in self.classes:
            parts = tuple(self.slots[name].vector() for name in "xip")
            values = sparse.csc_matrix(parts, shape=tuple(self.slots["Dim"].vector()))
            values.check_format()
            return values
        if "dim" not in self.slots or not self.is_vector:
            kind = self.classes[0] if self.classes else "R object"
            raise InputError(f"This {kind} is no matrix.", "In R, convert it with as.matrix.")
        return self.vector().reshape(self.slots["dim"].vector(), order="F")

    def dimnames(self) -> list[pd.Index | None]:
        """A matrix's row and column names."""
        names = self.slots.get("dimnames") or self.slots.get("Dimnames")
        axes = [_value(node) for node in names.node.value] if names else []
        return [as_ids(axis.vector()) if axis.is_vector else None for axis in axes] or [None, None]

    def frame(self) -> pd.DataFrame:
        """A data frame, DataFrame or matrix. Nested columns are left out."""
        if "dim" in self.slots:
            return pd.DataFrame(self.matrix(), *self.dimnames())
        names = self.slots.get("row.names") or self.slots.get("rownames")
        index = names.vector() if names else None
        if index is not None and index.dtype.kind == "f":  # R's short form of 1:n
            index = None
        if index is None and "nrows" in self.slots:
            index = pd.RangeIndex(self.slots["nrows"].vector()[0])
        columns = {k: v for k, v in self.items().items() if v.is_vector and "dim" not in v.slots}
        return pd.DataFrame({name: value._column() for name, value in columns.items()}, index)

    def _column(self) -> Any:
        values = self.vector()
        if "levels" in self.slots:
            levels = self.slots["levels"].vector()
            labels = np.array([None, *levels], object)[np.nan_to_num(values).astype(int)]
            return pd.Categorical(labels, levels[pd.notna(levels)], "ordered" in self.classes)
        if "Date" in self.classes:
            return pd.to_datetime(values, unit="D").strftime("%Y-%m-%d").to_numpy(object)
        if self.node.info.type.name == "LGL" and values.dtype != bool:
            return pd.array(values, "boolean")
        return values


def parse_rds(source: TableFile) -> RValue:
    """The object in a file."""
    rdata = optional_import("rdata", extra="formats", purpose="Reading R files")
    if source.head.startswith(b"RD"):
        raise InputError("This is an R workspace.", "In R, save the one object with saveRDS.")
    # rdata stops at the raw vector behind a phyloseq's sequences, its last slot. A byte string
    # is stored in the same way, so relabelling it lets the parser step over the sequences.
    before, slot, sequences = source.plain.read_bytes().partition(_REFSEQ_SLOT)
    if b"SharedRaw_Pool" in sequences and b"taxa_are_rows" in before:
        sequences = sequences.replace(_POINTER + _RAW, _POINTER + _BYTE_STRING)
    try:
        return _value(rdata.parser.parse_data(before + slot + sequences, extension=".rds").object)
    except NotImplementedError as error:
        raise InputError(
            f"The R object is corrupted, or has a part that cannot be read ({error}).",
            "In R, remove sequences and fitted models from it, or export its tables.",
        ) from error


def _value(node: Any) -> RValue:
    return RValue(node.referenced_object or node)


def _text(node: Any) -> Any:
    if node.value is None:
        return None
    return node.value.decode("latin-1" if node.info.gp & _LATIN1_FLAG else "utf-8")
