"""Arguments, tiers and scales."""

import warnings

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest

import omistat as om
from ascend_cases import assert_same, fit, tiers
from omistat_containers.errors import AnalysisWarning

TIERS = ("background", "foreground")


@pytest.fixture
def sim():
    return om.sim.two_tier(2000, 30, 10, r2=0.7, sparsity=0.75, p_cross=0.1, rng=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0, "mode": "published"}, "alpha must"),
        ({"min_votes": 0, "mode": "published"}, "min_votes must"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"alpha": 0.01}, 'alpha has no effect.*mode="published"'),
        ({"correct_blankets": True}, "correct_blankets has no effect"),
        ({"fdr": 0.2, "mode": "published"}, "fdr has no effect"),
        ({"cis_window": 0, "mode": "published"}, "cis_window has no effect"),
        ({"guard_confounding": False}, "guard_confounding"),
        ({"fdr": 10}, "fdr must"),
        ({"cis_window": -1}, "cis_window must"),
        ({"cis_window": 1e6}, "no column for chromosome.*positions="),
        ({"positions": "genes.bed"}, "cis_window="),
        ({"prescreen": 2}, "prescreen"),
        ({"n_boot": -1}, "n_boot"),
        ({"mode": "fast"}, "mode"),
        ({"correlation": "kendall"}, "correlation"),
        ({"mask_var": ["x1"]}, "at least 2"),
        ({"mask_obs": ["s1", "s2"]}, "Too few samples"),
        ({"adjust": "age"}, "metadata column"),
        ({"layer": {"rna": "counts"}}, "tier for a layer"),
    ],
)
def test_bad_arguments_leave_the_data_alone(sim, options, message):
    with pytest.raises(om.InputError, match=message):
        om.tl.ascend(sim, *TIERS, **options)
    assert not sim["foreground"].uns


def test_bad_tiers(sim):
    for names, message in [(("snps", "foreground"), "modality"), (TIERS[:1] * 2, "two tiers")]:
        with pytest.raises(om.InputError, match=message):
            om.tl.ascend(sim, *names)
    with pytest.raises(om.InputError, match="tier="):
        om.tl.ascend(sim["foreground"], *TIERS)
    sim["background"].X = np.ones(sim["background"].shape)
    with pytest.raises(om.InputError, match="Every background feature is constant"):
        om.tl.ascend(sim, *TIERS)


def test_a_huge_foreground_is_refused_and_a_mask_helps():
    sim = om.sim.two_tier(20, 3, 2)
    genes = ad.AnnData(np.random.default_rng(0).normal(size=(20, 6501)), obs=sim.obs[[]])
    mdata = md.MuData({"background": sim["background"], "foreground": genes})
    with pytest.raises(om.InputError, match=r"limit is 6,500.*mask_var"):
        om.tl.ascend(mdata, *TIERS)
    with pytest.raises(om.InputError, match="2,000 in published mode"):
        om.tl.ascend(mdata, *TIERS, mode="published")
    om.tl.ascend(mdata, *TIERS, mask_var=["5", "7", "9"])
    assert set(om.get.ancestral_matrix(mdata).index) == {"5", "7", "9"}
    assert (mdata["foreground"].varm["ascend"]["status"] == "masked").sum() == 6498


def test_samples_are_matched_by_name(sim):
    partial = md.MuData({TIERS[0]: sim[TIERS[0]][:99:-1].copy(), TIERS[1]: sim[TIERS[1]].copy()})
    with pytest.warns(AnalysisWarning, match="100"):
        om.tl.ascend(partial, *TIERS)
    sim["background"].obs["late"] = np.arange(2000) >= 100
    om.tl.ascend(sim, *TIERS, mask_obs="late")
    pd.testing.assert_frame_equal(om.get.ascend_df(sim), om.get.ascend_df(partial))


def test_covariates_and_layers_may_sit_in_either_tier(sim):
    sim.obs["age"] = age = np.arange(2000.0)
    expected = om.get.ascend_df(om.tl.ascend(sim, *TIERS, adjust="age", copy=True))
    sim["background"].obs["pc1"] = age
    for tier in TIERS:
        sim[tier].layers["kept"], sim[tier].X = sim[tier].X, np.zeros(sim[tier].shape)
    om.tl.ascend(sim, *TIERS, adjust="pc1", layer=dict.fromkeys(TIERS, "kept"))
    pd.testing.assert_frame_equal(om.get.ascend_df(sim), expected)


def test_clean_data_give_no_warning(sim):
    with warnings.catch_warnings():
        warnings.simplefilter("error", AnalysisWarning)
        om.tl.ascend(sim, *TIERS)


def test_counts_are_sized_by_the_whole_foreground_and_nothing_else():
    z, x = tiers(500, genotypes=True)
    random = np.random.default_rng(0)
    logs = np.column_stack([0.7 * x / x.std(), random.normal(0, 0.3, (500, 300))])
    counts = random.poisson(np.exp(8 + logs + random.normal(0, 0.5, (500, 1))))
    table = pd.DataFrame(counts, x.index, [*x.columns, *map(str, range(300))])
    fitted = fit(z, table, mask_var=list(x.columns))
    assert "read counts" in om.get.summary(fitted) and "log2" in om.get.methods_text(fitted)
    ours, ideal = (set(om.get.ascend_graph(run).edges) for run in (fitted, fit(z, x)))
    assert len(ours & ideal) > 0.8 * len(ours | ideal)
    single = ad.AnnData(pd.concat([z, table], axis=1).astype(float))
    single.var["tier"] = ["z"] * z.shape[1] + ["x"] * table.shape[1]
    assert_same(fitted, om.tl.ascend(single, "z", "x", mask_var=list(x.columns), copy=True))


def test_a_small_panel_of_counts_is_not_divided_by_its_own_total():
    z, x = tiers()
    counts = (2000 * np.exp(0.7 * x / x.std())).round() // 4
    with pytest.warns(AnalysisWarning, match="too few to tell a sample's depth"):
        fitted = fit(z, counts)
    assert_same(fit(z, np.log(counts)), fitted)


def test_raw_intensities_are_logged_unless_the_scale_is_named():
    z, x = tiers()
    raw = 1e4 * np.exp(x / x.std())
    assert_same(fit(z, x), fit(z, raw))
    assert "as given" in om.get.methods_text(fit(z, raw, scale="as_is"))
