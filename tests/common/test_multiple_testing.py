from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from omistat_methods.common.multiple_testing import adjust_pvalues

P = np.array([0.01, 0.04, 0.03, 0.005, 0.04, 0.3, 0.9, 0.012])


def closed_test(p, local_test):
    sets = [list(s) for k in range(1, len(p) + 1) for s in combinations(range(len(p)), k)]
    return [min(1, max(local_test(np.sort(p[s])) for s in sets if i in s)) for i in range(len(p))]


LOCAL_TESTS = {
    "holm": lambda p: len(p) * p[0],
    "hochberg": lambda p: np.min(p * np.arange(len(p), 0, -1)),
    "hommel": lambda p: np.min(len(p) * p / np.arange(1, len(p) + 1)),
}


@pytest.mark.parametrize("correction", LOCAL_TESTS)
def test_familywise_corrections_are_closed_tests(correction):
    expected = closed_test(P, LOCAL_TESTS[correction])
    np.testing.assert_allclose(adjust_pvalues(P, correction), expected)


@pytest.mark.parametrize("correction", ["bh", "BY"])
def test_fdr_corrections_match_scipy(correction):
    expected = stats.false_discovery_control(P, method=correction.lower())
    np.testing.assert_allclose(adjust_pvalues(P, correction), expected)


def test_missing_values_are_not_tests():
    p = np.array([0.2, np.nan, 0.6])
    np.testing.assert_array_equal(adjust_pvalues(p, "bonferroni"), [0.4, np.nan, 1])
    np.testing.assert_array_equal(adjust_pvalues(p, "none"), p)
    assert np.isnan(adjust_pvalues(p[1:2])).all()


def test_weights_share_out_the_error_rate():
    p, weights = np.array([0.01, 0.01, np.nan, 0.5]), np.array([4, 1, 99, 1.0])
    np.testing.assert_allclose(adjust_pvalues(p, "bh", weights), [0.015, 0.03, np.nan, 1])
    np.testing.assert_allclose(adjust_pvalues(p, "holm", weights), adjust_pvalues(p, "holm"))
