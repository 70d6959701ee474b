import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat_containers.matrix import Matrix
from omistat_containers.selection import select
from support import STORAGES, stored_as


@pytest.fixture
def adata():
    values = np.random.default_rng(0).poisson(0.7, (9, 50)).astype(np.float32)
    obs = pd.DataFrame({"keep": np.arange(9) % 3 > 0}, index=list("abcdefghi"))
    return ad.AnnData(values, obs=obs)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("cells", [1, 20, 10_000])
def test_blocks_tile_the_selection_whatever_the_storage(adata, storage, cells, tmp_path):
    features = np.arange(50) % 4 > 0
    matrix = select(stored_as(adata, storage, tmp_path), mask_obs="keep", mask_var=features).matrix
    expected = adata[adata.obs["keep"], features].X
    spans, blocks = zip(*matrix.blocks(cells), strict=True)
    assert spans == tuple(span for span, _ in Matrix.whole(expected).blocks(cells))
    np.testing.assert_array_equal(np.hstack([block.dense() for block in blocks]), expected)
    np.testing.assert_array_equal(matrix.csc().toarray(), expected)


def test_masks_match_by_id(adata):
    for mask in (adata.obs["keep"][::-1], list("ihfecb"), adata.obs["keep"].to_numpy()):
        assert list(select(adata, mask_obs=mask).samples) == list("bcefhi")


@pytest.mark.parametrize("mask", [[0, 1], [True, False], ["a", "nobody"], "absent"])
def test_unclear_masks_are_refused(adata, mask):
    with pytest.raises(om.InputError):
        select(adata, mask_obs=mask)


def test_global_metadata_and_masks_follow_ids(adata):
    reversed_ = ad.AnnData(adata.to_df().add_prefix("r")[::-1])
    mdata = md.MuData({"first": adata, "second": reversed_})
    mdata.obs["rank"] = np.arange(9)
    assert list(select(mdata, mod="second", columns=["rank"]).obs["rank"]) == list(range(8, -1, -1))
    with pytest.raises(om.InputError, match="sample order"):
        select(mdata, mod="second", mask_obs=np.arange(9) < 4)
    mdata["second"].obs["rank"] = 0
    with pytest.raises(om.InputError, match="differs"):
        select(mdata, mod="second", columns=["rank"])
