"""The genome model, on the reference table and on communities that strain it."""

import anndata as ad
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import omistat as om
from omistat_methods.kmer_topics.counting.words import decode_words, encode_words, kept_by_hash

pytestmark = pytest.mark.filterwarnings("error::omistat_containers.errors.AnalysisWarning")


def community(depths, n_samples=30, n_words=400, error_rate=0.0, repeat=1, seed=0):
    """Genomes that share a core of words, at these mean depths; each word has its own errors."""
    rng = np.random.default_rng(seed)
    private = np.repeat(np.eye(len(depths)), n_words, axis=0)
    copies = np.vstack([private, np.ones((n_words // 4, len(depths)))])
    copies[0] *= repeat
    cells = rng.gamma(0.5, 2, (n_samples, len(depths))) * depths
    means = cells @ copies.T
    errors = rng.poisson(np.tile(means, 20) * error_rate / 3)
    adata = ad.AnnData(np.hstack([rng.poisson(means), errors]))
    adata.var_names = decode_words(rng.choice(4**21, adata.n_vars).astype(np.uint64), 21)
    reads = cells * copies.sum(axis=0)
    adata.obsm["truth"] = reads / reads.sum(axis=1, keepdims=True)
    adata.obsm["cells"] = cells / cells.sum(axis=1, keepdims=True)
    adata.uns["n_true_words"] = len(copies)
    return adata


def test_reference_shares(genome_fit, l1):
    record = genome_fit.uns["topics"]
    assert (record["model"], record["n_topics"]) == ("genomes", 12)
    assert (record["k"], record["canonical"], record["scaled"]) == (21, True, 20)
    assert l1(om.get.topics_df(genome_fit), genome_fit.obsm["truth"]) <= 0.05
    assert_allclose(genome_fit.obsm["topics"].sum(axis=1), 1)
    assert_allclose(genome_fit.varm["topics"].sum(axis=0), 1)
    assert om.get.topics_df(genome_fit).mean().is_monotonic_decreasing


def test_order_and_storage_change_nothing(kmers, genome_fit):
    rng = np.random.default_rng(0)
    shuffled = kmers[rng.permutation(kmers.n_obs), rng.permutation(kmers.n_vars)].copy()
    shuffled.X = sparse.csr_matrix(shuffled.X)
    om.tl.topics(shuffled, n_jobs=2)
    assert_allclose(shuffled[kmers.obs_names].obsm["topics"], genome_fit.obsm["topics"], atol=1e-6)


def test_errors_of_deep_genomes_do_not_hide_a_rare_one(l1):
    adata = community([1000, 300, 30, 2], error_rate=0.005)
    n_true = adata.uns["n_true_words"]
    assert (adata.X[:, n_true:].sum(axis=0) >= 10).sum() > 5 * n_true
    om.tl.topics(adata)
    assert l1(adata.obsm["topics"], adata.obsm["truth"]) < 0.01
    found = adata.varm["topics__copy_number"].any(axis=1)
    assert found[:n_true].mean() > 0.99
    assert found[n_true:].sum() < 5


def test_a_genome_is_not_taken_for_errors_of_its_own_repeat(l1):
    adata = om.tl.topics(community([20, 20, 20], repeat=150), copy=True)
    assert l1(adata.obsm["topics"], adata.obsm["truth"]) < 0.02
    assert l1(om.get.topics_df(adata, share="cell"), adata.obsm["cells"]) < 0.02
    assert adata.varm["topics__copy_number"][0].max() == pytest.approx(150, abs=5)


def test_a_sparse_table(l1):
    adata = community([0.15] * 4, n_samples=200)
    assert (adata.X[:, : adata.uns["n_true_words"]] > 0).mean() < 0.2
    assert l1(om.tl.topics(adata, copy=True).obsm["topics"], adata.obsm["truth"]) < 0.1


def test_one_genome():
    assert_array_equal(om.tl.topics(community([5]), copy=True).obsm["topics"], np.ones((30, 1)))


def test_the_number_holds_when_mates_overlap(kmers):
    kmers.X = kmers.X + np.random.default_rng(0).binomial(kmers.X, 0.5)
    assert om.tl.topics(kmers, copy=True).uns["topics"]["n_topics"] == 12


@pytest.mark.usefixtures("shallow_genomes")
def test_fewer_samples_than_related_genomes(kmers, reference):
    matches = om.get.topic_matches(kmers[:10].copy().om.topics(), reference / "genomes.fasta.gz")
    assert matches["genome"][matches["purity"] > 0.8].nunique() >= 9


@pytest.mark.parametrize(
    ("options", "n_topics", "message"),
    [
        ({"depths": [5, 5, 5]}, 4, "spectrum shows 3 genomes, not 4"),
        ({"depths": [5, 5, 0.35]}, None, "'topic_3' are seen barely more"),
        ({"depths": [5, 5], "n_words": 60}, None, "Fewer than 200 words"),
    ],
)
def test_doubtful_fits_warn(options, n_topics, message):
    with pytest.warns(UserWarning, match=message):
        om.tl.topics(community(**options), n_topics)


def test_a_sample_of_rare_words_alone_has_no_shares():
    adata = community([5, 5])
    adata.X[3] = 0
    adata.X[3, -1] = 2
    with pytest.warns(UserWarning, match="No shares for 1 sample"):
        om.tl.topics(adata)
    assert_array_equal(np.flatnonzero(om.get.topics_df(adata).isna().any(axis=1)), [3])
    assert om.get.topic_counts(adata).n_obs == 29


def test_projecting_the_fitted_samples_gives_their_shares(kmers, genome_fit):
    om.tl.project_topics(kmers, genome_fit)
    for share in ("read", "cell"):
        projected, fitted = (om.get.topics_df(data, share=share) for data in (kmers, genome_fit))
        assert_allclose(projected, fitted, atol=1e-6)
    alone = om.tl.project_topics(kmers[[5]], genome_fit, copy=True)
    assert_allclose(alone.obsm["topics"][0], genome_fit.obsm["topics"][5], atol=1e-4)


def test_projection_of_unseen_samples(kmers, l1):
    fitted = om.tl.topics(kmers[:36], copy=True)
    new = om.tl.project_topics(kmers[36:], fitted, copy=True)
    assert l1(new.obsm["topics"], new.obsm["truth"]) < 0.05


def test_projection_reconciles_scaled(kmers, genome_fit, l1):
    coarse = kmers[:, kept_by_hash(encode_words(kmers.var_names), 60)].copy()
    onto_fine = om.tl.project_topics(coarse, genome_fit, copy=True)
    masked = om.tl.project_topics(kmers, genome_fit, mask_var=list(coarse.var_names), copy=True)
    assert_allclose(onto_fine.obsm["topics"], masked.obsm["topics"], atol=1e-6)
    assert l1(onto_fine.obsm["topics"], kmers.obsm["truth"]) < 0.05
    om.tl.topics(coarse)
    om.tl.project_topics(kmers, coarse)
    assert_allclose(kmers.obsm["topics"], coarse.obsm["topics"], atol=1e-6)
    assert om.get.topic_counts(kmers).obs["explained"].min() > 0.99


def test_projection_refuses_another_k(genome_fit):
    other = ad.AnnData(np.ones((2, 2)))
    other.var_names = ["AACC", "ACGT"]
    with pytest.raises(om.InputError, match=r"21-mers.*4-mers"):
        om.tl.project_topics(other, genome_fit)


def test_reference_genomes_are_recovered(genome_fit, reference):
    matches = om.get.topic_matches(genome_fit, reference / "genomes.fasta.gz")
    assert sorted(matches["genome"]) == sorted(genome_fit.obsm["truth"])
    assert matches["jaccard"].min() >= 0.95
    assert (matches["next_jaccard"] < 0.9).all()
    assert_allclose(1 / matches["jaccard"], 1 / matches["purity"] + 1 / matches["completeness"] - 1)
    named = om.get.topics_df(genome_fit).rename(columns=matches["genome"])
    assert (named - genome_fit.obsm["truth"]).abs().sum(axis=1).mean() <= 0.05


def test_an_unrelated_genome_matches_nothing(genome_fit):
    matches = om.get.topic_matches(genome_fit, {"other": "ACGT" * 100})
    assert matches[["genome", "next_genome"]].isna().all(axis=None)
    assert not matches["jaccard"].any()


def test_a_fit_to_some_of_many_words_extends_to_all(l1):
    adata = om.tl.topics(community([3, 3, 3], n_words=6000), copy=True)
    assert l1(adata.obsm["topics"], adata.obsm["truth"]) < 0.01
    assert_allclose(adata.uns["topics"]["n_words"], 7500, rtol=0.005)
