"""Pooling cohorts: the numerics against metafor, and the rest under a plain two-sample test."""

from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import omistat as om
from omistat_containers.runs import read_run
from omistat_containers.selection import select
from omistat_methods.common.pooling.random_effects import normal_se, pool
from omistat_methods.common.pooling.results import pooled_table
from omistat_methods.common.pooling.run import CohortEstimate, write_pooled
from omistat_methods.common.public import tool


def test_agrees_with_metafor():
    expected = pd.read_csv(Path(__file__).parent / "reference" / "metafor.csv", comment="#")
    pooled = pool(*(expected.filter(regex=rf"^{name}\d").to_numpy() for name in "ys"))
    for name, values in vars(pooled).items():
        assert_allclose(values, expected[name], rtol=1e-9, atol=1e-12, err_msg=name)


def test_widened_errors_keep_the_t_tests_pvalue():
    effect, se = np.array([-4, 0.5, 9]), np.array([1, 2, 0.5])
    z = effect / normal_se(effect, se, 4)
    assert_allclose(stats.norm.sf(np.abs(z)), stats.t.sf(np.abs(effect / se), 4))


def difference(part):
    values, case = part.selection.matrix.dense(), part.selection.obs["case"].to_numpy()
    test = stats.ttest_ind(values[case], values[~case])
    effect = values[case].mean(axis=0) - values[~case].mean(axis=0)
    return CohortEstimate(effect, effect / test.statistic, ["case"])


@tool
def toy(data: ad.AnnData, cohort: str, fdr: float = 0.05) -> None:
    """Pool differences of means."""
    model = {"test": ["case"], "adjust": [], "reference": None, "contrast": None, "fdr": fdr}
    stored = {"effect_name": "effect", "axis_label": "Difference", "key": None, "copy": False}
    selection = select(data, columns=["case", cohort])
    write_pooled(selection, cohort, difference, method="famt", **model, **stored)


def test_cohorts_may_differ_in_features_and_groups():
    obs = pd.DataFrame({"site": np.repeat(list("abcd"), 20), "case": [True, False] * 40})
    obs.loc[obs.site == "d", "case"] = True
    adata = ad.AnnData(np.random.default_rng(0).normal(size=(80, 4)), obs.rename(index=str))
    adata.X[obs.case, 0] += 2
    adata.X[:20, 1] = adata.X[:40, 2] = np.nan
    with pytest.warns(om.AnalysisWarning, match="1 cohort without both sides.*'d'"):
        toy(adata, "site")
    run = read_run(adata, None, mod=None)
    table = pooled_table(run)
    assert table.n_cohorts.tolist() == [3, 2, 1, 3]
    assert table.significant.tolist() == [True, False, False, False]
    assert table.status.iloc[2] == "too_few_cohorts"
    assert len(run.samples) == 60
    assert "a (not tested)" in [t.get_text() for t in om.pl.forest(adata, "1").get_yticklabels()]
    assert not om.pl.forest(adata, "2").patches
