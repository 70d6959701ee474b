"""`tl.famt` and `tl.remove_factors` as users meet them: storage, order, units and bad input."""

import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import omistat as om
from omistat_methods.famt.model import blocks
from support import FILE_FORMATS, STORAGES, reloaded, stored_as

both_modes = pytest.mark.parametrize("mode", ["robust", "published"])


@pytest.fixture
def adata():
    return om.sim.factor_expression(24, 300)


def table(data, test="group", **options):
    om.tl.famt(data, test, **options)
    return om.get.famt_df(data)


@both_modes
@pytest.mark.parametrize("storage", STORAGES)
def test_storage_changes_nothing(adata, mode, storage, tmp_path):
    adata.X[:, 7] = 0
    with warnings.catch_warnings(action="ignore", category=ad.ImplicitModificationWarning):
        stored = table(stored_as(adata, storage, tmp_path), mode=mode)
    assert_frame_equal(stored, table(adata, mode=mode), rtol=1e-10, atol=1e-10)


@both_modes
@pytest.mark.parametrize("shape", [(24, 300), (90, 40)])
def test_workers_change_nothing(mode, shape, monkeypatch):
    from distributed import Client

    monkeypatch.setattr(blocks, "_MOST_CELLS", 1500)
    adata = om.sim.factor_expression(*shape)
    alone = table(adata, mode=mode, n_jobs=1)
    cluster = {
        "processes": False,
        "n_workers": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with ThreadPoolExecutor(2) as pool, Client(protocol="tcp://", **cluster) as client:
        for options in ({"n_jobs": 2}, {"executor": pool}, {"executor": client}):
            # Dask hands over unaligned arrays, whose products AVX-512 kernels round otherwise.
            assert_frame_equal(table(adata, mode=mode, **options), alone, rtol=1e-10, atol=1e-10)


@both_modes
def test_order_units_and_reference_change_nothing(mode):
    adata, random = om.sim.factor_expression(24, 1500), np.random.default_rng(0)
    shuffled = adata[random.permutation(24), random.permutation(1500)].copy()
    shuffled.X = 1e-6 * shuffled.X + 1e-3
    other = table(shuffled, mode=mode, reference={"group": "treated"}).loc[adata.var_names]
    expected = table(adata, mode=mode)
    assert_allclose(other["pvalue"], expected["pvalue"], rtol=1e-6)
    assert_allclose(-1e6 * other["lower"], expected["upper"], atol=1e-7)
    assert_allclose(shuffled[adata.obs_names].obsm["famt"], adata.obsm["famt"], atol=1e-7)
    criteria = [data.uns["famt"].get("criterion", 0) for data in (shuffled, adata)]
    assert_allclose(*criteria, rtol=1e-6)


@both_modes
def test_untestable_features_keep_their_rows_and_spare_the_others(adata, mode):
    expected = table(adata[:, 3:].copy(), mode=mode)
    adata.X[:, 0], adata.X[:, 1] = 7.1, 0.3 * (adata.obs["group"] == "treated")
    found = table(adata, mode=mode, mask_var=np.arange(300) != 2, store_adjusted=True)
    assert found["status"][:3].tolist() == ["constant", "no_residual_variation", "masked"]
    assert found[:3].select_dtypes(float).isna().all(axis=None)
    assert not found["significant"][:3].any()
    assert_frame_equal(found[3:], expected)
    assert_allclose(adata.layers["famt"][:, :2], adata.X[:, :2])


@both_modes
@pytest.mark.parametrize("n_factors", [0, None])
@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_results_survive_saving_and_slicing(adata, mode, n_factors, file_format, tmp_path):
    adata.obs["a/b"] = pd.Categorical(np.resize(["CD/UC", "$x^$", "=1+1"], 24))
    adata.obs = adata.obs.rename(columns={"a/b": "body-site"})
    expected = table(adata, "body-site", adjust="group", mode=mode, n_factors=n_factors)
    loaded = reloaded(adata, file_format, tmp_path)
    assert_frame_equal(om.get.famt_df(loaded), expected)
    assert_frame_equal(om.get.famt_factors(loaded), om.get.famt_factors(adata))
    assert om.get.methods_text(loaded) == om.get.methods_text(adata)
    assert om.get.findings(loaded) == om.get.findings(adata)
    assert_frame_equal(om.get.famt_df(adata[:, ::-3]), expected[::-3])


def test_a_mudata_shares_its_metadata(adata):
    expected, group = table(adata.copy()), adata.obs.pop("group")
    mdata = md.MuData({"rna": adata, "other": ad.AnnData(obs=adata.obs, X=np.ones((24, 2)))})
    mdata.obs["group"], mdata.obs["batch"] = group, adata.obsm["true_scores"][:, 0] > 0
    assert_frame_equal(mdata.om.famt("group", mod="rna").om.famt_df(), expected)
    described = om.get.famt_associations(mdata)
    assert described.query("variable == 'batch'")["pvalue"].min() < 0.01
    assert "group" not in set(described["variable"])


@both_modes
@pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")
def test_tiny_and_degenerate_tables_give_pvalues(mode):
    cases = [om.sim.factor_expression(n, m) for n in (3, 4, 6, 30) for m in (1, 2, 5, 60)]
    copies, repeated = om.sim.factor_expression(12, 40), om.sim.factor_expression(12, 200)
    copies.X, repeated.X = np.tile(copies.X[:, :2], 20), np.repeat(repeated.X[::3], 3, axis=0)
    no_nulls = om.sim.factor_expression(20, 100, non_null=1, effect=50)
    for adata in [*cases, copies, repeated, no_nulls]:
        for method in ("smoother", "density"):
            found = table(adata, mode=mode, pi0_method=method)
            assert found["pvalue"].between(0, 1).all() and found["qvalue"].between(0, 1).all()
        assert "significant" in om.get.summary(adata)


@both_modes
def test_a_backed_matrix_is_never_held_whole(mode, tmp_path, monkeypatch):
    monkeypatch.setattr("omistat_containers.matrix._READ_CELLS", 2**17)
    adata = om.sim.factor_expression(250, 16_000)
    backed = stored_as(adata, "backed", tmp_path)
    om.tl.famt(adata[:, :300].copy(), "group", mode=mode)  # imports are not what is measured
    tracemalloc.start()
    om.tl.famt(backed, "group", mode=mode, n_factors=2, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < adata.X.nbytes / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "faithful"}, "mode"),
        ({"overlap": "batch"}, "confounding"),
        ({"overlap": "biology", "mode": "published"}, "robust"),
        ({"n_factors": 30}, "at most"),
        ({"n_factors": 30, "mode": "published"}, "at most"),
        ({"n_factors": 1.5}, "whole"),
        ({"fdr": 5}, "fdr"),
        ({"pi0": 0}, "pi0"),
        ({"control_genes": ["nope"]}, "control_genes.*nope"),
        ({"control_genes": ["gene001"]}, "at least 10"),
        ({"adjust": "(1|subject)"}, "independent"),
        ({"mask_obs": ["sample01", "sample24"]}, "level per sample"),
    ],
)
def test_bad_arguments_are_refused_and_store_nothing(adata, options, message):
    with pytest.raises(om.InputError, match=message):
        om.tl.famt(adata, "group", **options)
    assert "famt" not in adata.uns and "famt" not in adata.varm


@pytest.mark.parametrize(
    ("value", "mode", "remedy"),
    [(np.nan, "published", "impute_knn"), (-np.inf, "robust", "log of 0")],
)
def test_bad_cells_are_located(adata, value, mode, remedy):
    adata.X[3, 5] = value
    with pytest.raises(om.InputError, match=f"sample04.*gene006.*{remedy}"):
        om.tl.famt(adata, "group", mode=mode)


def test_published_mode_warns_of_raw_counts(adata):
    adata.X = np.rint(2**adata.X).astype(int)
    with pytest.warns(om.AnalysisWarning, match="take logs"):
        om.tl.famt(adata, "group", mode="published")


@both_modes
def test_new_samples_lose_the_factors_and_keep_the_effects(mode):
    adata = om.sim.factor_expression(120, 1000, common_variance=0.8, effect=1.5)
    train, new = adata[::2].copy(), adata[1::2, ::-1].copy()
    om.tl.famt(train, "group", mode=mode)
    one = new[:1].copy()
    del new.obs["group"]
    om.tl.remove_factors(new, train)
    clean = new.X - new.obsm["true_scores"] @ new.varm["true_loadings"].T
    left = (new.layers["remove_factors"] - clean).var(axis=0).mean()
    assert left < 0.03 * (new.X - clean).var(axis=0).mean()
    differences = np.repeat([-1, 1], 30) @ new.layers["remove_factors"] / 30
    truth = new.var["true_effect"]
    assert_allclose(differences @ truth / (truth @ truth), 1, atol=0.06)
    om.tl.remove_factors(one, train)
    assert_allclose(one.layers["remove_factors"], new.layers["remove_factors"][:1])
    assert "2 hidden factors" in om.get.summary(new)
    with pytest.raises(om.InputError, match="lack"):
        om.tl.remove_factors(new[:, 50:].copy(), train)


def test_removing_no_factors_changes_nothing(adata):
    om.tl.famt(adata, "group", n_factors=0)
    om.tl.remove_factors(adata, adata)
    assert_allclose(adata.layers["remove_factors"], adata.X)
