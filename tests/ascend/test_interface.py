"""Arguments, getters, storage and plots."""

import warnings

import anndata as ad
import mudata as md
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat_containers.errors import AnalysisWarning
from support import FILE_FORMATS, reloaded

TIERS = ("background", "foreground")
GETTERS = (
    om.get.ascend_df,
    om.get.ancestral_matrix,
    om.get.ascend_features,
    om.get.ascend_parents,
    om.get.ascend_witnesses,
)


@pytest.fixture
def sim():
    return om.sim.two_tier(2000, 30, 10, r2=0.7, sparsity=0.75, p_cross=0.1, rng=1)


@pytest.fixture
def fitted(sim):
    return sim.om.ascend(*TIERS, n_boot=10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0}, "alpha"),
        ({"prescreen": 2}, "prescreen"),
        ({"min_votes": 0}, "min_votes"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"n_boot": -1}, "n_boot"),
        ({"mode": "fast"}, "mode"),
        ({"correlation": "kendall"}, "correlation"),
        ({"mask_var": ["x1"]}, "at least 2"),
        ({"mask_obs": ["s1", "s2"]}, "Too few samples"),
        ({"adjust": "age"}, "obs column"),
        ({"layer": {"rna": "counts"}}, "tier in layer"),
    ],
)
def test_bad_arguments_leave_the_data_alone(sim, options, message):
    with pytest.raises(om.InputError, match=message):
        om.tl.ascend(sim, *TIERS, **options)
    assert not sim["foreground"].uns


def test_bad_tiers(sim):
    for tiers, message in [(("snps", "foreground"), "modality"), (TIERS[:1] * 2, "two tiers")]:
        with pytest.raises(om.InputError, match=message):
            om.tl.ascend(sim, *tiers)
    with pytest.raises(om.InputError, match="tier="):
        om.tl.ascend(sim["foreground"], *TIERS)
    sim["background"].X = np.ones(sim["background"].shape)
    with pytest.raises(om.InputError, match="Every background feature is constant"):
        om.tl.ascend(sim, *TIERS)


def test_a_huge_foreground_is_refused_and_a_mask_helps():
    sim = om.sim.two_tier(20, 3, 2)
    genes = ad.AnnData(np.random.default_rng(0).normal(size=(20, 2001)), obs=sim.obs[[]])
    mdata = md.MuData({"background": sim["background"], "foreground": genes})
    with pytest.raises(om.InputError, match=r"limit is 2,000.*mask_var"):
        om.tl.ascend(mdata, *TIERS)
    om.tl.ascend(mdata, *TIERS, mask_var=["5", "7", "9"])
    assert set(om.get.ancestral_matrix(mdata).index) == {"5", "7", "9"}
    assert (mdata["foreground"].varm["ascend"]["status"] == "masked").sum() == 1998


def test_samples_are_matched_by_name(sim):
    partial = md.MuData({TIERS[0]: sim[TIERS[0]][:99:-1].copy(), TIERS[1]: sim[TIERS[1]].copy()})
    with pytest.raises(om.InputError, match="100 samples with only one"):
        om.tl.ascend(partial, *TIERS)
    with pytest.warns(AnalysisWarning, match="Left out 100"):
        om.tl.ascend(partial, *TIERS, missing="drop")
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


def test_warnings(sim):
    with pytest.warns(AnalysisWarning, match="not settled"):
        om.tl.ascend(sim, *TIERS, max_iter=1)
    hidden = om.sim.two_tier(1000, 20, 15, r2=0.7, p_cross=0.2, effect=0, n_hidden=10, rng=100)
    with pytest.warns(AnalysisWarning, match="hidden common causes"):
        om.tl.ascend(hidden, *TIERS)
    assert "hidden common causes" in om.get.methods_text(hidden)
    assert om.get.ancestral_matrix(hidden, values="confounded").any(axis=None)
    with warnings.catch_warnings():
        warnings.simplefilter("error", AnalysisWarning)
        om.tl.ascend(sim, *TIERS)


def test_tables_agree(fitted):
    claims = om.get.ascend_df(fitted, relations=["ancestor", "non-descendant"])
    votes = om.get.ascend_witnesses(fitted)
    direct = claims.dropna(subset="votes").set_index(["source", "target"])["votes"]
    assert votes.groupby(["source", "target"]).size().to_dict() == direct.to_dict()
    assert ((votes["pvalue_without"] <= 0.05) == (votes["rule"] == "R1")).all()
    assert ((votes["pvalue_with"] <= 0.05) == (votes["rule"] == "R2")).all()
    genes = fitted["foreground"]
    matrix = om.get.ancestral_matrix(fitted).loc[genes.var_names, genes.var_names]
    np.testing.assert_array_equal(genes.varp["ascend"].toarray(), matrix.fillna(0))
    assert claims["stability"].between(0, 1).all() and claims["stability"].median() > 0.7
    assert f"{len(claims)} causal claims" in om.get.summary(fitted)
    assert om.get.dataset(fitted)["pvalue"].dims == ("node", "other_node")


def test_true_background_parents_are_found(fitted):
    genes, parents = fitted["foreground"], om.get.ascend_parents(fitted)
    rows, columns = genes.varm["true_background"].nonzero()
    true = set(zip(genes.var_names[rows], fitted["background"].var_names[columns], strict=True))
    assert len(true & set(zip(parents["feature"], parents["parent"], strict=True))) > 0.9 * len(
        true
    )
    assert set(om.get.ascend_parents(fitted, foreground=True)["tier"]) == set(TIERS)


def test_graph_and_reduction(fitted):
    full, reduced = om.get.ascend_graph(fitted), om.get.ascend_graph(fitted, reduced=True)
    assert set(reduced.edges) == set(nx.transitive_reduction(full).edges) != set(full.edges)
    assert len(full) == 10 and all("rule" in edge for *_, edge in full.edges(data=True))


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_saving(sim, file_format, tmp_path):
    sim["foreground"].var_names = [f"$x^{number}/=<b>" for number in range(10)]
    sim.update()
    om.tl.ascend(sim, *TIERS, n_boot=2)
    loaded = reloaded(sim["foreground"] if file_format == "h5ad" else sim, file_format, tmp_path)
    for getter in GETTERS:
        pd.testing.assert_frame_equal(getter(loaded), getter(sim))
    assert om.get.ascend_statistics(loaded).equals(om.get.ascend_statistics(sim))
    for plot in (om.pl.ascend_matrix, om.pl.ascend_graph):
        plot(loaded).figure.canvas.draw()


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_a_run_without_claims(file_format, tmp_path):
    sim = om.sim.two_tier(200, 1, 2, effect=0, p_cross=0).om.ascend(*TIERS)
    loaded = reloaded(sim["foreground"], file_format, tmp_path)
    assert om.get.ascend_witnesses(loaded).empty and om.get.ascend_parents(loaded).empty
    assert not om.get.ascend_graph(loaded).edges and "0 causal claims" in om.get.summary(loaded)
    assert om.pl.ascend_graph(loaded).texts[0].get_text() == "No causal claims"


def test_results_follow_slicing_and_renaming(fitted):
    part = fitted["foreground"][:, ::-2].copy()
    for getter in (om.get.ascend_df, om.get.ascend_witnesses):
        whole = getter(fitted)
        kept = whole[whole[["source", "target"]].isin(list(part.var_names)).all(axis=1)]
        pd.testing.assert_frame_equal(getter(part), kept.reset_index(drop=True))
    part.var_names = part.var_names.str.upper()
    assert set(om.get.ancestral_matrix(part).index) == set(part.var_names)


def test_plots_name_features_and_use_given_axes(fitted):
    from matplotlib import pyplot

    _, (left, right) = pyplot.subplots(1, 2)
    assert om.pl.ascend_matrix(fitted, ax=left) is left
    order = list(om.get.ancestral_matrix(fitted).index)
    assert [label.get_text() for label in left.get_yticklabels()] == order
    assert om.pl.ascend_graph(fitted, max_claims=3, ax=right) is right
    assert len(right.lines) == 3 and "strongest 3" in right.get_title()
