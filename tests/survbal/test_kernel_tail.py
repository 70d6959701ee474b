"""What MiRKAT-S takes from the shared community tests."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from omistat_methods.common.shuffling import batches, shuffles
from omistat_methods.community.kernel_tests import chance_positive


@pytest.mark.parametrize(("above", "below"), [(1, 1), (1, 30), (5, 200), (40, 3)])
@pytest.mark.parametrize("ratio", [0.01, 1, 8, 300])
def test_tail_of_a_quadratic_form(above, below, ratio):
    weights = np.repeat([1 / above, -ratio / below], [above, below])
    assert_allclose(chance_positive(weights), stats.f.sf(ratio, above, below), rtol=1e-8)


def test_permutations_stay_within_strata():
    stratum = np.array([2, 0, 1, 0, 2, 1, 0, 0])
    orders = shuffles(stratum, batches(200, 200, 0)[0])
    assert (stratum[orders] == stratum).all()
    assert (np.sort(orders) == np.arange(8)).all()
    assert len({tuple(order) for order in orders}) > 70
