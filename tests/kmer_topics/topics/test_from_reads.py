"""From simulated reads, through `count_kmers`, to topics."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import omistat as om


@pytest.fixture(scope="module")
def reads():
    return om.sim.reads(om.sim.community(om.sim.genomes(3, 4000), 16), 1000)


def test_defaults_recover_the_genomes_and_their_reads(reads):
    adata = om.io.count_kmers(reads).om.topics()
    names = om.get.topic_matches(adata, reads.truth)["genome"]
    counts = om.get.topic_counts(adata)
    assert_allclose(counts.obs["explained"], 0.995**21, atol=0.02)
    assert_allclose(counts.X.sum(axis=1), 1000 * counts.obs["explained"], atol=0.5)
    shares = om.get.topics_df(adata).rename(columns=names)[reads.truth.var_names]
    assert np.abs(shares.to_numpy() - reads.truth.layers["n_reads"] / 1000).max() < 0.02


def test_short_words_take_the_general_model(reads, l1):
    with pytest.warns(UserWarning, match="At k = 8"):
        adata = om.io.count_kmers(reads, k=8, scaled=8).om.topics(n_starts=1)
    assert (adata.uns["topics"]["model"], adata.uns["topics"]["n_topics"]) == ("general", 3)
    assert l1(adata.obsm["topics"], reads.truth.X) < 0.15
    with pytest.raises(om.InputError, match='model="genomes"'):
        om.get.topic_matches(adata, reads.truth)


def test_projecting_a_filtered_table_warns(reads):
    fitted = om.io.count_kmers(reads, scaled=5).om.topics()
    with pytest.warns(UserWarning, match="fewer than 5 times"):
        om.tl.project_topics(om.io.count_kmers(reads, scaled=10, min_count=5), fitted)
