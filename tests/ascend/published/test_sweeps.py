"""The published search on large inputs, and its warnings."""

import numpy as np
import pandas as pd
import pytest

import omistat as om
from ascend_cases import assert_same, fit, tiers, with_gaps
from omistat_containers.errors import AnalysisWarning
from omistat_methods.ascend import graph
from omistat_methods.ascend.published import cycles, partial

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")


@pytest.mark.parametrize("missing", [0, 0.02])
def test_large_pools_give_the_same_answer_without_a_table(monkeypatch, missing):
    z, x = tiers(500, 400, 30, genotypes=True, p_cross=0.005, sparsity=0.93)
    if missing:
        z, x = with_gaps(z, missing, 1), with_gaps(x, missing, 2)
    expected = fit(z, x, mode="published")
    for most in (0, 150):
        monkeypatch.setattr(partial, "_MOST_TABULATED", most)
        actual = fit(z, x, mode="published")
        assert_same(expected, actual)
        pd.testing.assert_frame_equal(*map(om.get.ascend_witnesses, (expected, actual)))


def test_detours_beyond_one_word_of_bits():
    random = np.random.default_rng(0)
    order = random.permutation(150)
    edges = np.triu(random.random((150, 150)) < 0.03, 1)[np.ix_(order, order)]
    bits, expected = cycles.as_bits(edges), edges @ graph.closure(edges)
    found = [[cycles.has_detour(bits, a, b) for b in range(150)] for a in range(150)]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("study", "change", "options", "message"),
    [
        ({}, lambda x: x, {"max_iter": 1}, "not settled"),
        ({"effect": 0, "n_hidden": 10}, lambda x: x, {}, "hidden common causes"),
        ({}, lambda x: with_gaps(x, 0.1), {}, "missing values"),
        ({}, lambda x: (50 * np.exp(x / x.std())).round(), {}, "raw counts"),
    ],
)
def test_warnings(study, change, options, message):
    z, x = tiers(1000, dx=15, sparsity=0.9, **study)
    with pytest.warns(AnalysisWarning, match=message):
        fit(z, change(x), mode="published", **options)


def test_votes_cross_the_level_and_there_are_no_probabilities():
    fitted = fit(*tiers(200, dx=20, r2=0.4, p_cross=0.1), mode="published")
    votes = om.get.ascend_witnesses(fitted)
    assert set(votes["rule"]) == {"R1", "R2"}
    assert ((votes["pvalue_without"] <= 0.05) == (votes["rule"] == "R1")).all()
    assert ((votes["pvalue_with"] <= 0.05) == (votes["rule"] == "R2")).all()
    with pytest.raises(om.InputError, match="no probabilities"):
        om.get.ancestral_matrix(fitted, values="probability")
    assert "unreviewed" not in om.get.methods_text(fitted)
    for plot in (om.pl.ascend_graph, om.pl.ascend_matrix):
        legend = plot(fitted).get_legend()
        assert any("non-descendant" in text.get_text() for text in legend.get_texts())
