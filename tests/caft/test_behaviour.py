import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import omistat as om
from support import FILE_FORMATS, STORAGES, reloaded, stored_as


@pytest.fixture(params=[1, 6], ids=["equal_depth", "thinned"])
def adata(request):
    data = om.sim.microbiome(60, 40, depth=800, depth_ratio=request.param, fold_change=10, rng=1)
    data.obs["body-site"] = np.resize(["gut", "CD/UC", "$x^$"], 60)
    return data


def table(data, test="group", **options):
    return om.get.caft_df(om.tl.caft(data, test, copy=True, **options))


def assert_same(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-7, atol=1e-8)


def test_changes_are_found_with_a_plain_sign(adata):
    result = table(adata, adjust="sex")
    truth = adata.var["true_log2fc"][result["significant"].to_numpy()]
    assert (truth != 0).sum() >= 2
    assert_allclose(result["log2fc"][truth.index][truth != 0], truth[truth != 0], atol=1.5)


def test_depth_correction_is_reported_and_switchable(adata):
    uneven = adata.X[1::2].sum() > 2 * adata.X[::2].sum()
    assert adata.om.caft("group").uns["caft"]["depth_corrected"] == uneven
    assert ("thinned" in om.get.summary(adata)) == uneven
    assert not adata.om.caft("group", correct_depth=False).uns["caft"]["depth_corrected"]


def test_order_does_not_matter(adata):
    rng = np.random.default_rng(0)
    shuffled = adata[rng.permutation(60), rng.permutation(40)].copy()
    options = {"adjust": ["age", "sex"], "n_boot": 9}
    expected = table(adata, **options)
    assert_same(table(shuffled, **options).loc[expected.index], expected)


@pytest.mark.parametrize("factor", [1e-6, 365.25, 1e9])
def test_units_do_not_matter(adata, factor):
    other = adata.copy()
    other.obs["age"] = adata.obs["age"] * factor + 7 * factor
    assert_same(table(other, adjust="age"), table(adata, adjust="age"))
    scaled, plain = (table(data, "age", adjust="group", intervals=True) for data in (other, adata))
    scaled[["log2fc", "lower", "upper"]] *= factor
    assert_same(scaled, plain)
    joint = [table(data, ["group", "age"])["pvalue"] for data in (other, adata)]
    assert_allclose(*joint, atol=1e-7)


def test_swapping_the_reference_flips_signs(adata):
    plain, swapped = table(adata), table(adata, reference={"group": "case"})
    assert_same(swapped.assign(log2fc=-swapped["log2fc"]), plain)


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
@pytest.mark.parametrize("storage", STORAGES)
def test_storage_does_not_matter(adata, storage, tmp_path):
    result = stored_as(adata, storage, tmp_path).om.caft("group").om.caft_df()
    pd.testing.assert_frame_equal(result, table(adata), check_exact=True)


def test_workers_do_not_matter():
    adata = om.sim.microbiome(200, 150, depth_ratio=3)
    one, two = (table(adata, adjust="age", n_boot=8, n_jobs=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_results_survive_saving_and_follow_slicing(adata, file_format, tmp_path):
    om.tl.caft(adata, "body-site", intervals=True, n_boot=5, keep_replicates=True, residuals=True)
    loaded = reloaded(adata, file_format, tmp_path)
    xr.testing.assert_identical(om.get.dataset(loaded), om.get.dataset(adata))
    expected = om.get.caft_df(adata)
    assert "log2fc[body-site: CD/UC vs $x^$]" in expected
    pd.testing.assert_frame_equal(om.get.caft_df(loaded), expected, check_exact=True)
    chosen = ["taxon09", "taxon02"]
    pd.testing.assert_frame_equal(om.get.caft_df(adata[:, chosen]), expected.loc[chosen])


@pytest.mark.parametrize(
    ("test", "contrast"),
    [("group", None), ("body-site", None), ("body-site", ("body-site", "gut", "CD/UC"))],
)
def test_two_steps_equal_one(adata, test, contrast, recwarn):
    covariates = ["age", "body-site", "group"]
    om.tl.caft_estimate(adata, covariates, min_prevalence=0.2)
    om.tl.caft_test(adata, test, contrast=contrast)
    adjust = [name for name in covariates if name != test]
    expected = table(adata, test, adjust=adjust, contrast=contrast, min_prevalence=0.2)
    assert_same(om.get.caft_df(adata), expected)
    assert not [w for w in recwarn if "refitted" in str(w.message)]
    assert "20%" in om.get.methods_text(adata, "caft")


def test_a_stale_fit_is_not_reused(adata):
    om.tl.caft_estimate(adata, "group")
    adata.X[:10] = adata.X[10:20]
    with pytest.warns(om.AnalysisWarning, match="refitted"):
        om.tl.caft_test(adata, "group")
    assert_same(om.get.caft_df(adata), table(adata))


def test_contrast_by_name_equals_gamma(adata):
    named = table(adata, "body-site", contrast=("body-site", "gut", "CD/UC"), adjust="sex")
    assert_same(table(adata, "body-site", contrast=[[-1, 1]], adjust="sex"), named)
    assert_same(table(adata, "body-site", contrast=[[-1, 1, 0]], adjust="sex"), named)


def test_a_formula_equals_its_columns(adata):
    adata.obs["male age"] = adata.obs["age"] * (adata.obs["sex"] == "male")
    expected = table(adata, adjust=["sex", "age", "male age"])
    assert_same(table(adata, formula="sex * age"), expected)
    assert table(adata, formula="bs(age, df=3)")["pvalue"].notna().any()


def test_masks_and_depth_columns_keep_library_sizes(adata):
    chosen, options = list(adata.var_names[:20]), {"null": 0, "correct_depth": False}
    expected = table(adata, **options)["pvalue"][chosen]
    masked = table(adata, mask_var=chosen, **options)
    assert_allclose(masked["pvalue"][chosen], expected, rtol=1e-9)
    assert set(masked["status"][20:]) == {"masked"}
    adata.obs["reads"] = adata.X.sum(axis=1)
    sliced = adata[:, chosen].copy()
    assert_allclose(table(sliced, library_size="reads", **options)["pvalue"], expected, rtol=1e-9)
    shares = ad.AnnData(adata.X / adata.X.sum(axis=1, keepdims=True), adata.obs, adata.var)
    assert_same(table(shares, library_size="reads"), table(adata))


def test_every_taxon_has_a_status(adata):
    adata.X[:, :4] = 0
    adata.X[:2, 1] = 3
    adata.X[:, 2] = 9
    adata.X[::2, 3] = 20 + np.arange(30)
    result = table(adata)[:4]
    assert list(result["status"]) == ["all_zero", "low_prevalence", "constant", "absent_in_group"]
    assert list(result["pvalue"].isna()) == [True, True, True, False]
    assert result["log2fc"].iloc[3] < 0


def test_intervals_end_where_the_test_rejects(adata):
    result = adata.om.caft("group", adjust="age", intervals=True).om.caft_df()
    taxon, b = result["n_present"].idxmax(), adata.uns["caft"]["b"][0]
    for limit, outward in (("lower", -0.03), ("upper", 0.03)):
        for shift, rejects in ((outward, True), (-outward, False)):
            null = b - (result.loc[taxon, limit] + shift) / np.log2(10)
            assert (table(adata, adjust="age", null=null)["pvalue"][taxon] < 0.05) == rejects


def test_a_taxon_in_neither_group_has_no_effect(adata):
    adata.X[:, 0] = np.where(adata.obs["body-site"] == "gut", 30 + np.arange(60), 0)
    pair = table(adata, None, contrast=("body-site", "CD/UC", "$x^$")).iloc[0]
    assert pair["status"] == "absent_in_all_groups"
    assert np.isnan(pair["pvalue"])
    joint = table(adata, "body-site").iloc[0]
    assert joint["significant"]
    assert np.isnan(joint["log2fc[body-site: CD/UC vs $x^$]"])
    assert joint["log2fc[body-site: gut vs $x^$]"] > 0


def test_absence_from_a_group_leaves_the_interval_open(adata):
    small = adata[:24].copy()
    small.X[:, 0] = np.where(small.obs["body-site"] == "gut", 0, 30 + np.arange(24))
    result = table(small, None, contrast=("body-site", "gut", "CD/UC"), intervals=True).iloc[0]
    assert result["status"] == "absent_in_group"
    assert -np.inf == result["lower"] < result["upper"] < 0


def test_the_bootstrap_respects_a_given_null(adata):
    near, far = (table(adata, null=b, n_boot=39)["pvalue_boot"] for b in (0, 2))
    assert near.median() > 0.2
    assert far.median() == pytest.approx(1 / 40)


def test_subjects_undo_pseudoreplication():
    adata = om.sim.microbiome(120, 1000, depth=100_000, n_changed=0, samples_per_subject=6)
    assert (table(adata)["pvalue"] < 0.05).mean() > 0.15
    assert (table(adata, subject="subject")["pvalue"] < 0.05).mean() <= 0.07


def test_a_mudata_lends_its_metadata(adata):
    mdata = md.MuData({"microbes": ad.AnnData(adata.to_df())})
    mdata.obs["group"] = adata.obs["group"]
    assert_same(mdata.om.caft("group", mod="microbes").om.caft_df(), table(adata))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": None}, "empty"),
        ({"test": None, "adjust": "sex"}, "Nothing to test"),
        ({"adjust": "group"}, "twice"),
        ({"score": "wald"}, "score"),
        ({"correction": "sidak"}, "bonferroni"),
        ({"n_boot": 1}, "n_boot"),
        ({"null": [0, 1]}, "null"),
        ({"fdr": 5}, "fdr"),
        ({"min_prevalence": 1}, "min_prevalence"),
        ({"contrast": ("group", "case", "ill")}, "control"),
        ({"contrast": [[1, 2, 3]]}, "column for each"),
        ({"subject": "group"}, "subjects"),
        ({"subject": "subject", "n_boot": 9}, "independent"),
        ({"formula": "(1|subject)"}, "subject="),
        ({"mask_var": ["taxon01"], "min_prevalence": 0}, "median"),
    ],
)
def test_bad_arguments_leave_the_object_alone(options, message):
    adata = om.sim.microbiome(20, 10)
    with pytest.raises(om.InputError, match=message):
        om.tl.caft(adata, **{"test": "group", **options})
    assert "caft" not in adata.uns
    assert not adata.varm
