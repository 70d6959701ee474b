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
from support import public_data, reloaded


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
    write_pooled(
        selection, cohort, difference, method="famt", procedure=lambda run: "", **model, **stored
    )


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


def three_sites(adata):
    adata.obs["site"] = np.tile(np.repeat(list("abc"), 2), adata.n_obs // 6)
    adata.obs["machine"] = np.where(adata.obs.site == "a", "old", adata.obs_names.str[-1] < "5")
    return adata


@pytest.mark.parametrize("method", ["caft", "famt"])
def test_a_tool_pools_what_it_finds_in_each_cohort(method, tmp_path):
    simulate = om.sim.microbiome if method == "caft" else om.sim.factor_expression
    adata, run, table = three_sites(simulate(120, 60)), getattr(om.tl, method), f"{method}_df"
    adata.X = adata.X.astype(float)
    adata.X[(adata.obs.site == "c").to_numpy(), :5] = np.nan  # as after joining tables
    run(adata, "group", adjust="machine", cohort="site", n_jobs=1)
    pooled = getattr(om.get, table)(adata)
    assert (pooled.n_cohorts[:5] <= 2).all() and pooled.n_cohorts.max() == 3

    apart = {"key_added": "alone", "copy": True}
    alone = run(adata[adata.obs.site == "c", 5:].copy(), "group", adjust="machine", **apart)
    by_cohort = om.get.dataset(adata)["cohort_effect"].sel(cohort="c")
    assert_allclose(
        by_cohort[5:], getattr(om.get, table)(alone, key="alone")[pooled.columns[0]], rtol=1e-6
    )

    best = pooled.pvalue.idxmin()
    sliced = reloaded(adata, "h5mu", tmp_path)["only"][:, [best]]
    pd.testing.assert_frame_equal(getattr(sliced.om, table)(), pooled.loc[[best]])
    assert best in sliced.om.pl.forest().get_title()
    assert "DerSimonian" in sliced.om.methods_text()


@pytest.mark.parametrize(
    ("test", "cohort", "message"),
    [
        ("group", "group", "it is tested"),
        ("group", "subject", "it has 60 values"),
        ("site", "sex", "pooled on one effect"),
        ("site", "copy", "needs two cohorts"),
    ],
)
def test_refusals(test, cohort, message):
    adata = three_sites(om.sim.microbiome(60, 30))
    adata.obs["copy"] = adata.obs.site
    with pytest.raises(om.InputError, match=message):
        om.tl.caft(adata, test, cohort=cohort)


def test_cohorts_that_are_all_too_small():
    adata = om.sim.microbiome(12, 30)
    adata.obs["site"] = np.repeat(list("abc"), 4)
    with (
        pytest.raises(om.InputError, match="large enough"),
        pytest.warns(om.AnalysisWarning, match="In cohort"),
    ):
        om.tl.caft(adata, "group", cohort="site")


@pytest.mark.parametrize("method", ["caft", "famt"])
@pytest.mark.parametrize("fault", ["one case", "covariates", "features"])
def test_a_cohort_that_cannot_be_fitted_is_left_out(method, fault):
    adata = om.sim.microbiome(120, 40)
    adata.X, place = adata.X.astype(float), adata.obs.groupby("group", observed=True).cumcount()
    small = (place < np.where(adata.obs.group == "case", 1 if fault == "one case" else 3, 3)).values
    adata.obs["site"] = np.where(small, "small", np.where(place % 2, "a", "b"))
    adjust = list("wxyz") if fault == "covariates" else []
    adata.obs[list("wxyz")] = np.random.default_rng(0).normal(size=(120, 4))
    if fault == "features":
        adata.X[small, :20] = np.nan
    options = {"adjust": adjust, "cohort": "site", "mask_var": np.arange(40) < 20, "copy": True}
    run, table = getattr(om.tl, method), getattr(om.get, f"{method}_df")
    with pytest.warns(om.AnalysisWarning, match="Left out 1 cohort .*'small'"):
        found = table(run(adata, "group", **options))
    pd.testing.assert_frame_equal(found, table(run(adata, "group", mask_obs=~small, **options)))


def test_the_known_colorectal_species_are_raised():
    folder = public_data("crc_species")
    adata = om.io.read(folder / "counts.csv.gz", metadata=folder / "samples.csv.gz")
    table = adata.om.caft("crc", cohort="study", n_jobs=1).om.caft_df()
    known = ["Fusobacterium_nucleatum", "Parvimonas_micra", "Peptostreptococcus_stomatis"]
    known = table.loc[[*known, "Gemella_morbillorum"]]
    assert known.significant.all() and (known.lower > 0).all() and np.isfinite(known.upper).all()
