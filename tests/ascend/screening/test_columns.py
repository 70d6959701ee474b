"""Adjustment, ranks and copies."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import omistat as om
from ascend_cases import assert_same, fit, slow_z, tiers, with_gaps
from omistat_containers.matrix import Matrix
from omistat_methods.ascend.screening import columns

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")


@pytest.mark.parametrize("genotypes", [False, True])
def test_constants_and_duplicates(genotypes):
    z, x = tiers(genotypes=genotypes)
    more_z = pd.concat([(2 - z).add_suffix("_flipped"), z, (0 * z).add_suffix("_fixed")], axis=1)
    more_x = pd.concat([(1 - 2 * x[["x3"]]).add_suffix("_copy"), x], axis=1).assign(flat=0.1)
    padded = fit(more_z, more_x)
    assert_same(fit(z, x), padded)
    matrix = om.get.ancestral_matrix(padded)
    assert matrix["flat"].isna().all() and np.isnan(matrix.loc["x3", "x3_copy"])
    pd.testing.assert_series_equal(matrix["x3"], matrix["x3_copy"], check_names=False)
    status = om.get.ascend_features(padded)["status"]
    assert list(status[["flat", "x3", "x4"]]) == ["constant", "duplicate", "tested"]
    statistics = om.get.ascend_statistics(padded)
    assert (statistics["n_background_constant"], statistics["n_background_duplicate"]) == (20, 20)


def test_markers_that_differ_in_one_sample_are_not_duplicates():
    z, x = tiers(5000, genotypes=True)
    near = z.add_suffix("_near")
    near.iloc[0] = (near.iloc[0] + 1) % 3
    statistics = om.get.ascend_statistics(fit(pd.concat([z, near], axis=1), x))
    assert statistics["n_background_duplicate"] == 0


def test_adjustment_is_regression_on_each_columns_own_samples():
    random = np.random.default_rng(0)
    covariates = np.column_stack([random.normal(size=200), np.arange(200) < 20])
    values = with_gaps(
        pd.DataFrame(random.normal(size=(200, 4)) + covariates[:, :1]), 0.2
    ).to_numpy(copy=True)
    values[:20, 0] = np.nan  # a whole batch
    centred = columns.centre(Matrix.whole(values), columns.Transform.of(covariates, ranks=False))
    for raw, ours in zip(values.T, (centred.values * centred.scale).T, strict=True):
        seen = np.isfinite(raw)
        design = np.column_stack([np.ones(200), covariates])[seen]
        residuals = raw[seen] - design @ np.linalg.lstsq(design, raw[seen])[0]
        np.testing.assert_allclose(ours[seen], residuals / np.linalg.norm(residuals), atol=1e-9)


def test_adjustment_conditions_on_the_covariates():
    z, x = tiers(500, 8, 2, effect=0, p_cross=0.4)
    batch = np.arange(500) % 3
    x = x.add(2.0 * batch, axis=0)
    fitted = fit(z, x, {"batch/run": [f"b{level}" for level in batch]}, adjust="batch/run")
    given = z[list(set(om.get.ascend_parents(fitted)["parent"]))]
    values = np.column_stack([x, given, batch == 1, batch == 2])
    expected = 2 * stats.norm.sf(slow_z(values, 0, 1, range(2, values.shape[1])))
    assert om.get.ascend_df(fitted)["pvalue"].item() == pytest.approx(expected)
    assert om.get.ascend_df(fit(z, x))["pvalue"].item() < 1e-10


def test_rank_tests_ignore_monotone_transforms():
    z, x = (with_gaps(tier, 0.02) for tier in tiers())
    assert_same(fit(z, x, correlation="rank"), fit(z**3, np.exp(x), correlation="rank"))
