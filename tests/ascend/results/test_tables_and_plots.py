"""Getters, storage, findings and plots."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat_containers.runs import read_run
from omistat_methods.ascend import method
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


def test_tables_agree(fitted):
    claims = om.get.ascend_df(fitted, relations=["ancestor", "non-descendant"])
    votes = om.get.ascend_witnesses(fitted)
    direct = claims.dropna(subset="votes").set_index(["source", "target"])["votes"]
    assert votes.groupby(["source", "target"]).size().to_dict() == direct.to_dict()
    assert (claims["probability"] > 0.5).all() and (claims["qvalue"] <= 0.1).all()
    table = om.get.ascend_df(fitted)
    probability = om.get.ancestral_matrix(fitted, values="probability")
    for row in table.itertuples():
        assert row.probability == probability.loc[row.source, row.target]
        assert row.probability >= probability.loc[row.target, row.source]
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
    assert om.pl.ascend_graph(loaded).get_title().startswith("No causal claims")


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


@pytest.fixture(scope="module")
def large():
    sim = om.sim.two_tier(500, 600, 200, genotypes=True, r2=0.7, sparsity=0.99, p_cross=0.005)
    sim["foreground"].var["symbol"] = sim["foreground"].var_names.str.upper()
    return sim.om.ascend(*TIERS)


def test_large_runs_draw_the_strongest_claims_or_a_neighbourhood(large):
    assert len(om.pl.ascend_matrix(large).get_yticklabels()) == 50
    assert len(om.pl.ascend_graph(large).lines) == 40
    graph = om.get.ascend_graph(large)
    gene = next(gene for gene in graph if 3 <= graph.degree(gene) <= 8)
    drawn = om.pl.ascend_graph(large, feature=gene.upper(), label="symbol")
    names = {text.get_text().lower() for text in drawn.texts if text.get_text().startswith("X")}
    assert names == {gene, *nx.all_neighbors(graph, gene)}
    matrix = om.pl.ascend_matrix(large, feature=gene, max_features=20)
    assert names <= {label.get_text() for label in matrix.get_yticklabels()}
    with pytest.raises(om.InputError, match="Unknown feature"):
        om.pl.ascend_graph(large, feature="absent")


def test_a_huge_table_is_cut_to_the_most_probable_pairs(large, monkeypatch):
    monkeypatch.setattr(method, "_MOST_PAIRS", 1000)
    monkeypatch.setattr(method, "_ROWS_BEYOND", 900)
    shown = method.ASCEND.contents(read_run(large, None, mod=None))
    expected = om.get.ascend_df(large)["probability"].nlargest(900)
    assert sorted(shown.table["probability"]) == sorted(expected) and "Only the 900" in shown.legend


def test_without_claims_the_most_probable_pairs_are_named_and_drawn():
    sim = om.sim.two_tier(120, 20, 10, sparsity=0.7, p_cross=0.2).om.ascend(*TIERS, fdr=1e-6)
    best = om.get.ascend_df(sim).nlargest(1, "probability").iloc[0]
    findings = " ".join(om.get.findings(sim))
    assert f"{best.source} → {best.target} ({best.probability:.2f}, not claimed)" in findings
    assert "Why no claims" in findings and "More samples" in findings
    assert "most probable pairs" in om.pl.ascend_graph(sim).get_title()


def test_a_run_of_schema_1_is_shown_as_what_it_was():
    old = om.io.read(Path(__file__).parents[2] / "schema_1" / "ascend.h5mu")
    assert all(len(getter(old)) for getter in GETTERS)
    assert "probability" not in om.get.ascend_df(old)
    assert "robust mode of omistat 0.1" in om.get.methods_text(old)
    assert om.pl.ascend_graph(old).lines and om.pl.ascend_matrix(old).images
