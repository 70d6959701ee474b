import json
from pathlib import Path

import numpy as np
import pytest

import omistat as om
from omistat_methods.kmer_topics.counting.words import decode_words

REFERENCE = json.loads((Path(__file__).parent / "reference" / "moments.json").read_text())
WORDS = decode_words(np.arange(64), 3)


def expected(circular, **options):
    genomes = dict(enumerate(REFERENCE["genomes"]))
    shares = REFERENCE["read_share"]
    community = om.sim.community(genomes, read_share=shares, read_length=30, circular=circular)
    return om.get.expected_kmers(community, k=3, **options).reindex(WORDS, fill_value=0)


@pytest.mark.parametrize("case", REFERENCE["cases"])
def test_moments_equal_enumeration(case):
    table = expected(case["circular"], canonical=case["canonical"], covariance_with="AAA")
    theirs = np.transpose([case["mean"], case["variance"], case["covariance_with_AAA"]])
    np.testing.assert_allclose(table.drop(columns="sd"), theirs, rtol=0, atol=1e-12)


def test_mean_with_errors():
    mean = expected(False, canonical=False, error_rate=0.02)["expected"]
    theirs = REFERENCE["linear_stranded_mean_with_error_0.02"]
    np.testing.assert_allclose(mean, theirs, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("k", "error_rate", "circular"), [(5, 0, True), (6, 0.02, False)])
def test_simulated_reads_have_these_moments(k, error_rate, circular):
    community = om.sim.community(om.sim.genomes(3, 20_000), 1, alpha=5, circular=circular)
    counts = om.io.count_kmers(om.sim.reads(community, 5000, error_rate=error_rate), k=k)
    table = om.get.expected_kmers(community, k=k, n_reads=5000, error_rate=error_rate)
    z = (counts.to_df().iloc[0] / counts.X.sum() - table["expected"]) / table["sd"]
    assert z.std() == pytest.approx(1, abs=0.15)
    ax = om.pl.kmer_frequencies(counts, community, error_rate=error_rate)
    assert len(ax.lines[2].get_xdata()) == (z.abs() > 1.959964).sum()


def test_genomes_diverge_as_their_tree_says():
    genomes = om.sim.genomes(2, 100_000, indel_rate=0)
    differing = np.mean([a != b for a, b in zip(*genomes.values(), strict=True)])
    assert differing == pytest.approx(0.75 * (1 - np.exp(-0.8 / 3)), abs=0.005)
    genomes = om.sim.genomes(9, 5000)
    np.testing.assert_allclose(genomes.tree.depths()[genomes.tree.leaves()], 0.1)
    assert len(set(map(len, genomes.values()))) > 1
    assert len(om.pl.genome_tree(genomes).texts) == 9
    assert om.sim.genomes(length=50, tree=genomes.tree.newick).tree.newick == genomes.tree.newick


def test_mates_face_inward_and_files_equal_arrays(tmp_path):
    genomes = om.sim.genomes(1, 1000)
    community = om.sim.community(genomes, 1)
    options = {"paired": True, "stranded": True, "error_rate": 0}
    first, second = om.sim.reads(community, 20, **options)["sample1"]
    for one, two in zip(first, second, strict=True):
        end = genomes["genome1"].index(bytes(one).decode()) + 400
        mate = bytes(two)[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA")).decode()
        assert genomes["genome1"][end - 150 : end] == mate
    files = om.sim.reads(community, 20, folder=tmp_path, compress=False, **options)["sample1"]
    assert files[1].read_bytes().split()[1::4] == list(map(bytes, second))
    with pytest.raises(om.InputError, match="already has"):
        om.sim.reads(community, 20, folder=tmp_path, compress=False, **options)
