"""The published mode's options. Its numbers are checked in ../gehan."""

import anndata as ad
import numpy as np
import pytest
import xarray as xr

import caft_cases as cases
import omistat as om
from caft_cases import assert_same
from support import FILE_FORMATS, reloaded


@pytest.fixture
def adata():
    data = om.sim.microbiome(60, 40, depth=800, fold_change=10, rng=1)
    data.obs["site"] = np.resize(["gut", "CD/UC", "skin"], 60)
    return data


def table(data, test="group", **options):
    return cases.table(data, test, mode="published", **options)


def test_order_and_workers_do_not_matter(adata):
    rng = np.random.default_rng(0)
    shuffled = adata[rng.permutation(60), rng.permutation(40)].copy()
    options = {"adjust": ["age", "sex"], "n_boot": 9}
    expected = table(adata, n_jobs=1, **options)
    assert_same(table(shuffled, n_jobs=2, **options).loc[expected.index], expected)


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_all_extras_survive_saving(adata, file_format, tmp_path):
    extras = {"intervals": True, "n_boot": 5, "keep_replicates": True, "residuals": True}
    om.tl.caft(adata, "site", mode="published", **extras)
    loaded = reloaded(adata, file_format, tmp_path)
    xr.testing.assert_identical(om.get.dataset(loaded), om.get.dataset(adata))
    assert "lower[site: gut vs CD/UC]" in om.get.caft_df(loaded)


def test_a_fit_is_reused_until_it_is_stale(adata, recwarn):
    om.tl.caft_estimate(adata, ["group", "age"], mode="published")
    om.tl.caft_test(adata, "group", score="cox")
    assert_same(om.get.caft_df(adata), table(adata, adjust="age", score="cox"))
    assert not [w for w in recwarn if "refitted" in str(w.message)]
    adata.X[:10] = adata.X[10:20]
    with pytest.warns(om.AnalysisWarning, match="refitted"):
        om.tl.caft_test(adata, "group")
    assert_same(om.get.caft_df(adata), table(adata, adjust="age"))


def test_proportions_need_library_sizes(adata):
    adata.obs["reads"] = adata.X.sum(axis=1)
    shares = ad.AnnData(adata.X / adata.X.sum(axis=1, keepdims=True), adata.obs, adata.var)
    assert_same(table(shares, library_size="reads"), table(adata))
    with pytest.raises(om.InputError, match="needs read counts"):
        table(shares)


def test_intervals_end_where_the_test_rejects(adata):
    om.tl.caft(adata, "group", intervals=True, mode="published")
    result = om.get.caft_df(adata)
    taxon, b = result["n_present"].idxmax(), adata.uns["caft"]["b"][0]
    for limit, outward in (("lower", -0.03), ("upper", 0.03)):
        for shift, rejects in ((outward, True), (-outward, False)):
            null = b - (result.loc[taxon, limit] + shift) / np.log2(10)
            assert (table(adata, null=null)["pvalue"][taxon] < 0.05) == rejects


def test_absence_from_a_group_leaves_the_interval_open(adata):
    small = adata[:24].copy()
    small.X[:, 0] = np.where(small.obs["site"] == "gut", 0, 30 + np.arange(24))
    result = table(small, None, contrast=("site", "gut", "CD/UC"), intervals=True).iloc[0]
    assert result["status"] == "absent_in_group"
    assert -np.inf == result["lower"] < result["upper"] < 0


def test_the_bootstrap_respects_a_given_null(adata):
    near, far = (table(adata, null=b, n_boot=39)["pvalue_boot"] for b in (0, 2))
    assert near.median() > 0.2
    assert far.median() == pytest.approx(1 / 40)


def test_the_joint_pvalue_is_never_passed_off_as_a_contrasts(adata):
    om.tl.caft(adata, "site", mode="published")
    assert "joint" in om.pl.volcano(adata).get_ylabel()
    with pytest.raises(om.InputError, match="no separate test"):
        om.get.caft_df(adata, contrast=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_boot": 1}, "n_boot"),
        ({"subject": "group"}, "subjects"),
        ({"subject": "subject", "n_boot": 9}, "independent"),
        ({"cohort": "sex"}, "no effect outside"),
    ],
)
def test_bad_arguments(adata, options, message):
    with pytest.raises(om.InputError, match=message):
        table(adata, **options)
