import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import omistat as om


def ticks(labels):
    return [label.get_text() for label in labels]


def test_structure_groups_samples_and_keeps_text(taxa):
    taxa.obs["$site^$"] = ["$x^$", "a/b", None, "a/b"] * 10
    _, ax = pyplot.subplots()
    assert om.pl.topics_structure(taxa.om.topics(3), "$site^$", ax=ax) is ax
    ax.figure.canvas.draw()
    assert ticks(ax.get_xticklabels()) == [r"\$x^\$", "a/b", "(missing)"]
    assert ticks(ax.get_legend().texts) == ["topic_3", "topic_2", "topic_1"]
    assert sorted(ticks(om.pl.topics_structure(taxa).get_xticklabels())) == sorted(taxa.obs_names)


def test_structure_refuses_a_group_per_sample(kmers, genome_fit):
    kmers.obs["id"] = kmers.obs_names
    with pytest.raises(om.InputError, match="48 values"):
        om.pl.topics_structure(kmers.om.project_topics(genome_fit), "id")


def test_spectrum_of_genomes(genome_fit):
    used, rest, threshold = om.pl.topics_spectrum(genome_fit).lines
    assert len(used.get_ydata()) == 12
    assert used.get_ydata().min() > threshold.get_ydata()[0] > rest.get_ydata().max()


def test_spectrum_of_general_models(taxa):
    assert len(om.pl.topics_spectrum(om.tl.topics(taxa, 3, copy=True)).lines[0].get_ydata()) == 3
    curve = om.pl.topics_spectrum(taxa.om.topics()).lines[0]
    assert_allclose(curve.get_ydata().astype(float), taxa.uns["topics"]["held_out"])


def test_trace(genome_fit):
    ax = om.pl.topics_trace(genome_fit)
    assert_allclose(np.diff(ax.lines[0].get_ydata()), np.diff(genome_fit.uns["topics"]["trace"]))
    assert ticks(ax.get_legend().texts) == ["anchors", "variational", "copy numbers"]


def test_words(taxa):
    taxa.var["genus"] = "$g^$"
    ax = om.pl.topics_words(taxa.om.topics(3), 5, topics=["topic_2"])
    ax.figure.canvas.draw()
    words = om.get.topic_words(taxa, 5).query("topic == 'topic_2'")
    assert_allclose([bar.get_width() for bar in ax.patches], words["probability"])
    with pytest.raises(om.InputError, match="Unknown topic"):
        om.pl.topics_words(taxa, topics=["topic_9"])


def test_alignment(taxa):
    for n_topics in (1, 2, 4):
        om.tl.topics(taxa, n_topics, key_added=f"k{n_topics}", n_starts=1)
    ax = om.pl.topics_alignment(taxa)
    assert ticks(ax.get_xticklabels()) == ["k1", "k2", "k4"]
    heights = sorted(bar.get_height() for bar in ax.containers[2])
    assert_allclose(heights, np.sort(taxa.obsm["k4"].mean(axis=0)))
