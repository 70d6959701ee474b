"""The default mode's levels, contrasts, interactions, subjects and cohorts."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import omistat as om
from caft_cases import assert_same, table


def test_the_joint_test_ignores_the_reference(adata):
    first, second = (
        table(adata, "body-site", adjust="age", reference={"body-site": level})
        for level in ("gut", "CD/UC")
    )
    assert_same(first[["pvalue", "qvalue"]], second[["pvalue", "qvalue"]])


@pytest.mark.parametrize("pair", list(itertools.permutations(["gut", "CD/UC", "$x^$"], 2))[:4])
def test_a_stored_pair_equals_its_own_call(adata, pair):
    contrast, options = ("body-site", *pair), {"adjust": "age", "mask_var": np.arange(40) > 1}
    om.tl.caft(adata, "body-site", **options)
    stored = om.get.caft_df(adata, contrast=contrast)
    del adata.uns["caft"]
    adata.varm.clear()
    assert_same(stored, table(adata, None, contrast=contrast, **options))


def test_a_third_level_leaves_a_pair_alone(adata):
    others = (adata.obs["body-site"] != "$x^$").to_numpy()
    alone = table(adata[others].copy(), "body-site")
    assert_same(table(adata, None, contrast=("body-site", "gut", "CD/UC")), alone)


def test_a_contrast_has_its_own_pvalue_everywhere(adata):
    adata.X[:, 0] = np.where(adata.obs["body-site"] == "gut", 50, 1) * (40 + np.arange(60))
    om.tl.caft(adata, "body-site")
    main, label = om.get.caft_df(adata), "body-site: CD/UC vs $x^$"
    assert main["pvalue"].iloc[0] < 1e-4 < 0.05 < main[f"pvalue[{label}]"].iloc[0]
    points = np.vstack([c.get_offsets() for c in om.pl.volcano(adata, contrast=label).collections])
    assert_allclose(np.sort(points[:, 1]), np.sort(-np.log10(main[f"pvalue[{label}]"].dropna())))
    assert "higher in gut than CD/UC" in om.get.summary(adata)


def test_contrast_by_name_equals_gamma(adata):
    named = table(adata, "body-site", contrast=("body-site", "gut", "CD/UC"), adjust="sex")
    for gamma in ([[-1, 1]], [[-1, 1, 0]]):
        found = table(adata, "body-site", contrast=gamma, adjust="sex")
        assert_same(found.drop(columns="direction"), named.drop(columns="direction"))


def test_scaling_a_row_of_gamma_scales_the_effect(adata):
    one, two = (table(adata, ["group", "sex"], contrast=[[k, k]]) for k in (1, 2))
    assert_allclose(two["log2fc"], 2 * one["log2fc"], atol=1e-6)
    assert_allclose(two["pvalue"], one["pvalue"], rtol=1e-6)


def test_a_formula_equals_its_columns(adata):
    adata.obs["male age"] = adata.obs["age"] * (adata.obs["sex"] == "male")
    expected = table(adata, adjust=["sex", "age", "male age"])
    assert_same(table(adata, formula="sex * age"), expected)
    assert table(adata, "bs(age, df=3)", formula="bs(age, df=3)")["pvalue"].notna().any()


@pytest.mark.parametrize("name", ["a lone reference", "z"])
def test_small_levels_are_left_out(adata, name):
    adata.obs["arm"] = [name, *adata.obs["group"][1:]]
    with pytest.warns(om.AnalysisWarning, match="fewer than 3"):
        found = table(adata, "arm")
    assert_allclose(found["pvalue"], table(adata[1:].copy())["pvalue"], rtol=1e-6)


def test_a_confounded_pair_is_left_out(adata):
    adata.obs["dose"] = np.where(adata.obs["body-site"] == "gut", adata.obs["age"], 0)
    adata.obs["dose"] += adata.obs["body-site"] == "CD/UC"
    with pytest.warns(om.AnalysisWarning, match="Left out 1 comparison"):
        om.tl.caft(adata, "body-site", adjust="dose")
    pair = om.get.caft_df(adata, contrast=("body-site", "CD/UC", "$x^$"))
    assert "not_estimable" in set(pair["status"])
    assert pair["pvalue"].isna().all()


def test_an_interaction_compares_the_effects_within_levels():
    adata = om.sim.microbiome(240, 60, n_changed=0)
    taxon, obs = adata.X.sum(axis=0).argsort()[-10], adata.obs
    adata.X[((obs["group"] == "case") & (obs["sex"] == "male")).to_numpy(), taxon] *= 16
    found = table(adata, "group:sex", formula="group * sex")
    assert list(np.flatnonzero(found["significant"])) == [taxon]
    case, control = (table(adata, "sex", mask_obs=obs["group"] == g) for g in ("case", "control"))
    assert_allclose(found["log2fc"], case["log2fc"] - control["log2fc"], atol=1e-6)
    assert_allclose(table(adata, "sex:group", formula="sex * group")["pvalue"], found["pvalue"])


@pytest.mark.parametrize("other", ["site", "age"])
def test_larger_interactions_ignore_the_reference(adata, other):
    adata.obs["site"] = adata.obs["body-site"]
    options = {"test": f"group:{other}", "formula": f"group * {other}"}
    swapped = {"group": "case"} | ({} if other == "age" else {"site": "gut"})
    first, second = table(adata, **options), table(adata, reference=swapped, **options)
    assert first["pvalue"].notna().sum() > 20
    assert_allclose(first["pvalue"], second["pvalue"], rtol=1e-5)


def test_an_interaction_with_a_feature_of_another_modality(adata):
    expected = table(adata, "group:age", formula="group * age")
    mdata = om.io.combine({"taxa": adata, "blood": adata.obs[["age"]].add_prefix("x_")})
    om.tl.caft(mdata, "group:blood:x_age", formula="group * `blood:x_age`", mod="taxa")
    assert_allclose(om.get.caft_df(mdata)["pvalue"], expected["pvalue"])


def test_an_interaction_needs_its_formula(adata):
    with pytest.raises(om.InputError, match=r"age \* group"):
        om.tl.caft(adata, "age:group", formula="group * age")


def test_a_product_of_numbers_warns(adata):
    adata.obs["dose"] = np.arange(60) % 7
    with pytest.warns(om.AnalysisWarning, match="product column"):
        om.tl.caft(adata, "age:dose", formula="age * dose")


def test_subjects_undo_pseudoreplication():
    adata = om.sim.microbiome(120, 1000, depth=100_000, n_changed=0, samples_per_subject=6)
    assert (table(adata)["pvalue"] < 0.05).mean() > 0.15
    assert (table(adata, subject="subject")["pvalue"] < 0.05).mean() <= 0.07


def test_one_sample_per_subject_changes_nothing(adata):
    assert_same(table(adata, subject="subject"), table(adata))


@pytest.mark.filterwarnings("ignore:With so few subjects")
@pytest.mark.parametrize("visits", [2, 20, 40])
def test_changes_within_subjects_are_found(visits):
    adata = om.sim.microbiome(80, 60, n_changed=0, samples_per_subject=visits)
    adata.obs["after"], taxon = np.arange(80) % 2, adata.X.sum(axis=0).argsort()[-10]
    adata.X[1::2, taxon] *= 8
    found = table(adata, "after", subject="subject")
    assert found["pvalue"].argmin() == taxon
    assert found["significant"].iloc[taxon]
    assert found["lower"].iloc[taxon] < 3 < found["upper"].iloc[taxon]


def test_four_subjects_give_fold_changes_alone():
    adata = om.sim.microbiome(40, 30, samples_per_subject=10)
    with pytest.warns(om.AnalysisWarning, match="too few for a test"):
        found = table(adata, subject="subject").query("status == 'too_few_subjects'")
    assert len(found) > 20
    assert found["log2fc"].notna().all()
    assert found[["pvalue", "se"]].isna().all(axis=None)


def test_cohorts_pool_their_own_fits_and_skip_a_tiny_one():
    adata = om.sim.microbiome(124, 40)
    adata.obs["study"] = ["a"] * 60 + ["b"] * 60 + ["tiny"] * 4
    alone = table(adata[60:120].copy())
    with pytest.warns(om.AnalysisWarning, match="In cohort 'tiny'.*no part in the pooling"):
        om.tl.caft(adata, "group", cohort="study")
    by_cohort = om.get.dataset(adata)["cohort_effect"].sel(cohort="b").values
    assert_allclose(by_cohort, alone["log2fc"], atol=1e-9)


def test_groups_without_shared_taxa_are_compared_by_relative_abundance(adata):
    adata.X[::2, :26] = adata.X[1::2, 26:] = 0
    with pytest.warns(om.AnalysisWarning, match="share too few taxa"):
        found = adata.om.caft("group").om.caft_df().query("n_present > 20")
    assert "compared by relative abundance" in om.get.methods_text(adata)
    assert found["significant"].all()
    assert (found["log2fc"].abs() > 3).all()
