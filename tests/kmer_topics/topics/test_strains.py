"""Genomes whose strains and coverage differ between samples, and that outnumber the samples."""

import anndata as ad
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import omistat as om
from omistat_methods.kmer_topics.counting.words import decode_words
from omistat_methods.kmer_topics.tool import topic_variables
from omistat_methods.kmer_topics.topics.strains.clustering import WordClusters
from omistat_methods.kmer_topics.topics.strains.genomes import strain_genomes
from omistat_methods.kmer_topics.topics.strains.linking import link_clusters
from omistat_methods.kmer_topics.topics.strains.word_model import BinnedCounts, log_chances
from support import reloaded

pytestmark = pytest.mark.filterwarnings("error::omistat_containers.errors.AnalysisWarning")


def community(n_genomes=14, n_samples=10, presence=0.85, bias=0.3, n_words=400, seed=0):
    """Unrelated genomes of three sizes. Each sample lacks some words and favours others."""
    rng = np.random.default_rng(seed)
    sizes = n_words * (1 + np.arange(n_genomes) % 3)
    genome = np.repeat(np.arange(n_genomes), sizes)
    depths = 4 * np.exp(1.5 * rng.normal(size=(n_samples, n_genomes)))
    favour = np.exp(np.outer(rng.normal(0, bias, n_samples), rng.normal(0, 0.5, len(genome))))
    held = rng.random(favour.shape) < presence
    adata = ad.AnnData(rng.poisson(depths[:, genome] * favour * held))
    adata.var_names = decode_words(rng.choice(4**21, adata.n_vars).astype(np.uint64), 21)
    adata.var["genome"] = genome
    adata.obsm["truth"] = depths * sizes / (depths @ sizes)[:, None]
    adata.obsm["cells"] = depths / depths.sum(axis=1, keepdims=True)
    return adata


@pytest.fixture(scope="module")
def fitted():
    return om.tl.topics(community(), copy=True)


def test_more_genomes_than_samples(fitted, l1):
    assert fitted.uns["topics"]["genome_model"] == "strains"
    assert l1(om.get.topics_df(fitted), fitted.obsm["truth"]) < 0.04
    assert l1(om.get.topics_df(fitted, share="cell"), fitted.obsm["cells"]) < 0.04
    assert om.get.topics_df(fitted).mean().is_monotonic_decreasing
    assert_allclose(fitted.varm["topics"].sum(axis=0), 1)
    assert_allclose(fitted.uns["topics"]["presence"], 0.85, atol=0.04)
    shared = fitted.varm["topics__copy_number"].T @ np.eye(14)[fitted.var["genome"]]
    assert (shared.max(axis=1) > 0.95 * shared.sum(axis=1)).all()
    assert shared.max(axis=1).sum() > 0.95 * fitted.n_vars


@pytest.mark.parametrize(
    ("presence", "bias", "model"),
    [(1, 0, "exact"), (0.99, 0, "strains"), (1, 0.1, None), (1, 0.2, None), (1, 0.4, "strains")],
)
def test_neither_strains_nor_bias_add_genomes(presence, bias, model, l1):
    adata = community(4, 30, presence, bias)
    om.tl.topics(adata)
    assert l1(adata.obsm["topics"], adata.obsm["truth"]) < 0.03
    assert model in (None, adata.uns["topics"]["genome_model"])


def test_order_and_storage_change_nothing(fitted):
    rng = np.random.default_rng(1)
    shuffled = community()[rng.permutation(10), rng.permutation(fitted.n_vars)].copy()
    shuffled.X = sparse.csr_matrix(shuffled.X)
    om.tl.topics(shuffled, n_jobs=2)
    assert_allclose(shuffled[fitted.obs_names].obsm["topics"], fitted.obsm["topics"], atol=1e-6)


@pytest.mark.usefixtures("shallow_genomes")
def test_a_given_number(fitted):
    same = om.tl.topics(community(), 14, copy=True)
    assert_allclose(same.obsm["topics"], fitted.obsm["topics"])
    with pytest.warns(UserWarning, match="show 14 genomes, not 12"):
        assert om.tl.topics(community(), 12, copy=True).obsm["topics"].shape == (10, 12)
    with pytest.raises(om.InputError, match="more than 10 samples"):
        om.tl.topics(community(), 20)
    with pytest.warns(UserWarning, match="some topics are not genomes"):
        assert om.tl.topics(community(2, presence=0.5), 3, copy=True).uns["topics"]["n_topics"] == 3


@pytest.mark.usefixtures("shallow_genomes")
def test_few_samples():
    with pytest.warns(UserWarning, match="In 5 samples"):
        om.tl.topics(community(6, 5))
    with pytest.raises(om.InputError, match="cannot be read from 2 samples"):
        om.tl.topics(community(6, 2))


def test_projection_allows_for_strains(l1):
    adata = community(8, 22)
    fitted = om.tl.topics(adata[:12], copy=True)
    again = om.tl.project_topics(adata[:12], fitted, copy=True)
    assert_allclose(again.obsm["topics"], fitted.obsm["topics"], atol=1e-9)
    assert_allclose(again.obsm["topics__coverage"], fitted.obsm["topics__coverage"])
    new = adata[12:].copy()
    deepest = new.var["genome"].to_numpy() == new.obsm["cells"][0].argmax()
    new.X[0, np.flatnonzero(deepest)[::2]] = 0  # a distant strain
    om.tl.project_topics(new, fitted)
    assert l1(new.obsm["topics"], new.obsm["truth"]) < 0.05


def test_huge_results_are_sparse_and_read_alike(fitted, monkeypatch, tmp_path):
    monkeypatch.setattr(topic_variables, "_MOST_DENSE_CELLS", 10)
    huge = reloaded(om.tl.topics(community(), copy=True), "h5ad", tmp_path)
    assert_array_equal(
        huge.varm["topics__copy_number"].toarray(), fitted.varm["topics__copy_number"]
    )
    assert om.get.topic_words(huge).equals(om.get.topic_words(fitted))
    projected = om.tl.project_topics(community(), huge, copy=True)
    assert_allclose(projected.obsm["topics"], fitted.obsm["topics"], atol=1e-9)


def test_wording_and_plots(fitted):
    assert "Found 14 genomes, allowing for other strains" in om.get.summary(fitted)
    assert "omistat's own" in om.get.methods_text(fitted)
    genomes, limit = om.pl.topics_spectrum(fitted).lines
    assert len(genomes.get_ydata()) == 14
    assert genomes.get_ydata().min() > limit.get_ydata()[0]
    assert om.pl.topics_trace(fitted).lines[0].get_ydata()[0] < -1


def test_tabulated_scores_equal_the_formula():
    rng = np.random.default_rng(0)
    counts, depths = rng.integers(8, size=(50, 6)), rng.uniform(1, 6, (3, 6))
    table = BinnedCounts.of(sparse.csr_array(counts.astype(float)))
    ((_, scores),) = table.scores(log_chances(table.levels, depths[..., None], 1.0), np.zeros(3))
    plain = stats.nbinom.logpmf(counts[:, None], 10, 10 / (10 + depths)).sum(axis=2)
    assert_allclose(scores, plain, rtol=2e-3)


def test_words_that_a_third_genome_also_has_do_not_hide_a_sum():
    first = [17, 4, 51, 10, 3, 1, 17, 9, 25, 0.3]
    second = [0.2, 1, 1, 9, 1, 4, 6, 2, 3, 0.3]
    depths = np.array([first, second, np.add(first, second)])
    counts = np.random.default_rng(0).poisson(np.repeat(depths, 1000, axis=0))
    counts[-20:, -1] = 140  # as rRNA, of which a deep genome has many copies
    clusters = WordClusters(depths, np.full(3, 0.99), np.repeat([[0.33], [0.003]], 3, axis=1))
    found = strain_genomes(sparse.csr_array(counts), clusters, 10)
    assert found.depths.shape == (10, 2)
    assert_array_equal(found.copies[[-100]].toarray(), [[1, 1]])


def test_clusters_are_linked_as_parts_variants_and_sums():
    rng = np.random.default_rng(0)
    a, b, c = 10 * np.exp(rng.normal(size=(3, 20)))
    carriers = np.arange(20) % 4 > 0
    clusters = {
        "a": (a, 1000, [1, 0, 0]),
        "b": (b, 900, [0, 1, 0]),
        "c": (c, 800, [0, 0, 1]),
        "origin of a": (a * rng.uniform(1.1, 1.6, 20), 300, [1, 0, 0]),
        "repeat in b": (3 * b, 30, [0, 3, 0]),
        "errors of c": (0.01 * c, 500, [0, 0, 0]),
        "usual allele of c": (c * carriers, 300, [0, 0, 1]),
        "rare allele of c": (c * ~carriers, 300, [0, 0, 0]),
        "in a and b": (a + b, 400, [1, 1, 0]),
        "in all": (a + b + c, 100, [1, 1, 1]),
    }
    depths, n_words, copies = map(np.array, zip(*clusters.values(), strict=True))
    links = link_clusters(depths, n_words.astype(float))
    assert_array_equal(links.copies, copies)
    assert_array_equal(links.belongs[7], [False, False, True])
