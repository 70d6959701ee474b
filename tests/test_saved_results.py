"""Saved results must open, whole, in every later release. Never regenerate these files.

`schema_1` was written by omistat 0.1 and `schema_2` by 0.2. Each `contents.json` has each
variable's sum of finite magnitudes, or for text its number of values.
"""

import inspect
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import omistat as om
from omistat import get, pl

FILES = {
    f"{folder.name}/{name}": runs
    for folder in sorted(Path(__file__).parent.glob("schema_*"))
    for name, runs in json.loads((folder / "contents.json").read_text()).items()
}
ANY_RUN = [get.dataset, get.findings, get.methods_text, get.summary]
FEATURE_PLOTS = [pl.effects, pl.pvalues, pl.volcano]
PREDICTIONS = [get.survbal_curves, get.survbal_predictions, pl.survbal_curves, pl.survbal_km]
MIXTURES = [get.topics_df, get.topic_counts, pl.topics_structure]
READERS = {
    "caft": [get.caft_df, *FEATURE_PLOTS],
    "caft_estimate": [],
    "survbal": [
        *(get.survbal_df, get.survbal_model, get.survbal_path, get.mirkats_df),
        *(pl.survbal_null, pl.survbal_path, pl.survbal_taxa, *PREDICTIONS),
    ],
    "score_balance": [pl.survbal_calibration, *PREDICTIONS],
    "mirkats": [get.mirkats_df],
    "famt": [
        *(get.famt_associations, get.famt_df, get.famt_factors, get.famt_rejections),
        *(get.famt_top_loadings, pl.famt_comparison, pl.famt_criterion, pl.famt_feature),
        *(pl.famt_heatmap, pl.famt_loadings, pl.famt_pi0, pl.famt_rejections, pl.famt_scores),
        *FEATURE_PLOTS,
    ],
    "remove_factors": [],
    "ascend": [
        *(get.ancestral_matrix, get.ascend_df, get.ascend_features, get.ascend_graph),
        *(get.ascend_parents, get.ascend_statistics, get.ascend_witnesses),
        *(pl.ascend_graph, pl.ascend_matrix),
    ],
    "associate": [get.associate_df, pl.associate_heatmap, pl.associate_scatter],
    "mirkat": [get.mirkat_df, pl.mirkat_shares],
    "topics": [get.topic_words, pl.topics_spectrum, pl.topics_trace, pl.topics_words, *MIXTURES],
    "quantify": [get.quantify_df, pl.quantify_shares],
}
# Runs of these kinds have their kind as their key.
READERS |= {"pooled": [*READERS["caft"], pl.forest], "projected": MIXTURES}
ARGUMENTS = {get.survbal_predictions: {"times": [100]}}


def checksum(values):
    if values.dtype.kind not in "biuf":
        return values.size
    return np.abs(values[np.isfinite(values)].astype(float)).sum()


def read(name):
    return om.io.read(Path(__file__).parent / name)


def runs_of(method):
    return [(name, method) for name, runs in FILES.items() if method in runs]


@pytest.mark.parametrize("name", FILES)
def test_saved_runs_hold_their_values(name):
    data = read(name)
    assert set(get.runs(data)["key"]) == FILES[name].keys()
    for key, expected in FILES[name].items():
        dataset = get.dataset(data, key)
        found = {variable: checksum(dataset[variable].values) for variable in expected}
        assert found == pytest.approx(expected)
        release = {"schema_1": "0.1.0", "schema_2": "0.2.0"}[Path(name).parent.name]
        assert f"used omistat {release}." in get.methods_text(data, key)


@pytest.mark.parametrize("name", FILES)
def test_saved_runs_open_in_every_getter_and_plot(name):
    data = read(name)
    for run in get.runs(data).itertuples():
        for reader in ANY_RUN + READERS.get(run.key, READERS[run.method]):
            result = reader(data, key=run.key, **ARGUMENTS.get(reader, {}))
            if reader is getattr(pl, reader.__name__, None):
                assert any(ax.has_data() for ax in plt.gcf().axes), (run.key, reader)
                plt.close("all")
            else:
                assert len(result), (run.key, reader)


@pytest.mark.parametrize("name", FILES)
def test_saved_runs_open_in_a_report(name, tmp_path):
    om.report(read(name), tmp_path / "report.html")
    assert "data:image/" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_no_reader_of_runs_is_left_out():
    public = [getattr(module, name) for module in (get, pl) for name in module.__all__]
    of_runs = {function for function in public if "key" in inspect.signature(function).parameters}
    assert of_runs - {get.topic_matches} == set(ANY_RUN).union(*READERS.values())


@pytest.mark.parametrize(
    ("apply", "name", "key"),
    [
        (apply, *run)
        for apply, method in [
            (om.tl.score_balance, "survbal"),
            (om.tl.remove_factors, "famt"),
            (om.tl.project_topics, "topics"),
        ]
        for run in runs_of(method)
    ],
)
def test_saved_fits_apply_to_new_samples(apply, name, key):
    new = read(name)
    apply(new, read(name), key=key, key_added="applied")
    assert f"used omistat {om.__version__}." in get.methods_text(new, "applied")


@pytest.mark.parametrize(("name", "key"), runs_of("caft_estimate"))
def test_saved_models_can_be_tested(name, key):
    data = read(name)
    column = json.loads(data.uns[key]["params"])["covariates"]
    om.tl.caft_test(data, column if isinstance(column, str) else column[0], key_added="tested")
    assert get.caft_df(data, key="tested")["pvalue"].notna().any()


@pytest.mark.parametrize(
    ("name", "key", "then", "now"),
    [
        ("caft_topics.h5ad", "caft", "a rank regression", "detection scores"),
        ("survbal.h5ad", "survbal", "repeating the search on", "signature"),
        ("ascend.h5mu", "ascend", "mode of omistat 0.1", "probabilit"),
        ("quantify.h5ad", "quantify", "Poisson maximum likelihood", "identity"),
    ],
)
def test_runs_of_the_first_release_are_described_as_what_they_were(name, key, then, now):
    text = get.methods_text(read(f"schema_1/{name}"), key)
    assert then in text and now not in text
