"""The general model, and what holds for any topic run."""

import mudata as md
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import omistat as om
from omistat_methods.kmer_topics.topics import general_topics
from support import FILE_FORMATS, STORAGES, reloaded, stored_as


@pytest.mark.parametrize(("n_topics", "shape"), [(1, None), (1, 2), (3, None), (5, None), (4, 2)])
def test_held_out_likelihood_finds_the_number(simulate_taxa, l1, n_topics, shape):
    adata = om.tl.topics(simulate_taxa(n_topics, 60, 300, shape=shape), copy=True)
    assert (adata.uns["topics"]["model"], adata.uns["topics"]["n_topics"]) == ("general", n_topics)
    assert l1(adata.obsm["topics"], adata.obsm["truth"]) < (0.15 if shape else 0.05)


def test_the_fit_is_a_stationary_point_and_beats_every_start(taxa):
    om.tl.topics(taxa, 3)
    shares, topics, record = taxa.obsm["topics"], taxa.varm["topics"], taxa.uns["topics"]
    chances = np.where(taxa.X > 0, shares @ topics.T, 1)
    assert_allclose(shares * (taxa.X / chances @ topics) / 3000, shares, atol=1e-4)
    assert_allclose((taxa.X * np.log(chances)).sum(), record["trace"][-1], rtol=1e-7)
    assert len(record["start_log_likelihood"]) == 11
    assert record["trace"][-1] >= record["start_log_likelihood"].max()


def test_anchors_from_some_of_many_samples(taxa, l1, monkeypatch):
    monkeypatch.setattr(general_topics, "_MOST_ANCHOR_SAMPLES", 20)
    om.tl.topics(taxa, 3, n_starts=0)
    assert l1(taxa.obsm["topics"], taxa.obsm["truth"]) < 0.05


def test_reaching_max_topics_warns(taxa):
    with pytest.warns(UserWarning, match="still rising at 2 topics"):
        om.tl.topics(taxa, max_topics=2)


def test_workers_change_nothing(taxa):
    distributed = pytest.importorskip("distributed")
    serial = om.tl.topics(taxa, n_jobs=1, copy=True)
    with distributed.Client(
        processes=False, n_workers=1, dashboard_address="127.0.0.1:0"
    ) as client:
        for options in ({"n_jobs": 2}, {"executor": client}):
            other = om.tl.topics(taxa, copy=True, **options)
            assert_array_equal(other.obsm["topics"], serial.obsm["topics"])
            assert_array_equal(other.uns["topics"]["held_out"], serial.uns["topics"]["held_out"])


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
@pytest.mark.parametrize("storage", STORAGES)
def test_storage_changes_nothing(taxa, storage, tmp_path):
    stored = stored_as(taxa, storage, tmp_path)
    for data in (taxa, stored):
        om.tl.topics(data, 3, n_starts=1)
    assert_frame_equal(om.get.topics_df(stored), om.get.topics_df(taxa))
    assert_array_equal(om.get.topic_counts(stored).X, om.get.topic_counts(taxa).X)


@pytest.mark.parametrize("file_format", FILE_FORMATS)
@pytest.mark.parametrize("model", ["general", "genomes"])
def test_saving(taxa, genome_fit, model, file_format, tmp_path):
    fitted = genome_fit[:, :] if model == "genomes" else om.tl.topics(taxa, copy=True)
    loaded = reloaded(fitted.copy(), file_format, tmp_path)
    for getter in (om.get.topics_df, om.get.topic_words):
        assert_frame_equal(getter(loaded), getter(fitted))
    assert om.get.dataset(loaded).equals(om.get.dataset(fitted))
    assert om.get.methods_text(loaded) == om.get.methods_text(fitted)
    projected = om.tl.project_topics(fitted, loaded, key_added="new", copy=True)
    assert_allclose(projected.obsm["new"], fitted.obsm["topics"], atol=2e-3)


def test_masks_equal_subsetting(taxa):
    samples, features = list(taxa.obs_names[5:]), list(taxa.var_names[10:])
    subset = om.tl.topics(taxa[samples, features], 3, copy=True)
    om.tl.topics(taxa, 3, mask_obs=samples, mask_var=features)
    assert_frame_equal(om.get.topics_df(taxa).dropna(), om.get.topics_df(subset))
    assert_frame_equal(om.get.topic_words(taxa), om.get.topic_words(subset))
    assert list(om.get.topic_counts(taxa).obs_names) == samples


def test_topic_counts_keep_reads_and_metadata_for_caft(simulate_taxa):
    taxa = simulate_taxa(5, 60)
    mdata = md.MuData({"taxa": taxa})
    mdata.obs["high"] = taxa.obsm["truth"][:, 0] > 0.15
    counts = mdata.om.topics(5).om.topic_counts()
    assert_array_equal(counts.X.sum(axis=1), 3000)
    assert np.abs(counts.X - 3000 * taxa.obsm["topics"]).max() < 1
    raised = om.get.topics_df(mdata).corrwith(mdata.obs["high"].astype(float)).idxmax()
    assert counts.om.caft("high").om.caft_df()["pvalue"].idxmin() == raised


def test_topic_words(taxa):
    words = taxa.om.topics(3).om.topic_words(4)
    probabilities = pd.DataFrame(taxa.varm["topics"], taxa.var_names, list(taxa.om.topics_df()))
    assert list(words["topic"]) == list(np.repeat(list(probabilities), 4))
    for topic, top in words.groupby("topic"):
        own, others = probabilities[topic], probabilities.drop(columns=topic).max(axis=1)
        assert_allclose(top["probability"], own[top["feature"]])
        assert_allclose(top["probability_elsewhere"], others[top["feature"]])
        assert top["score"].is_monotonic_decreasing
        assert top["probability"].iloc[0] > 100 * top["probability_elsewhere"].iloc[0]


def test_alignment(taxa):
    for key, n_topics in {"a": 4, "b": 2, "c": 3}.items():
        om.tl.topics(taxa, n_topics, key_added=key, n_starts=1)
    links = om.get.topic_alignment(taxa)
    first = links[links["source_key"] == "b"]
    assert list(links["target_key"].unique()) == ["c", "a"]
    assert_allclose(first["weight"], (taxa.obsm["b"].T @ taxa.obsm["c"]).ravel() / taxa.n_obs)
    assert_allclose(first.groupby("source")["forward"].sum(), 1)
    assert_allclose(first.groupby("target")["backward"].sum(), 1)
    with pytest.raises(om.InputError, match="two topic runs"):
        om.get.topic_alignment(taxa, ["a"])


def test_projection_matches_features_by_name(taxa):
    fitted = om.tl.topics(taxa, 3, copy=True)
    sample = taxa[[0], np.flatnonzero(taxa.X[0])[::-1]].copy()
    om.tl.project_topics(sample, fitted)
    assert_allclose(sample.obsm["topics"][0], fitted.obsm["topics"][0], atol=1e-3)
    assert "fitted to other samples" in om.get.summary(sample)
    with pytest.raises(om.InputError, match="is a projection"):
        om.get.topic_words(sample)
    with pytest.raises(om.InputError, match="replace the fitted run"):
        om.tl.project_topics(fitted, fitted)
    taxa.var_names = "other_" + taxa.var_names
    with pytest.raises(om.InputError, match="none of the topics' features"):
        om.tl.project_topics(taxa, fitted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_topics": 0}, "n_topics must be"),
        ({"n_topics": 2.5}, "whole number"),
        ({"n_topics": 41}, "40 samples"),
        ({"model": "lda"}, "Unknown model"),
        ({"min_count": 10**9}, "lower min_count"),
        ({"n_starts": -1}, "n_starts"),
        ({"mask_obs": ["s0", "s1", "s2"]}, "Give n_topics"),
    ],
)
def test_bad_arguments(taxa, options, message):
    with pytest.raises(om.InputError, match=message):
        om.tl.topics(taxa, **options)
    assert not taxa.uns


def test_proportions_are_refused(taxa):
    taxa.X = taxa.X / 3000
    with pytest.raises(om.InputError, match="proportions"):
        om.tl.topics(taxa, 3)


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (3, 50), (50, 3)])
@pytest.mark.parametrize("model", ["general", "genomes"])
@pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")
def test_as_many_topics_as_tiny_tables_allow(simulate_taxa, shape, model):
    adata = simulate_taxa(2, *shape)
    for counts in (adata.X + 10, np.full(shape, 20)):
        adata.X = counts
        om.tl.topics(adata, min(shape), model=model)
        assert_allclose(adata.obsm["topics"].sum(axis=1), 1)
