"""What must not change the answer."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import omistat as om
from ascend_cases import assert_same, combined, fit, tiers, with_gaps
from omistat_methods.ascend.weighing import evidence
from support import STORAGES, stored_as

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("share", [0, 0.05])
def test_order_of_columns_and_samples(seed, share):
    z, x = (with_gaps(tier, share) for tier in tiers(3000, n_hidden=2 * seed, rng=seed))
    shuffled = [
        t.sample(frac=1, random_state=i).sample(frac=1, axis=1, random_state=seed)
        for i, t in enumerate((z, x))
    ]
    assert_same(fit(z, x), fit(*shuffled))


def test_units():
    z, x = tiers()
    assert_same(fit(z, x), fit(z * np.geomspace(1e-200, 1e200, 20), 1e6 - 3 * x))


@pytest.mark.parametrize("mode", ["robust", "published"])
@pytest.mark.parametrize("adjust", [None, "age"])
@pytest.mark.parametrize("share", [0, 0.03])
def test_int8_dosages_equal_floats(mode, adjust, share):
    z, x = tiers(500, 5000, genotypes=True, p_cross=0.0006)
    z, obs = with_gaps(z.astype(float), share), {"age": np.arange(500.0)}
    coded = combined(z.fillna(-1).astype(np.int8), x, **obs)
    coded["z"].uns["omistat"] = {"missing_value": -1}
    om.tl.ascend(coded, "z", "x", mode=mode, adjust=adjust)
    floats = fit(z, x, obs, mode=mode, adjust=adjust)
    assert_same(floats, coded)
    assert om.get.ascend_statistics(floats).equals(om.get.ascend_statistics(coded))


@pytest.mark.parametrize("storage", STORAGES)
def test_one_anndata_in_any_storage(storage, tmp_path):
    z, x = tiers(genotypes=True)
    adata = ad.AnnData(pd.concat([x, z.astype(float)], axis=1))
    adata.var["tier"] = ["gene"] * 10 + ["snp"] * 20
    adata = stored_as(adata, storage, tmp_path)
    om.tl.ascend(adata, "snp", "gene", n_boot=2)
    assert_same(fit(z, x, n_boot=2), adata, ("ancestral", "pvalue", "stability"))


def test_workers(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(evidence, "_PAIRS_PER_BLOCK", 7)
    z, x = tiers(500, 9000, genotypes=True, p_cross=0.0004)
    expected = om.get.ascend_df(fit(z, x, n_boot=4, n_jobs=1))
    cluster = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with ThreadPoolExecutor(2) as pool, distributed.Client(**cluster) as client:
        for options in ({"n_jobs": 2}, {"executor": pool}, {"executor": client}):
            table = om.get.ascend_df(fit(z, x, n_boot=4, **options))
            pd.testing.assert_frame_equal(table, expected, rtol=1e-10)


@pytest.mark.parametrize("storage", ["backed", "lazy"])
def test_a_matrix_on_disk_is_never_loaded_whole(storage, tmp_path):
    cap = 150e6  # a few blocks in flight, whatever the number of markers
    sim = om.sim.two_tier(1000, 60_000, 10, genotypes=True, p_cross=6e-5, sparsity=0.75)
    adata = ad.concat(dict(sim.mod), axis=1, label="tier")
    assert adata.X.nbytes > 3 * cap
    expected = om.get.ascend_df(om.tl.ascend(sim, "background", "foreground", copy=True))
    adata.write_h5ad(path := tmp_path / "large.h5ad")
    on_disk = ad.read_h5ad(path, "r") if storage == "backed" else ad.experimental.read_lazy(path)
    tracemalloc.start()
    try:
        om.tl.ascend(on_disk, "background", "foreground", n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < cap
    pd.testing.assert_frame_equal(om.get.ascend_df(on_disk), expected)
