"""The default mode: its inputs, its invariances and its table."""

import anndata as ad
import mudata as md
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import omistat as om
from caft_cases import assert_same, table
from support import FILE_FORMATS, STORAGES, reloaded, stored_as

EFFECTS = ["log2fc", "se", "lower", "upper"]


def test_changes_are_found_with_their_size_and_direction(adata, request):
    om.tl.caft(adata, "group", adjust="sex")
    assert adata.uns["caft"]["table_kind"] == request.node.callspec.id
    result = om.get.caft_df(adata).join(adata.var)
    found = result[result["significant"] & result["changed"]]
    assert len(found) >= 3
    assert_allclose(found["log2fc"], found["true_log2fc"], atol=1.5)
    words = np.where(found["true_log2fc"] > 0, "higher", "lower")
    assert list(found["direction"]) == [f"{word} in case than control" for word in words]
    assert np.isfinite(result.loc[result["pvalue"].notna(), EFFECTS]).all(axis=None)


def test_limits_exclude_zero_when_mid_is_significant(adata):
    result = table(adata).dropna(subset="pvalue")
    assert list(result["lower"] * result["upper"] > 0) == list(result["z_mid"].abs() > 1.96)


def test_order_does_not_matter(adata):
    rng = np.random.default_rng(0)
    shuffled = adata[rng.permutation(60), rng.permutation(40)].copy()
    expected = table(adata, adjust=["age", "sex"])
    assert_same(table(shuffled, adjust=["sex", "age"]).loc[expected.index], expected)


@pytest.mark.parametrize("total", [1, 100, 1e6])
def test_the_tables_units_do_not_matter(adata, total):
    shares = ad.AnnData(total * adata.X / adata.X.sum(axis=1, keepdims=True), adata.obs, adata.var)
    assert_same(table(shares), table(adata))


def test_library_sizes_turn_proportions_into_counts(adata):
    adata.obs["reads"] = adata.X.sum(axis=1)
    shares = ad.AnnData(adata.X / adata.X.sum(axis=1, keepdims=True), adata.obs, adata.var)
    assert_same(table(shares, library_size="reads"), table(adata))


@pytest.mark.parametrize("factor", [1e-6, 365.25, 1e9])
def test_the_variables_units_do_not_matter(adata, factor):
    other = adata.copy()
    other.obs["age"] = adata.obs["age"] * factor + 7 * factor
    assert_same(table(other, adjust="age"), table(adata, adjust="age"))
    scaled, plain = (table(data, "age", adjust="group") for data in (other, adata))
    scaled[EFFECTS] *= factor
    assert_same(scaled, plain)
    joint = [table(data, ["group", "age"])["pvalue"] for data in (other, adata)]
    assert_allclose(*joint, atol=1e-7)


def test_swapping_the_reference_flips_signs(adata):
    plain, swapped = table(adata), table(adata, reference={"group": "case"})
    assert_allclose(swapped["pvalue"], plain["pvalue"], rtol=1e-6)
    assert_allclose(swapped[["log2fc", "lower"]], -plain[["log2fc", "upper"]], atol=1e-6)


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
@pytest.mark.parametrize("storage", STORAGES)
def test_storage_does_not_matter(adata, storage, tmp_path):
    assert_same(stored_as(adata, storage, tmp_path).om.caft("group").om.caft_df(), table(adata))


def test_workers_do_not_matter():
    adata = om.sim.microbiome(1200, 600, depth=50_000, depth_ratio=3)
    assert_same(*(table(adata, adjust="age", n_jobs=n) for n in (1, 2)))


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_results_survive_saving_and_follow_slicing(adata, file_format, tmp_path):
    om.tl.caft(adata, "body-site")
    loaded = reloaded(adata, file_format, tmp_path)
    xr.testing.assert_identical(om.get.dataset(loaded), om.get.dataset(adata))
    chosen = ["taxon09", "taxon02"]
    for contrast in (None, 2):
        expected = om.get.caft_df(adata, contrast=contrast)
        assert_same(om.get.caft_df(loaded, contrast=contrast), expected)
        assert_same(om.get.caft_df(adata[:, chosen], contrast=contrast), expected.loc[chosen])


@pytest.mark.parametrize(
    ("test", "contrast"),
    [("group", None), ("body-site", None), ("body-site", ("body-site", "gut", "CD/UC"))],
)
def test_two_steps_equal_one(adata, test, contrast):
    covariates = ["age", "body-site", "group"]
    om.tl.caft_estimate(adata, covariates, min_prevalence=0.2)
    om.tl.caft_test(adata, test, contrast=contrast)
    adjust = [name for name in covariates if name != test]
    expected = table(adata, test, adjust=adjust, contrast=contrast, min_prevalence=0.2)
    assert_same(om.get.caft_df(adata), expected)
    assert "20%" in om.get.methods_text(adata, "caft")


def test_a_fit_holds_coefficients_of_negative_log10_abundance(adata):
    coef = om.get.dataset(adata.om.caft_estimate("group"))["coef"].values[:, 0]
    om.tl.caft_test(adata, "group")
    expected = adata.uns["caft"]["b"] - om.get.caft_df(adata)["log2fc"] / np.log2(10)
    assert_allclose(coef, expected, atol=1e-9)
    with pytest.raises(om.InputError, match="published"):
        om.tl.caft_test(adata, "group", n_boot=99)


def test_a_given_null_moves_the_fold_changes():
    adata = om.sim.microbiome(200, 60, n_changed=0, depth_ratio=3)
    for null in (0, 0.3):
        result = table(adata, null=null)
        assert result["log2fc"].median() == pytest.approx(null * np.log2(10), abs=0.15)
    assert result["significant"].mean() > 0.5
    assert table(adata, null=0)["significant"].sum() <= 1


def test_masked_taxa_still_count_for_the_depth(adata):
    chosen = list(adata.var_names[:20])
    masked = table(adata, mask_var=chosen, null=0)
    expected = table(adata, null=0)
    if adata.X[adata.X > 0].min() == 1:  # a profile's depth comes from the tested taxa
        assert_allclose(masked["log2fc"][chosen], expected["log2fc"][chosen], atol=1e-9)
    assert set(masked["status"][20:]) == {"masked"}
    assert masked["pvalue"][chosen].notna().any()


def test_every_taxon_has_a_status():
    adata = om.sim.microbiome(120, 40, n_changed=0)
    adata.X[:, :4] = 0
    adata.X[:2, 1] = 3
    adata.X[::2, 2] = 20 + np.arange(60)
    adata.X[::2, 3], adata.X[1:80:2, 3] = 30, 3000 + np.arange(40)
    result = table(adata)[:4]
    assert list(result["status"][:3]) == ["all_zero", "low_prevalence", "absent_in_group"]
    assert list(result["pvalue"].isna()) == [True, True, False, False]
    assert -np.inf < result["lower"].iloc[2] < result["upper"].iloc[2] < 0
    assert result["z_presence"].iloc[3] < -2 < 2 < result["z_carriers"].iloc[3]


def test_a_mudata_lends_its_metadata(adata):
    mdata = md.MuData({"microbes": ad.AnnData(adata.to_df())})
    mdata.obs["group"] = adata.obs["group"]
    assert_same(mdata.om.caft("group", mod="microbes").om.caft_df(), table(adata))


def test_the_methods_text_does_not_credit_the_authors_with_our_test(adata):
    assert "omistat's own" in om.get.methods_text(adata.om.caft("group"))


def test_a_doubtful_reference_is_flagged():
    adata = om.sim.microbiome(100, 150, n_changed=0)
    rare = np.argsort(adata.X.sum(axis=0))[:90]
    cases = np.ix_(adata.obs["group"] == "case", rare)
    adata.X[cases] = np.random.default_rng(0).binomial(adata.X[cases], 0.1)
    with pytest.warns(om.AnalysisWarning, match="in doubt"):
        om.tl.caft(adata, "group")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": None}, "empty"),
        ({"test": None, "adjust": "sex"}, "Nothing to test"),
        ({"adjust": "group"}, "twice"),
        ({"score": "wald"}, "score"),
        ({"score": "cox"}, "published"),
        ({"n_boot": 99}, "published"),
        ({"regularize": False}, "published"),
        ({"correction": "sidak"}, "bonferroni"),
        ({"null": [0, 1]}, "null"),
        ({"fdr": 5}, "fdr"),
        ({"min_prevalence": 1}, "min_prevalence"),
        ({"contrast": ("group", "case", "ill")}, "control"),
        ({"contrast": [[1, 2, 3]]}, "column for each"),
        ({"formula": "(1|subject)"}, "subject="),
        ({"mask_var": ["taxon01"], "min_prevalence": 0}, "median"),
        ({"mask_obs": np.arange(20) < 5}, "fewer than 3"),
    ],
)
def test_bad_arguments_leave_the_object_alone(options, message):
    adata = om.sim.microbiome(20, 10)
    with pytest.raises(om.InputError, match=message):
        om.tl.caft(adata, **{"test": "group", **options})
    assert "caft" not in adata.uns
    assert not adata.varm
