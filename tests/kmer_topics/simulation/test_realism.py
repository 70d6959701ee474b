"""Strains, coverage bias, duplicates and host reads in simulated samples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import omistat as om

EXACT = {"error_rate": 0, "stranded": True}


@pytest.fixture(scope="module")
def genome():
    return om.sim.genomes(1, 30_000)


def starts(reads, sequence):
    return np.array([sequence.find(bytes(read).decode()) for read in reads])


def test_each_sample_keeps_its_own_strain(genome):
    community = om.sim.community(genome, 2, identity=0.98, read_length=30_000)
    first, again = (om.sim.reads(community, 1, rng=rng, **EXACT) for rng in (0, 1))
    reference = np.frombuffer(genome["genome1"].encode(), np.uint8)
    assert (first["sample1"] == reference).mean() == pytest.approx(0.98, abs=0.003)
    assert (first["sample1"] == first["sample2"]).mean() == pytest.approx(0.96, abs=0.004)
    assert_array_equal(first["sample2"], again["sample2"])
    assert_array_equal(om.sim.reads(community[1:], 1, **EXACT)["sample2"], first["sample2"])


def test_islands_replace_whole_stretches(genome):
    community = om.sim.community(genome, 30, islands=0.2, read_length=30_000)
    strains = np.vstack(list(om.sim.reads(community, 1, **EXACT).values()))
    same = strains == np.frombuffer(genome["genome1"].encode(), np.uint8)
    by_stretch = same.reshape(-1, 3000).mean(axis=1)
    assert (by_stretch < 1).mean() == pytest.approx(0.2, abs=0.07)
    assert_allclose(by_stretch[by_stretch < 1], 0.25, atol=0.04)


def test_coverage_falls_from_origin_to_terminus(genome):
    community = om.sim.community(genome, 1, peak_to_trough=2.5, read_length=30)
    community.layers["peak_to_trough"][:] = 2.5
    places = starts(om.sim.reads(community, 10_000, **EXACT)["sample1"], genome["genome1"])
    expected = 2.5 ** np.abs(np.linspace(-5, 5, 6) / 6)
    assert_allclose(np.bincount(places // 5000) / 10_000, expected / expected.sum(), rtol=0.1)


def test_gc_bias_differs_between_samples():
    rng = np.random.default_rng(0)
    halves = [rng.choice(list("ATGC"), 20_000, p=[w, w, 0.5 - w, 0.5 - w]) for w in (0.3, 0.2)]
    community = om.sim.community({"g": "".join(np.concatenate(halves))}, 60)
    reads = om.sim.reads(community, 1000, gc_bias=0.3, **EXACT)
    rich = np.array([(np.isin(x, list(b"GC")).mean(axis=1) > 0.5).mean() for x in reads.values()])
    assert np.log(rich / (1 - rich)).std() == pytest.approx(2 * 0.3, rel=0.25)


def test_duplicates_and_host_reads():
    genomes = om.sim.genomes(2, 200_000, height=1)
    community = om.sim.community(genomes, cell_share=[1, 3])
    reads = om.sim.reads(community, 1500, duplicate_rate=0.2, host_share=0.3, **EXACT)
    letters, origins = reads["sample1"], reads.origins["sample1"]
    assert len(np.unique(letters, axis=0)) / 1500 == pytest.approx(0.8, abs=0.03)
    assert (origins < 0).mean() == pytest.approx(0.3, abs=0.04)
    for number, sequence in enumerate(genomes.values()):
        assert_array_equal(starts(letters[:100], sequence) >= 0, origins[:100] == number)
        assert reads.truth.layers["n_reads"][0, number] == (origins == number).sum()


@pytest.mark.parametrize(
    "options", [{"identity": 98}, {"identity": [0.9, 0.9]}, {"peak_to_trough": 0.5}]
)
def test_impossible_strains_are_refused(genome, options):
    with pytest.raises(om.InputError, match=next(iter(options))):
        om.sim.community(genome, **options)
