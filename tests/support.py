"""Helpers for the tests of every method."""

import os
import warnings
from pathlib import Path

import anndata as ad
import mudata as md
import pytest
from scipy import sparse

SHARED = Path(__file__).resolve().parents[2] / "shared"

STORAGES = ("csr", "csc", "view", "backed", "backed_csr", "backed_csc", "lazy", "lazy_csr")
FILE_FORMATS = ("h5ad", "zarr", "h5mu")


def public_data(name):
    """A path under ../shared/data. Without it a test is skipped, or fails if it is required."""
    path = SHARED / "data" / name
    if not path.exists():
        is_required = os.environ.get("OMISTAT_REQUIRE_DATA")
        (pytest.fail if is_required else pytest.skip)(f"needs ../shared/data/{name}")
    return path


def stored_as(adata, storage, folder):
    """The same table held another way; `storage` is one of STORAGES."""
    adata = adata.copy()
    if storage.endswith(("csr", "csc")):
        adata.X = getattr(sparse, f"{storage[-3:]}_matrix")(adata.X)
    if storage == "view":
        return adata[:, :]
    if storage.startswith("backed"):
        adata.write_h5ad(folder / "backed.h5ad")
        return ad.read_h5ad(folder / "backed.h5ad", backed="r")
    if storage.startswith("lazy"):
        adata.write_h5ad(folder / "lazy.h5ad")
        return ad.experimental.read_lazy(folder / "lazy.h5ad")
    return adata


def reloaded(data, file_format, folder):
    """The object after saving and loading; an AnnData comes back from h5mu as a modality."""
    path = folder / f"saved.{file_format}"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*(zarr|Zarr|Consolidated).*")
        if file_format == "h5mu":
            (data if isinstance(data, md.MuData) else md.MuData({"only": data})).write(path)
            return md.read_h5mu(path)
        if file_format == "zarr":
            data.write_zarr(path)
            return (md if isinstance(data, md.MuData) else ad).read_zarr(path)
        data.write_h5ad(path)
        return ad.read_h5ad(path)
