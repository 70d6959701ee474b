"""Organisms that differ from their references."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import omistat as om
from omistat_methods.kmer_topics.quantification import sketches

pytestmark = pytest.mark.filterwarnings("ignore:Over 25%")

GENOMES = {name: om.sim.genomes(1, 40_000, rng=i)["genome1"] for i, name in enumerate("abcde")}


def mutated(sequence, identity, seed=0):
    rng = np.random.default_rng(seed)
    bases = np.searchsorted(list(b"ACGT"), list(sequence.encode()))
    bases += (rng.random(len(bases)) > identity) * rng.integers(1, 4, len(bases))
    return "".join(np.array(list("ACGT"))[bases % 4])


def reads_of(genomes, shares, n_pairs, n_samples=1, **options):
    community = om.sim.community(genomes, read_share=[shares] * n_samples)
    return om.sim.reads(community, n_pairs, paired=True, n_jobs=1, **options)


def quantified(reads, genomes=GENOMES, **options):
    return om.io.quantify_genomes(reads, genomes, **{"scaled": 5, "n_jobs": 1} | options)


@pytest.fixture(scope="module")
def living():
    identities = {"a": 1, "b": 0.98, "c": 0.95, "d": 0.87}
    return {name: mutated(GENOMES[name], identity) for name, identity in identities.items()}


@pytest.mark.parametrize(("n_pairs", "tolerance"), [(4000, 0.015), (200, 0.04)])
def test_shares_identity_and_presence(living, n_pairs, tolerance):
    fit = quantified(reads_of(living, [1, 1, 1, 1], n_pairs, 12))
    truth = np.array([1, 1, 1, 0, 0]) / 3
    assert (fit.layers["detected"] == (truth > 0)).all()
    assert_allclose(fit.X.mean(axis=0), truth, atol=tolerance)
    assert_allclose(fit.layers["identity"].mean(axis=0)[:3], [1, 0.98, 0.95], atol=0.006)
    assert np.isnan(fit.layers["identity"][:, 4]).all()
    assert ((fit.layers["lower"] <= truth) & (truth <= fit.layers["upper"]))[:, :3].mean() >= 0.9
    assert fit.obs["unexplained_fraction"].mean() == pytest.approx(0.25, abs=0.08)


def test_min_identity_admits_a_relative(living):
    fit = quantified(reads_of(living, [1, 1, 1, 1], 8000), min_identity=0.85)
    assert_allclose(fit.X[0], [0.25, 0.25, 0.25, 0.25, 0], atol=0.03)
    assert fit.layers["identity"][0, 3] == pytest.approx(0.87, abs=0.01)
    assert fit.obs["error_rate"].item() == pytest.approx(0.005, rel=0.3)


def test_errors_of_a_very_deep_relative_are_no_genome():
    short = GENOMES["a"][:5000]
    reads = reads_of({"deep": mutated(short, 0.88)}, [1], 20_000)
    with pytest.warns(UserWarning, match="No genome was detected"):
        fit = quantified(reads, {"a": short, "b": GENOMES["b"]}, scaled=1)
    assert not fit.X.any()
    assert "No reference genome" in om.get.summary(fit)
    om.pl.quantify_shares(fit).figure.canvas.draw()


def test_a_gene_shared_with_an_unknown_organism_neither_detects_nor_inflates():
    unknown = GENOMES["e"][:8000] + GENOMES["b"][:1000] + GENOMES["c"][:1000]
    reads = reads_of({"a": GENOMES["a"], "b": GENOMES["b"], "x": unknown}, [1, 1, 8], 5000)
    fit = quantified(reads, {name: GENOMES[name] for name in "abc"})
    assert_allclose(fit.X[0], [0.5, 0.5, 0], atol=0.05)
    assert not fit.layers["detected"][0, 2]


def test_a_new_strain_goes_to_its_nearest_reference_and_two_strains_stay_two():
    first, second = mutated(GENOMES["a"], 0.99, 1), mutated(GENOMES["a"], 0.99, 2)
    references = {"first": first, "b": GENOMES["b"], "second": second}
    mosaic = first[:30_000] + second[30_000:]
    fit = quantified(reads_of({"new": mosaic, "b": GENOMES["b"]}, [1, 1], 3000), references)
    assert fit.var["species"].tolist() == ["first", "b", "first"]
    assert_allclose(fit.X[0], [0.5, 0.5, 0], atol=0.03)
    assert_allclose(fit.layers["identity"][0], [0.995, 1, 0.985], atol=0.003)
    fit = quantified(reads_of(references, [3, 4, 1], 3000), references)
    assert_allclose(fit.X[0], [0.375, 0.5, 0.125], atol=0.03)
    assert_allclose(fit.layers["identity"][0], 1, atol=0.002)


def test_duplicates_in_another_lane_widen_the_intervals(living):
    mates = reads_of(living, [1, 1, 1, 0], 300)["sample1"]
    once, twice = quantified({"s": mates}), quantified({"s": [*mates, *mates]})
    assert once.obs["duplicate_fraction"].item() < 0.02
    assert twice.obs["duplicate_fraction"].item() == pytest.approx(0.5, abs=0.02)
    assert_allclose(twice.X, once.X, atol=0.01)
    assert_allclose(twice.layers["identity"], once.layers["identity"], atol=0.001)
    assert (twice.layers["se"] >= once.layers["se"]).all()


def test_a_draft_gives_the_share_of_the_whole_genome():
    reads = reads_of(GENOMES, [1, 1, 0, 0, 0], 4000)
    contigs = [GENOMES["a"][start : start + 1000] for start in range(0, 40_000, 1000)]
    whole, draft = quantified(reads), quantified(reads, GENOMES | {"a": contigs})
    assert_allclose(draft.X, whole.X, atol=0.003)
    assert_allclose(draft.layers["cell_share"], whole.layers["cell_share"], atol=0.003)


def test_order_and_interleaving_change_nothing(living, tmp_path):
    first, second = reads_of(living, [1, 2, 3, 1], 3001)["sample1"]
    records = (
        b">r%d/%d\n%s\n" % (i, mate + 1, read.tobytes())
        for i, pair in enumerate(zip(first, second, strict=True))
        for mate, read in enumerate(pair)
    )
    (tmp_path / "s.fa").write_bytes(b"".join(records))
    one = om.get.quantify_df(quantified({"s": [first, second]}, error_rate=0.005))
    backwards = dict(reversed(GENOMES.items()))
    other = om.get.quantify_df(quantified(tmp_path / "s.fa", backwards, error_rate=0.005))
    columns = one.columns.drop("species", errors="ignore")
    pd.testing.assert_frame_equal(one[columns], other[columns][::-1].reset_index(drop=True))


def test_a_short_genome_that_comes_late_sets_the_subsampling(living, monkeypatch):
    monkeypatch.setattr(sketches, "_WORDS_WANTED", 200)
    fit = quantified(
        reads_of(living, [1, 0, 0, 0], 100), GENOMES | {"e": GENOMES["e"][:2000]}, scaled="auto"
    )
    assert fit.uns["quantify"]["scaled"] == 10
    assert fit.X[0, 0] == 1


@pytest.mark.parametrize(
    ("genomes", "options", "cause"),
    [
        (GENOMES, {"min_identity": 95}, "min_identity must be"),
        ({"a": "ACGT"}, {}, "no 21-mer"),
        ({}, {}, "no genomes"),
    ],
)
def test_refusals(living, genomes, options, cause):
    with pytest.raises(om.InputError, match=cause):
        quantified(reads_of(living, [1, 0, 0, 0], 10), genomes, **options)


def test_very_uneven_coverage_keeps_its_reads():
    """As of an RNA virus: the depth of each 500 bases is log-normal."""
    letters = [np.frombuffer(GENOMES[name].encode(), np.uint8) for name in "ab"]
    rng = np.random.default_rng(0)
    weights = np.repeat(rng.lognormal(0, 1, 80), 500)[:-100]
    starts = rng.choice(len(weights), 20_000, p=weights / weights.sum()), rng.choice(39_900, 20_000)
    reads = [one[at[:, None] + np.arange(100)] for one, at in zip(letters, starts, strict=True)]
    assert_allclose(quantified({"s": np.vstack(reads)}).X[0, :2], 0.5, atol=0.02)
