"""Agreement with causalASCEND 0.99.4."""

import json
from pathlib import Path

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat_methods.ascend.published import partial
from support import public_data

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")

REFERENCE = Path(__file__).parents[1] / "reference"
CASES = sorted(path.name for path in REFERENCE.iterdir() if path.is_dir())
OPTIONS = {
    "alpha": "alpha",
    "alphaMB": "alpha_blanket",
    "fdr": "correct_pairs",
    "minVotes": "min_votes",
    "prescreen": "prescreen",
    "maxIter": "max_iter",
}
STATISTICS = {
    "nTests": "n_tests",
    "nPairTests": "n_pair_tests",
    "nWitnessTests": "n_witness_tests",
    "nBlanketTests": "n_blanket_tests",
    "meanCondSize": "mean_condition_size",
    "maxCondSize": "max_condition_size",
    "meanPairCondSize": "mean_pair_condition_size",
    "maxPairCondSize": "max_pair_condition_size",
    "nSweeps": "n_sweeps",
}


def fitted(background, foreground, **options):
    tiers = {"z": background, "x": foreground}
    mdata = md.MuData({name: ad.AnnData(frame.rename(index=str)) for name, frame in tiers.items()})
    return om.tl.ascend(mdata, "z", "x", copy=True, **options)


def fitted_case(case, **more):
    options = json.loads((REFERENCE / case / "case.json").read_text())["options"]
    tiers = [pd.read_csv(REFERENCE / case / f"{t}ground.csv.gz") for t in ("back", "fore")]
    return fitted(*tiers, **{OPTIONS[name]: value for name, value in options.items()}, **more)


def assert_reproduces(mdata, expected_file, edges_file):
    expected = json.loads(expected_file.read_text())
    assert list(om.get.ancestral_matrix(mdata).index) == expected["order"]
    for name in ("ancestral", "sweep", "votes"):
        matrix = om.get.ancestral_matrix(mdata, values=name)
        np.testing.assert_array_equal(matrix, np.array(expected[name], float))
    rules = om.get.ancestral_matrix(mdata, values="rule").fillna("").to_numpy().tolist()
    assert rules == [[rule or "" for rule in row] for row in expected["rule"]]
    pvalues = om.get.ancestral_matrix(mdata, values="pvalue")
    np.testing.assert_allclose(pvalues, np.array(expected["pValues"], float), 1e-8, 1e-290)
    statistics = om.get.ascend_statistics(mdata)
    ours = {theirs: statistics[name] for theirs, name in STATISTICS.items()}
    assert ours == pytest.approx({name: expected["stats"][name] for name in ours}, rel=1e-12)
    edges = pd.read_csv(edges_file).set_axis(om.get.ascend_df(mdata).columns, axis=1)
    pd.testing.assert_frame_equal(
        om.get.ascend_df(mdata).fillna({"rule": ""}),
        edges.fillna({"rule": ""}),
        check_dtype=False,
        rtol=1e-8,
        atol=1e-290,
    )


@pytest.mark.parametrize("tabulated", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_published_mode_equals_the_original(case, tabulated, monkeypatch):
    if not tabulated:
        monkeypatch.setattr(partial, "_MOST_TABULATED", 0)
    mdata = fitted_case(case, mode="published")
    assert_reproduces(mdata, REFERENCE / case / "expected.json", REFERENCE / case / "edges.csv")
    converged = om.get.ascend_statistics(mdata)["converged"]
    assert converged == (case not in ("no_convergence", "one_sweep"))


@pytest.mark.parametrize("markers", ["all", "unique"])
def test_published_mode_equals_the_original_on_yeast(markers):
    folder = public_data("yeast_brem2005")
    genotypes = pd.read_csv(folder / "genotypes.csv.gz").astype(np.int8)
    if markers == "unique":
        genotypes = genotypes.T.drop_duplicates().T
    genes = (folder / "genes24.txt").read_text().split()
    expression = pd.read_csv(folder / "expression.csv.gz", usecols=genes)[genes]
    mdata = fitted(genotypes, expression, mode="published")
    files = (f"{markers}_markers_expected.json", f"{markers}_markers_edges.csv")
    assert_reproduces(mdata, *(folder / name for name in files))


@pytest.mark.parametrize("case", CASES)
def test_truth_and_scores_equal_the_original(case):
    expected = json.loads((REFERENCE / case / "expected.json").read_text())
    truth = om.get.true_ancestral(pd.read_csv(REFERENCE / case / "true_adjacency.csv", index_col=0))
    assert list(truth.index) == expected["truth"]["order"]
    np.testing.assert_array_equal(truth, np.array(expected["truth"]["matrix"], float))
    order = expected["order"]
    estimate = pd.DataFrame(expected["ancestral"], order, order)
    scores = om.get.evaluate_ancestral(estimate, truth)
    ours = scores.rename({"orientation_accuracy": "orientationAccuracy"})
    theirs = pd.Series(expected["evaluation"], dtype=float)
    np.testing.assert_allclose(ours[theirs.index], theirs, rtol=1e-12)
    if case == "votes2_nofdr":
        assert (scores["recall"], scores["strict_recall"]) == (0.875, 14 / 20)
