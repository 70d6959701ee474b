"""AnnData's and MuData's own files: h5ad, h5mu and zarr."""

import anndata as ad
import h5py
import mudata as md

from omistat_containers.errors import InputError, check_size
from omistat_containers.messages import Code
from omistat_containers.mudata_notices import quiet_mudata
from omistat_containers.readers.source import TableFile, library_at_work
from omistat_containers.selection import Container

_REMEDY = ("Open it with ", Code("anndata.read_h5ad(backed='r')"), "; the methods accept that.")


@library_at_work()
def read_hdf5(source: TableFile) -> Container:
    """An h5ad or h5mu file."""
    with h5py.File(source.plain) as file:
        check_hdf5_size(file)
        if "obs" not in file:
            raise InputError("This HDF5 file is neither BIOM, h5ad nor h5mu.", "Convert it to one.")
        is_mudata = "mod" in file
    with quiet_mudata():
        return md.read_h5mu(source.plain) if is_mudata else ad.read_h5ad(source.plain)


@library_at_work()
def read_zarr(source: TableFile) -> Container:
    """A zarr folder."""
    import zarr

    if not any((source.path / name).exists() for name in ("zarr.json", ".zgroup")):
        raise InputError("This folder is no zarr store.", "Give a file, or a list of files.")
    group = zarr.open_group(source.path, mode="r")
    sizes = (getattr(member, "nbytes", 0) for _, member in group.members(max_depth=None))
    check_size("The store", sum(sizes), _REMEDY)
    with quiet_mudata():
        return md.read_zarr(source.path) if "mod" in group else ad.read_zarr(source.path)


def check_hdf5_size(file: h5py.File) -> None:
    """Refuse a file whose arrays, decompressed, pass the limit."""
    sizes: list[int] = []
    file.visititems(lambda _, member: sizes.append(getattr(member, "nbytes", 0)))
    check_size("The file", sum(sizes), _REMEDY)
