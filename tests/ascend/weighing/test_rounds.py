"""The default against a separate implementation and plain formulas, and what it claims."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import omistat as om
from ascend_cases import STRONG, fit, slow_z, tiers, with_gaps
from omistat_methods.ascend.weighing import paths, pool
from support import public_data

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")


REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.mark.parametrize(
    "path", sorted(REFERENCE.glob("*/default.csv")), ids=lambda p: p.parent.name
)
def test_equals_a_separate_plain_implementation(path):
    expected = pd.read_csv(path, index_col=["source", "target"])
    files = (path.with_name(f"{tier}ground.csv.gz") for tier in ("back", "fore"))
    fitted = fit(*(pd.read_csv(file).rename(index=str) for file in files))
    probability, qvalue = (
        om.get.ancestral_matrix(fitted, values=name).unstack().swaplevel()[expected.index]
        for name in ("probability", "qvalue")
    )
    np.testing.assert_allclose(probability, expected["probability"], atol=2e-6)
    untied = ~expected["probability"].duplicated(keep=False)  # there rounding broke the ties
    np.testing.assert_allclose(qvalue[untied], expected["qvalue"][untied], atol=2e-6)
    table = om.get.ascend_df(fitted).set_index(["source", "target"])
    for relation in ("ancestor", "confounded", "unrelated"):
        assert list(expected.loc[table.index, relation]) == list(table["relation"] == relation)


def test_pvalues_with_gaps_use_the_samples_that_have_the_features():
    z, x = tiers(800, 8, 2, effect=0, p_cross=0.4)
    x = with_gaps(x, 0.2)
    fitted, table = fit(z, x), pd.concat([x, z], axis=1)
    values, place = table.to_numpy(), table.columns.get_loc
    parents = om.get.ascend_parents(fitted)
    expected = slow_z(values, 0, 1, [place(name) for name in set(parents["parent"])])
    assert om.get.ascend_df(fitted)["pvalue"].item() == pytest.approx(2 * stats.norm.sf(expected))
    for feature, rows in parents.groupby("feature"):
        for row in rows.itertuples():
            others = [place(name) for name in rows["parent"] if name != row.parent]
            expected = slow_z(values, place(feature), place(row.parent), others)
            assert stats.norm.isf(row.pvalue / 2) == pytest.approx(expected)


def test_witnesses_are_tested_without_and_with_the_source():
    random = np.random.default_rng(0)
    z = pd.DataFrame(random.normal(size=(400, 3)), columns=list("uvw")).rename(index=str)
    a = z["u"] + z["v"] + random.normal(size=400)
    x = pd.DataFrame({"a": a, "b": 0.6 * a + z["w"] + random.normal(size=400)})
    found = om.get.ascend_witnesses(fit(z, x)).set_index("witness")
    assert sorted(found.index) == ["u", "v"] and set(found["source"]) == {"a"}
    values = np.column_stack([z, x])
    for column, given in (("pvalue_without", [1, 2]), ("pvalue_with", [1, 2, 3])):
        expected = slow_z(values, 0, 4, given)
        assert stats.norm.isf(found.loc["u", column] / 2) == pytest.approx(expected, rel=1e-5)


def test_skipped_pairs_are_unrelated_and_have_marginal_pvalues(monkeypatch):
    z, x = tiers(300, 40, 30, sparsity=0.97, p_cross=0.05)
    x = with_gaps(x, 0.05)
    expected = om.get.ascend_df(fit(z, x), relations="ancestor")
    monkeypatch.setattr(pool, "_QUIET_SAMPLE", 100)
    table = om.get.ascend_df(fit(z, x))
    skipped = table[table["sweep"].isna() & (table["rule"] != "transitivity")]
    assert len(skipped) > 100 and set(skipped["relation"]) == {"unrelated"}
    for row in skipped[:10].itertuples():
        z_value = slow_z(x[[row.source, row.target]].to_numpy(), 0, 1, [])
        assert row.pvalue == pytest.approx(2 * stats.norm.sf(z_value))
    assert abs((table["relation"] == "ancestor").sum() - len(expected)) <= 0.1 * len(expected)


def test_pairs_left_for_the_end_get_nearly_the_same_probabilities(monkeypatch):
    z, x = tiers(500, 40, 60, sparsity=0.95, p_cross=0.1)
    expected = fit(z, x)
    monkeypatch.setattr(pool, "_LINKED_SAMPLE", 300)
    sampled = fit(z, x)
    whole, part = (
        om.get.ancestral_matrix(run, values="probability") for run in (expected, sampled)
    )
    assert 0 < (whole - part).abs().mean(axis=None) < 0.005
    whole, part = (set(om.get.ascend_graph(run).edges) for run in (expected, sampled))
    assert len(whole & part) > 0.95 * len(whole | part)
    assert om.get.ascend_df(sampled)["sweep"].notna().all()


def test_features_that_share_no_sample_are_unresolved():
    z, x = tiers(200, 8, 4)
    x.iloc[:100, 0] = x.iloc[100:, 1] = x.iloc[3:, 2] = np.nan
    table = om.get.ascend_df(fit(z, x))
    untested = table[table["pvalue"].isna()]
    assert len(untested) == 4 and set(untested["relation"]) == {"unresolved"}


def test_paths_multiply_and_never_close_a_cycle():
    links = np.array([[0, 0.9, 0.1], [0, 0, 0.8], [0.6, 0, 0]])
    by_path = paths.follow_paths(links, np.zeros((3, 3)))
    np.testing.assert_allclose(links, [[0, 0.9, 0.72], [0, 0, 0.8], [0.3, 0, 0]])
    assert np.argwhere(by_path).tolist() == [[0, 2]]
    np.testing.assert_allclose(
        paths.qvalues(links)[[0, 1, 0, 2], [1, 2, 2, 0]], [0.1, 0.15, 0.58 / 3, 0.35]
    )


def test_no_claims_under_the_null_with_gaps():
    runs = (tiers(1000, 20, 15, effect=0, rng=seed) for seed in range(10))
    claims = [om.get.ancestral_matrix(fit(z, with_gaps(x, 0.2))).sum().sum() for z, x in runs]
    assert np.count_nonzero(claims) <= 1


@pytest.mark.parametrize(("sparsity", "least"), [(0.9, 100), (0.75, 20)])
def test_hidden_causes_give_confounded_pairs_and_no_claims(sparsity, least):
    runs = (tiers(1000, 20, 15, effect=0, n_hidden=10, sparsity=sparsity, rng=s) for s in range(10))
    relations = pd.concat([om.get.ascend_df(fit(z, x))["relation"] for z, x in runs])
    assert (relations == "ancestor").sum() <= 5 and (relations == "confounded").sum() > least


@pytest.mark.parametrize("sparsity", [0.9, 0.7])
def test_true_edges_are_found(sparsity):
    sims = [om.sim.two_tier(2000, 20, 15, **STRONG, sparsity=sparsity, rng=s) for s in range(6)]
    scores = [om.get.evaluate_ancestral(s.om.ascend("background", "foreground"), s) for s in sims]
    assert pd.DataFrame(scores)["strict_f1"].mean() > 0.9


def test_measurement_error_needs_cis_markers_and_the_findings_say_so():
    folder = public_data("sysgensim_scale_free")
    z, x = (pd.read_csv(folder / f"{n}.csv.gz", index_col=0) for n in ("genotypes", "expression"))
    findings = " ".join(om.get.findings(fit(z, x)))
    assert all(words in findings for words in ("measurement error", "Most probable", "cis_window"))
    fitted = fit(z, x, positions=folder / "positions.csv.gz", cis_window=0)
    claims = om.get.ascend_df(fitted, relations="ancestor")
    truth = nx.transitive_closure(
        nx.DiGraph(pd.read_csv(folder / "edges.csv.gz").to_numpy().tolist())
    )
    true = [truth.has_edge(row.source, row.target) for row in claims.itertuples()]
    assert len(true) > 100 and np.mean(true) >= 0.9
