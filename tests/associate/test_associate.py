"""The screen of pairs: against plain regressions and CAFT, under the null, and as a stored run."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import omistat as om
from omistat_methods.associate.screening.correlations import normal_ranks
from support import reloaded, stored_as


@pytest.fixture
def mdata():
    return om.sim.multiomics(100, 30, 20, n_links=4)


def pairs(data, first="taxa", second="metabolites", **options):
    done = om.tl.associate(data, first, second, copy=True, **{"n_jobs": 1} | options)
    return om.get.associate_df(done).set_index(["feature", "partner"]).sort_index()


def found(table):
    return set(table.index[table.significant])


def two_tables(first, second, **obs):
    ids = [f"s{i:03}" for i in range(len(first))]
    tables = {
        name: pd.DataFrame(values, ids, [f"{name}{j:03}" for j in range(values.shape[1])])
        for name, values in (("a", first), ("b", second))
    }
    return om.io.combine(tables, metadata=pd.DataFrame(obs, ids) if obs else None)


def regression(y, x, covariates):
    """The partial correlation and p-value of x, on the complete cases."""
    known = ~np.isnan(x + y)
    design = np.column_stack([x, np.ones(len(x)), covariates])[known]
    coefficients = np.linalg.lstsq(design, y[known])[0]
    df = known.sum() - np.linalg.matrix_rank(design)
    variance = np.sum((y[known] - design @ coefficients) ** 2) / df
    t = coefficients[0] / np.sqrt(variance * np.linalg.pinv(design.T @ design)[0, 0])
    return t / np.sqrt(t**2 + df), 2 * stats.t.sf(abs(t), df)


def test_planted_links_are_found_with_their_signs(mdata):
    table, source = pairs(mdata, adjust=["age", "sex"]), mdata["metabolites"].var.source[:4]
    planted = list(zip(source, source.index, strict=True))
    assert found(table) == set(planted)
    assert np.sign(table.effect[planted]).tolist() == [1, -1, 1, -1]


def test_cafts_pvalues_bound_those_of_a_partner_with_a_discovery(mdata):
    table, name = pairs(mdata, adjust="age"), mdata["metabolites"].var_names[0]
    mdata.obs["ranked"] = normal_ranks(mdata["metabolites"].X)[:, 0]
    alone = mdata.om.caft("ranked", adjust="age", mod="taxa").om.caft_df().pvalue.dropna()
    ratio = alone / table.pvalue.xs(name, level="partner")
    assert ratio.max() == pytest.approx(20) and 0.5 < ratio.median() < 2


def test_partners_that_follow_depth_make_no_discoveries():
    rng = np.random.default_rng(0)
    depth = rng.normal(size=(150, 1))
    taxa = rng.poisson(rng.lognormal(-1, 1.5, 80) * rng.gamma(2, size=(150, 80)) * np.exp(depth))
    assert not found(pairs(two_tables(taxa, depth + rng.normal(0, 0.3, (150, 20))), "a", "b"))


@pytest.mark.parametrize(("gaps", "atol"), [(0, 1e-10), (0.15, 0.03)])
def test_other_tables_agree_with_least_squares(gaps, atol):
    rng = np.random.default_rng(0)
    age = rng.normal(size=120)
    a, b = rng.normal(size=(2, 120, 5)) + age[:, None]
    b[:, 0] += a[:, 0]
    a[rng.random(a.shape) < gaps] = b[rng.random(b.shape) < gaps] = np.nan
    table = pairs(two_tables(a, b, age=age), "a", "b", adjust="age")
    effect, p = np.array([regression(x, y, age) for x in a.T for y in b.T]).T
    assert_allclose(table.effect, effect, atol=atol)
    assert_allclose(stats.norm.isf(table.pvalue / 2), stats.norm.isf(p / 2), atol=11 * atol)
    assert_allclose(table.qvalue, stats.false_discovery_control(table.pvalue))


def test_sparse_skewed_features_make_no_discoveries():
    rng = np.random.default_rng(0)
    a, b = rng.lognormal(8, 2, (2, 80, 150)) * (rng.random((2, 80, 150)) < 0.15)
    plain = stats.pearsonr(a[:, :, None], b[:, None]).pvalue.ravel()
    assert (stats.false_discovery_control(plain) < 0.05).sum() > 100
    for scale in (None, "as_is"):
        assert not found(pairs(two_tables(a, b), "a", "b", scale=scale, partner_scale=scale))


def test_subjects_give_evidence_between_and_within():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(25), 6)
    a, b = rng.normal(size=(2, 150, 12))
    a[:, :6] += 4 * rng.normal(size=(25, 6))[who]
    b[:, :6] += 4 * rng.normal(size=(25, 6))[who]
    b[:, 0] += 2 * a[:, 0]
    b[:, 6] += 2 * a[:, 6]
    data = two_tables(a, b, who=who)
    assert len(found(pairs(data, "a", "b"))) > 5
    table = pairs(data, "a", "b", subject="who")
    assert found(table) == {("a000", "b000"), ("a006", "b006")}
    means = [pd.Series(x).groupby(who).mean().to_numpy() for x in (a[:, 1], b[:, 2])]
    between = regression(*means, np.empty((25, 0)))
    within = regression(a[:, 1], b[:, 2], np.eye(25)[who])
    effect = min(between, within, key=lambda test: test[1])[0]
    pvalue = stats.combine_pvalues([between[1], within[1]]).pvalue
    assert_allclose(table.loc[("a001", "b002")].iloc[:2].tolist(), [effect, pvalue], rtol=1e-8)


def test_taxa_with_subjects_and_gaps(mdata):
    expected = found(pairs(mdata))
    mdata.obs["who"] = np.arange(100) // 4
    mdata["metabolites"].X[::9, ::2] = np.nan
    assert found(pairs(mdata)) == expected
    assert len(found(pairs(mdata, subject="who")) & expected) >= 3


def test_order_units_storage_and_workers_change_nothing(mdata, tmp_path):
    expected = pairs(mdata, adjust="age")
    taxa, metabolites = mdata["taxa"][::-1, ::-1].copy(), mdata["metabolites"][:, ::-1].copy()
    metabolites.X = metabolites.X * 1000
    tables = {"taxa": stored_as(taxa, "csr", tmp_path), "metabolites": metabolites}
    other = om.io.combine(tables, metadata=mdata.obs)
    pd.testing.assert_frame_equal(pairs(other, adjust="age", n_jobs=2), expected, rtol=1e-7)
    swapped = pairs(mdata, "metabolites", "taxa", adjust="age").swaplevel().sort_index()
    assert_allclose(swapped.to_numpy(float), expected.to_numpy(float), rtol=1e-7)


def test_only_the_leading_pairs_are_stored(mdata):
    whole, leading = pairs(mdata), pairs(mdata, max_pairs=10)
    assert len(leading) == 10 and found(leading) == found(whole)
    assert_allclose(leading.qvalue[leading.significant], whole.qvalue[whole.significant])
    with pytest.warns(om.AnalysisWarning, match="strongest 2 of 4"):
        assert len(found(pairs(mdata, max_pairs=2))) == 2


def test_samples_that_lack_an_assay_need_no_metadata(mdata):
    tables = {"taxa": mdata["taxa"], "metabolites": mdata["metabolites"][20:]}
    age = mdata.obs[["age"]].assign(age=lambda obs: obs.age.where(np.arange(100) >= 20))
    partial = om.io.combine(tables, metadata=age, missing="keep")
    with pytest.warns(om.AnalysisWarning, match="no 'metabolites' data, which leaves 80"):
        table = pairs(partial, adjust="age")
    pd.testing.assert_frame_equal(table, pairs(mdata, adjust="age", mask_obs=np.arange(100) >= 20))


def test_a_run_survives_saving_and_slicing(mdata, tmp_path):
    mdata["metabolites"].var["name"] = "$" + mdata["metabolites"].var_names.str.upper()
    expected = mdata.om.associate("taxa", "metabolites").om.associate_df()
    saved = reloaded(mdata, "h5mu", tmp_path)
    pd.testing.assert_frame_equal(saved.om.associate_df(), expected)
    assert "with $METABOLITE" in saved.om.findings(label="name")[2]
    assert len(saved.om.pl.associate_heatmap().collections[0].get_offsets()) == 4
    assert len(saved.om.pl.associate_scatter().collections[0].get_offsets()) == 100
    assert saved.om.dataset()["minus_log10_p"].shape == (30, 20)
    one = saved["taxa"][:, [expected.feature[0]]]
    kept = expected[expected.feature == expected.feature[0]].reset_index(drop=True)
    pd.testing.assert_frame_equal(om.get.associate_df(one), kept)
    assert om.pl.associate_heatmap(one).images[0].get_array().shape == (1, 1)
    with pytest.raises(om.InputError, match="Pass the MuData"):
        om.pl.associate_scatter(one)


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ("taxa", {}, "two different tables"),
        ("metabolite", {}, "Choose from: 'metabolites'"),
        ("metabolites", {"mask_obs": np.arange(100) < 5}, "too few"),
        ("metabolites", {"min_detected": 1}, "Lower min_detected"),
        ("metabolites", {"mask_partner": ["no"]}, "mask_partner names ids"),
        ("metabolites", {"fdr": 5}, "below 1"),
    ],
)
def test_refusals(mdata, second, options, message):
    with pytest.raises(om.InputError, match=message):
        om.tl.associate(mdata, "taxa", second, **options)
    assert "associate" not in mdata["taxa"].uns


def test_what_is_taken_for_a_composition(mdata):
    rng, taxa, intensities = np.random.default_rng(0), mdata["taxa"].X, mdata["metabolites"].X
    tables = [
        (taxa, "composition"),
        (taxa / taxa.sum(axis=1, keepdims=True), "composition"),
        (rng.poisson(rng.lognormal(4, 2, 1200), (100, 1200)), "counts"),
        (100 * rng.dirichlet(np.full(20, 9), 100), "as_is"),
        (intensities, "log"),
        (np.rint(intensities), "log"),
        (rng.binomial(2, 0.2, (100, 30)), "as_is"),
    ]
    for values, expected in tables:
        data = two_tables(values, rng.normal(size=(100, 3))).om.associate("a", "b")
        assert data["a"].uns["associate"]["first_treatment"] == expected
