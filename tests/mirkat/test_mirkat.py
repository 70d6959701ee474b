"""The community test: against vegan, under confounding, subjects and depth, and as a stored run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import omistat as om
from omistat_methods.mirkat.permutation.schemes import Exchange, relabelling
from support import STORAGES, reloaded, stored_as

REFERENCE = Path(__file__).parent / "reference"
VEGAN = pd.read_csv(REFERENCE / "adonis2.csv", comment="#")


@pytest.fixture
def study():
    table = pd.read_csv(REFERENCE / "study.csv").rename(index="s{}".format)
    return om.io.read(table.filter(like="taxon"), metadata=table[["ill", "age", "diet"]])


def result(adata, test="ill", **options):
    return om.get.mirkat_df(om.tl.mirkat(adata, test, copy=True, n_jobs=1, **options))


def omnibus(adata, test, **options):
    done = om.tl.mirkat(adata, test, n_permutations=99, copy=True, n_jobs=1, **options)
    return done.uns["mirkat"]["pvalue"]


@pytest.mark.parametrize(("terms", "test"), VEGAN.groupby(["terms", "test"]).groups)
def test_agrees_with_adonis2(study, terms, test):
    expected = VEGAN[(VEGAN.terms == terms) & (VEGAN.test == test)]
    adjust = [term for term in terms.split(" + ") if term != test]
    found = result(study, test, adjust=adjust, kernels=list(expected.kernel), n_permutations=9999)
    assert_allclose(found[["r2", "pseudo_f"]], expected[["r2", "pseudo_f"]], rtol=1e-9)
    if not adjust:  # with covariates, vegan permutes otherwise
        assert_allclose(found.pvalue, expected.pvalue, atol=0.025)


def test_order_units_coding_and_workers_change_nothing(study):
    expected = result(study, "diet", adjust=["age", "ill"])
    other = study[::-1, ::-1].copy()
    other.X = other.X / other.X.sum(axis=1, keepdims=True)
    other.obs["age"] *= 365
    other.obs["diet"] = pd.Categorical(other.obs.diet, ["plants", "fish", "meat"])
    om.tl.mirkat(other, "diet", adjust=["age", "ill"], n_jobs=2)
    assert_allclose(om.get.mirkat_df(other), expected, rtol=1e-9)


@pytest.mark.parametrize("storage", STORAGES)
def test_every_storage(study, storage, tmp_path):
    assert_allclose(result(stored_as(study, storage, tmp_path)), result(study), rtol=1e-9)


def test_own_distances_need_no_abundances(study):
    expected = result(study, kernels="jaccard")
    study.obsp["mine"] = squareform(pdist(study.X > 0, "jaccard"))
    study.X = -study.X / 3
    assert_allclose(result(study, kernels="mine"), expected, rtol=1e-9)


def test_unifrac_by_genus_from_relative_abundances(study):
    newick = study.var_names[0]
    for k, name in enumerate(study.var_names[1:]):
        newick = f"({newick}:1,{name}:{1 + k % 3})"
    study.uns["tree"], study.var["genus"] = f"{newick};", list("AABBCCDDEEFFGGH")
    kernels = ["weighted_unifrac", "unweighted_unifrac"]
    expected = result(om.pp.agglomerate(study, "genus"), kernels=kernels)
    study.X = study.X / 100
    assert_allclose(result(om.pp.agglomerate(study, "genus"), kernels=kernels), expected)
    assert (expected.r2 > 0).all()


def test_a_kernel_without_variation_leaves_the_omnibus_to_the_other(study):
    study.X += 1
    table = study.om.mirkat("ill").om.mirkat_df()
    assert table.loc["jaccard"].tolist() == [0, 0, 1]
    assert study.uns["mirkat"]["pvalue"] == table.pvalue["bray_curtis"]


def test_depth_is_not_taken_for_a_difference():
    adata = om.sim.microbiome(80, 150, n_changed=0, depth=200, depth_ratio=20)
    assert omnibus(adata, "group", equalise_depth=False) <= 0.02
    assert "thinned" in adata.om.mirkat("group").om.findings()[-1]
    assert adata.uns["mirkat"]["pvalue"] > 0.05


def test_depth_is_no_difference_in_denoised_reads():
    pvalues = []
    for seed in range(8):
        adata = om.sim.microbiome(80, 300, n_changed=0, depth=1000, depth_ratio=8, rng=seed)
        adata.X[adata.X < 3] = 0
        pvalues.append(omnibus(adata[adata.X.any(axis=1)].copy(), "group"))
    assert np.median(pvalues) > 0.15


def test_a_profile_without_zeros_has_no_depth(study):
    study.X = np.random.default_rng(0).lognormal(size=study.shape) ** (
        1 + study.obs.ill.values[:, None]
    )
    study.X /= study.X.sum(axis=1, keepdims=True)
    assert study.om.mirkat("ill").uns["mirkat"]["depth_ratio"] == 1


def test_subjects_count_once():
    studies = [
        om.sim.microbiome(120, 30, n_changed=0, samples_per_subject=10, rng=k) for k in range(12)
    ]
    assert sum(omnibus(adata, "group") <= 0.05 for adata in studies) >= 9
    assert sum(omnibus(adata, "group", subject="subject") <= 0.05 for adata in studies) <= 2


def test_a_change_within_subjects_is_found():
    adata = om.sim.microbiome(40, 30, n_changed=0, samples_per_subject=2)
    adata.obs["after"] = adata.obs.duplicated("subject")
    adata.X[adata.obs.after.to_numpy(), ::2] *= 10
    assert omnibus(adata, "after", subject="subject") <= 0.02
    with pytest.warns(om.AnalysisWarning, match="few subjects"):
        omnibus(
            adata[adata.obs.subject.isin(adata.obs.subject.unique()[:4])],
            "after",
            subject="subject",
        )


def test_permutations_keep_categories_apart():
    rng = np.random.default_rng(0)
    batch, x = np.repeat([0.0, 1], 40), rng.normal(size=(80, 1))
    scheme = relabelling(x, np.c_[batch, rng.normal(size=80)])
    assert scheme.exchange == Exchange.SAMPLES
    assert not set(scheme.groups[:40]) & set(scheme.groups[40:])
    assert set(np.unique(scheme.groups, return_counts=True)[1]) == {10}


def test_a_run_survives_saving_and_slicing(study, tmp_path):
    acids = pd.DataFrame({"butyrate": np.log1p(study.X[5:, 0])}, study.obs_names[5:])
    mdata = om.io.combine({"taxa": study, "acids": acids}, missing="keep")
    with pytest.warns(om.AnalysisWarning, match="which leaves 40"):
        expected = mdata.om.mirkat("acids:butyrate", mod="taxa").om.mirkat_df()
    saved = reloaded(mdata, "h5mu", tmp_path)
    for data in (saved, saved["taxa"][:, :3]):
        pd.testing.assert_frame_equal(om.get.mirkat_df(data), expected)
        assert "40 samples" in om.get.findings(data)[0]
        assert len(om.pl.mirkat_shares(data).patches) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subject": "ill"}, "too few"),
        ({"adjust": "ill"}, "twice"),
        ({"kernels": "bray"}, "Choose from: 'bray_curtis'"),
        ({"kernels": "weighted_unifrac"}, "needs a tree"),
        ({"mask_var": ["taxon.1"]}, "empty sample"),
        ({"n_permutations": 0}, "at least 1"),
    ],
)
def test_refusals(study, options, message):
    with pytest.raises(om.InputError, match=message):
        om.tl.mirkat(study, "ill", **options)
    assert "mirkat" not in study.uns
