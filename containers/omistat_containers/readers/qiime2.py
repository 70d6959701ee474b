"""QIIME 2 artifacts (`.qza`): zip files around a table, a taxonomy or a tree."""

import re
import shutil

from anndata import AnnData

from omistat_containers.errors import InputError
from omistat_containers.messages import Argument
from omistat_containers.readers.biom import read_biom
from omistat_containers.readers.source import TableFile, archive, library_at_work

_CONTENTS = {
    "table": ("FeatureTable", "feature-table.biom"),
    "taxonomy": ("FeatureData[Taxonomy]", "taxonomy.tsv"),
    "tree": ("Phylogeny", "tree.nwk"),
}


def is_artifact(source: TableFile) -> bool:
    """Whether a file is a zip with QIIME 2's top-level `metadata.yaml`."""
    return source.head.startswith(b"PK\x03\x04") and _description(source) is not None


def read_qza(source: TableFile) -> AnnData:
    """A feature table."""
    return read_biom(unpacked(source, "table"))


def unpacked(source: TableFile, role: str) -> TableFile:
    """The table, taxonomy or tree inside an artifact; any other file as it is."""
    if not is_artifact(source):
        return source
    description = str(_description(source))
    expected, name = _CONTENTS[role]
    with archive(source) as members, library_at_work():
        kind = "".join(re.findall(r"^type: *(.*?)\s*$", members.read(description).decode(), re.M))
        if not kind.startswith(expected):
            uses = [r for r in ("taxonomy", "tree") if kind.startswith(_CONTENTS[r][0])]
            is_table = kind.startswith(_CONTENTS["table"][0])
            raise InputError(
                f"The artifact is a {kind}, but the {role} is a {expected}."
                if not is_table
                else f"The artifact is a {kind}, the table itself, so the files look swapped.",
                *(("Give this one as ", Argument(use), ".") for use in uses),
            )
        member = description.replace("metadata.yaml", f"data/{name}")
        with members.open(member) as packed, (source.scratch / name).open("wb") as copy:
            shutil.copyfileobj(packed, copy)
    return source.instead(source.scratch / name)


def _description(source: TableFile) -> str | None:
    with archive(source) as members:
        found = (name for name in members.namelist() if re.fullmatch(r"[^/]+/metadata\.yaml", name))
        return next(found, None)
