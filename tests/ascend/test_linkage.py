"""LD pruning against a plain loop."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import omistat as om
from support import STORAGES, stored_as


@pytest.fixture
def snps():
    values = om.sim.two_tier(150, 700, 2, genotypes=True)["background"].X.astype(float)
    values[:, 5], values[:, 300], values[:, 520] = 0.1, 2 - values[:, 250], np.nan
    values[np.random.default_rng(0).random(values.shape) < 0.01] = np.nan
    return ad.AnnData(values)


def slow(adata, r2, window):
    frame = adata.to_df()
    squares = frame.fillna(frame.mean()).corr().to_numpy() ** 2
    kept = []
    for marker in np.flatnonzero(frame.nunique() > 1):
        if all(squares[marker, other] < r2 for other in kept if marker - other <= window):
            kept.append(marker)
    return list(adata.var_names[kept])


@pytest.mark.parametrize(("r2", "window"), [(0.5, 1), (0.3, 49), (0.8, 50), (0.05, 600)])
def test_equals_a_plain_loop(snps, r2, window):
    pruned = om.pp.prune_ld(snps, r2=r2, window=window, copy=True)
    assert list(pruned.var_names) == slow(snps, r2, window) and snps.n_vars == 700


@pytest.mark.parametrize("storage", STORAGES)
def test_marks_markers_in_any_storage(snps, storage, tmp_path):
    stored = stored_as(snps, storage, tmp_path)
    if storage.startswith(("backed", "lazy")):
        with pytest.raises(om.InputError, match="key_added"):
            om.pp.prune_ld(stored)
    om.pp.prune_ld(stored, r2=0.5, key_added="kept")
    assert list(stored.var_names[stored.var["kept"]]) == slow(snps, 0.5, 100)


def test_a_mudata_follows_and_marking_equals_removing():
    sim = om.sim.two_tier(300, 200, 6, genotypes=True, p_cross=0.02)
    removed = om.pp.prune_ld(sim, r2=0.6, mod="background", copy=True)
    assert removed.n_vars == removed["background"].n_vars + 6 < 206
    om.tl.ascend(removed, "background", "foreground")
    om.pp.prune_ld(sim, r2=0.6, mod="background", key_added="kept")
    om.tl.ascend(sim, "background", "foreground", mask_background="kept")
    pd.testing.assert_frame_equal(*map(om.get.ascend_df, (sim, removed)), rtol=1e-10, atol=0)
