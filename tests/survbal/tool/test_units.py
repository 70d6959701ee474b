"""Counts and relative abundances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import omistat as om

SIGNATURE = ["confidence", "direction", "qvalue", "weight"]


def in_units(adata, total):
    other = adata.copy()
    other.X = total * adata.X / adata.X.sum(axis=1, keepdims=True)
    return other


@pytest.fixture
def reads():
    return om.sim.survival(80, 40, effect=1.5, depth=600)


@pytest.fixture
def profiles(reads):
    """Whole numbers without small ones, as MetaPhlAn's percentages times a depth are."""
    reads.X = np.rint(reads.X * np.random.default_rng(0).uniform(80, 160, reads.shape))
    return reads


@pytest.mark.parametrize("total", [1, 100, 1e6])
def test_shares_of_reads_equal_the_reads(search, reads, total):
    options = {"n_permutations": 39, "cv": 3, "community_test": True}
    shares = search(in_units(reads, total), **options)
    search(reads, **options)
    for getter in (om.get.survbal_df, om.get.mirkats_df, om.get.survbal_curves):
        assert_frame_equal(getter(shares), getter(reads))
    assert om.get.findings(shares) == om.get.findings(reads)


def test_the_signature_of_profiles_has_no_units(search, profiles):
    tables = [search(x, cv=3) for x in (profiles, in_units(profiles, 1), in_units(profiles, 100))]
    whole, proportions, percent = map(om.get.survbal_df, tables)
    assert_frame_equal(proportions, percent)
    assert_frame_equal(proportions[SIGNATURE], whole[SIGNATURE])


@pytest.mark.parametrize("kind", ["reads", "profiles"])
def test_new_samples_may_come_in_other_units(search, kind, request):
    adata = request.getfixturevalue(kind)
    train, new = search(adata[:60].copy(), cv=3), adata[60:].copy()
    scores = [
        om.tl.score_balance(x, train, copy=True).obsm["score_balance"]["risk_score"]
        for x in (new, in_units(new, 100), in_units(new[:1], 1))
    ]
    assert_allclose(scores[1], scores[0])
    assert_allclose(scores[2], scores[0][:1])


@pytest.mark.parametrize("total", [None, 100])
def test_a_handful_of_reads_is_named(search, reads, total):
    reads.X[4] = np.arange(reads.n_vars) < 6
    with pytest.warns(om.AnalysisWarning, match="under 100 reads: 'sample05'"):
        search(in_units(reads, total) if total else reads)
