"""Counts and relative abundances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import omistat as om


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


@pytest.mark.parametrize("kind", ["reads", "profiles"])
@pytest.mark.parametrize("total", [1, 100, 1e6])
def test_shares_of_whole_numbers_equal_them(search, kind, total, request):
    reads = request.getfixturevalue(kind)
    options = {"n_permutations": 39, "cv": 3, "community_test": True}
    shares = search(in_units(reads, total), **options)
    search(reads, **options)
    for getter in (om.get.survbal_df, om.get.mirkats_df, om.get.survbal_curves):
        assert_frame_equal(getter(shares), getter(reads))
    assert om.get.findings(shares) == om.get.findings(reads)


def test_single_precision_still_shows_the_totals(search, profiles):
    percent = in_units(profiles, 100)
    percent.X = percent.X.astype(np.float32)
    whole, single = (search(x, cv=3).obsm["survbal"] for x in (profiles, percent))
    assert_frame_equal(single, whole, atol=1e-3)


def test_small_values_may_share_a_factor(search, profiles):
    profiles.X = np.where(profiles.X < 5000, 6 * np.rint(profiles.X / 6), profiles.X)
    profiles.X[:, 0] = 6 * profiles.X[:, 0] + 6001
    whole, percent = (search(x).obsm["survbal"] for x in (profiles, in_units(profiles, 100)))
    assert_frame_equal(percent, whole)


def test_profiles_that_were_never_whole_have_no_units(search, profiles):
    profiles.X = profiles.X * np.random.default_rng(1).uniform(0.9, 1.1, profiles.shape)
    tables = [search(x, cv=3) for x in (profiles, in_units(profiles, 1), in_units(profiles, 100))]
    amounts, proportions, percent = map(om.get.survbal_df, tables)
    assert_frame_equal(proportions, percent)
    assert_frame_equal(proportions, amounts)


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


@pytest.mark.parametrize("kind", ["reads", "profiles"])
@pytest.mark.parametrize("total", [None, 100])
def test_a_handful_of_reads_is_left_out(search, kind, total, request):
    adata, options = request.getfixturevalue(kind), {"n_permutations": 39, "cv": 3}
    others = search(adata[np.arange(80) != 4].copy(), **options)
    adata.X[4] = np.arange(adata.n_vars) < 6
    adata = in_units(adata, total) if total else adata
    with pytest.warns(om.AnalysisWarning, match="Left out 1 sample .* 100 reads: 'sample05'"):
        search(adata, **options)
    assert_frame_equal(om.get.survbal_df(adata), om.get.survbal_df(others))
    assert om.get.findings(adata) == om.get.findings(others)
    with pytest.warns(om.AnalysisWarning, match="Left out 1 sample"):
        om.tl.score_balance(adata, others)
    assert list(adata.obsm["score_balance"].query("risk_score.isna()").index) == ["sample05"]


def test_the_authors_search_alone_keeps_a_handful_of_reads(search, reads):
    reads.X[4] = np.arange(reads.n_vars) < 6
    with pytest.warns(om.AnalysisWarning, match="Found 1 sample .* 100 reads: 'sample05'"):
        search(reads)
    assert reads.obsm["survbal"]["balance"].notna().all()
