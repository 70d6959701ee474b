"""The transforms and the imputation that prepare a table for FAMT."""

import anndata as ad
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import omistat as om
from omistat_containers.notes import steps_so_far
from omistat_methods.preprocessing import imputation, neighbours

COUNTS = np.array([[0, 10, 90, 0], [0, 400, 1600, 3], [0, 7, 1, 55]])


@pytest.mark.parametrize("storage", [np.array, sparse.csr_matrix])
def test_log_cpm_follows_edger_and_keeps_the_counts(storage):
    adata = ad.AnnData(storage(COUNTS))
    om.pp.log_cpm(adata)
    depth = COUNTS.sum(axis=1, keepdims=True)
    prior = 2 * depth / depth.mean()
    assert_allclose(adata.X, np.log2((COUNTS + prior) / (depth + 2 * prior) * 1e6))
    assert np.ptp(adata.X[:, 0]) == 0
    assert (adata.layers["counts"] == COUNTS).all()
    for transform in (om.pp.log_cpm, om.pp.clr):
        with pytest.raises(om.InputError, match='layer="counts"'):
            transform(adata)


def test_log_cpm_takes_estimated_counts_and_both_transforms_are_recorded():
    adata = ad.AnnData(COUNTS * 1.01)
    logs, ratios = om.pp.log_cpm(adata, copy=True), om.pp.clr(adata, pseudocount=1, copy=True)
    assert_allclose(logs.X, om.pp.log_cpm(ad.AnnData(COUNTS), prior_count=2 / 1.01, copy=True).X)
    assert "counts per million" in steps_so_far(logs)[0] and "adding 1" in steps_so_far(ratios)[0]
    assert not steps_so_far(adata)


def test_clr_refuses_a_vast_or_bad_sparse_matrix_without_making_it_dense():
    with pytest.raises(om.InputError, match="GiB"):
        om.pp.clr(ad.AnnData(sparse.eye(60_000, format="csr")))
    last_is_bad = sparse.diags(np.r_[np.ones(9999), -1], format="csr")
    with pytest.raises(om.InputError, match=r"negative.*'9999'"):
        om.pp.clr(ad.AnnData(last_is_bad))


def test_clr_centres_the_logs():
    logs = np.log(COUNTS + 0.5)
    found = om.pp.clr(ad.AnnData(COUNTS), copy=True).X
    assert_allclose(found, logs - logs.mean(axis=1, keepdims=True))
    chained = ad.AnnData(COUNTS).om.replace_zeros("pseudocount").om.clr()
    assert_allclose(chained.X, found)
    assert_array_equal(chained.layers["counts"], COUNTS)


@pytest.mark.parametrize(
    ("values", "message"),
    [(COUNTS / 2003, "pseudocount"), (COUNTS - 1, "negative"), (COUNTS * [[1], [0], [1]], "empty")],
)
def test_clr_refuses_what_has_no_logarithm(values, message):
    adata = ad.AnnData(values.copy())
    with pytest.raises(om.InputError, match=message):
        om.pp.clr(adata)
    assert_array_equal(adata.X, values)


@pytest.fixture
def gappy():
    adata = om.sim.factor_expression(20, 90)
    adata.X[np.random.default_rng(0).random(adata.shape) < 0.15] = np.nan
    return adata


def plainly_imputed(values, k):
    expected = values.copy()
    for i, j in np.argwhere(np.isnan(values)):
        squares = (values - values[:, [j]]) ** 2
        shared = np.isfinite(squares).sum(axis=0)
        others = np.flatnonzero((shared > 0) & (np.arange(len(shared)) != j))
        distances = np.nansum(squares[:, others], axis=0) / shared[others]
        near = values[i, others[np.argsort(distances, kind="stable")[:k]]]
        expected[i, j] = np.nanmean(values[i] if np.isnan(near).all() else near)
    return expected


@pytest.mark.parametrize("k", [1, 4, 200])
def test_imputation_equals_a_plain_search(gappy, k, monkeypatch):
    monkeypatch.setattr(neighbours, "_DONORS_PER_TILE", 22)
    monkeypatch.setattr(imputation, "_TARGETS_PER_TASK", 16)
    expected = plainly_imputed(gappy.X, k)
    om.pp.impute_knn(gappy, k=k, n_jobs=2)
    assert_allclose(gappy.X, expected)


@pytest.mark.parametrize("unit", [1e-80, 1, 1e80])
@pytest.mark.parametrize("separation", [0, 1e3, 1e6])
def test_imputation_is_exact_where_single_precision_is_not(unit, separation):
    rng = np.random.default_rng(0)
    values = unit * (rng.normal(size=(12, 150)) + separation * rng.integers(3, size=150))
    values[rng.random(values.shape) < 0.4] = np.nan
    values[:6, 0], values[6:, 0], values[:6, 1], values[6:, 1] = unit, np.nan, np.nan, unit
    imputed = om.pp.impute_knn(ad.AnnData(values), k=3, max_feature_missing=1, copy=True)
    assert_allclose(imputed.X, plainly_imputed(values, 3), rtol=0, atol=1e-7 * unit)


def test_imputation_takes_the_first_of_equally_near_features():
    values = np.vstack([np.ones((3, 40)), np.arange(40.0)])
    values[3, 20] = np.nan
    assert om.pp.impute_knn(ad.AnnData(values), k=3, copy=True).X[3, 20] == pytest.approx(1)


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
def test_imputation_changes_only_what_it_was_given(gappy):
    before, view = gappy.X.copy(), gappy[:, :50]
    gappy.layers["logs"] = before.copy()
    om.pp.impute_knn(view)
    om.pp.impute_knn(gappy, layer="logs")
    assert np.isfinite(view.X).all() and np.isfinite(gappy.layers["logs"]).all()
    assert_array_equal(gappy.X, before)


def test_imputation_refuses_a_nearly_empty_sample(gappy):
    gappy.X[2, 5:] = np.nan
    with pytest.raises(om.InputError, match="sample03"):
        om.pp.impute_knn(gappy)
