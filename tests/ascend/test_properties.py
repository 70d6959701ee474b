"""What must not change the answer, and agreement with plain slow formulas."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import omistat as om
from omistat_containers.matrix import Matrix
from omistat_methods.ascend import blankets, columns, graph, partial, search
from support import STORAGES, stored_as

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")

STRONG = {"r2": 0.7, "p_cross": 0.2, "effect": 0.9}


def tiers(n=600, dz=20, dx=10, **options):
    sim = om.sim.two_tier(n, dz, dx, **(STRONG | {"sparsity": 0.75} | options))
    return sim["background"].to_df(), sim["foreground"].to_df()


def combined(z, x, **obs):
    mdata = md.MuData({"z": ad.AnnData(z), "x": ad.AnnData(x)})
    for name, values in obs.items():
        mdata.obs[name] = values
    return mdata


def fit(z, x, obs=None, **options):
    return om.tl.ascend(combined(z, x, **(obs or {})), "z", "x", copy=True, **options)


def assert_same(first, second, values=("ancestral", "votes", "pvalue")):
    for name in values:
        expected = om.get.ancestral_matrix(first, values=name)
        actual = om.get.ancestral_matrix(second, values=name).loc[expected.index, expected.index]
        np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-290)
    assert (om.get.ancestral_matrix(first) > 0).any(axis=None)


def with_gaps(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def slow_z(values, a, b, given):
    rows = values[np.isfinite(values[:, [a, b, *given]]).all(axis=1)]
    design = np.column_stack([np.ones(len(rows)), rows[:, list(given)]])
    residuals = rows[:, [a, b]] - design @ np.linalg.lstsq(design, rows[:, [a, b]])[0]
    return np.sqrt(len(rows) - len(given) - 3) * np.arctanh(abs(np.corrcoef(residuals.T)[0, 1]))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("share", [0, 0.05])
def test_order_of_columns_and_samples(seed, share):
    z, x = (with_gaps(tier, share) for tier in tiers(3000, n_hidden=2 * seed, rng=seed))
    shuffled = [
        t.sample(frac=1, random_state=i).sample(frac=1, axis=1, random_state=seed)
        for i, t in enumerate((z, x))
    ]
    assert_same(fit(z, x), fit(*shuffled))


def test_units():
    z, x = tiers()
    assert_same(fit(z, x), fit(z * np.geomspace(1e-200, 1e200, 20), 1e6 - 3 * x))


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


@pytest.mark.parametrize("mode", ["robust", "published"])
@pytest.mark.parametrize("adjust", [None, "age"])
@pytest.mark.parametrize("share", [0, 0.03])
def test_int8_dosages_equal_floats(mode, adjust, share):
    z, x = tiers(500, 5000, genotypes=True, p_cross=0.0006)
    z, obs = with_gaps(z.astype(float), share), {"age": np.arange(500.0)}
    coded = combined(z.fillna(-1).astype(np.int8), x, **obs)
    coded["z"].uns["omistat"] = {"missing_value": -1}
    om.tl.ascend(coded, "z", "x", mode=mode, adjust=adjust)
    floats = fit(z, x, obs, mode=mode, adjust=adjust)
    assert_same(floats, coded)
    assert om.get.ascend_statistics(floats).equals(om.get.ascend_statistics(coded))


@pytest.mark.parametrize("storage", STORAGES)
def test_one_anndata_in_any_storage(storage, tmp_path):
    z, x = tiers(genotypes=True)
    adata = ad.AnnData(pd.concat([x, z.astype(float)], axis=1))
    adata.var["tier"] = ["gene"] * 10 + ["snp"] * 20
    adata = stored_as(adata, storage, tmp_path)
    om.tl.ascend(adata, "snp", "gene", n_boot=2)
    assert_same(fit(z, x, n_boot=2), adata, ("ancestral", "pvalue", "stability"))


def test_workers(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(search, "_PAIRS_PER_TASK", 7)
    z, x = tiers(500, 9000, genotypes=True, p_cross=0.0004)
    expected = om.get.ascend_df(fit(z, x, n_boot=4, n_jobs=1))
    cluster = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with ThreadPoolExecutor(2) as pool, distributed.Client(**cluster) as client:
        for options in ({"n_jobs": 2}, {"executor": pool}, {"executor": client}):
            table = om.get.ascend_df(fit(z, x, n_boot=4, **options))
            pd.testing.assert_frame_equal(table, expected, check_exact=True)


@pytest.mark.parametrize("missing", [0, 0.02])
def test_large_pools_give_the_same_answer_without_a_table(monkeypatch, missing):
    z, x = tiers(500, 400, 30, genotypes=True, p_cross=0.005, sparsity=0.93)
    if missing:
        z, x = with_gaps(z, missing, 1), with_gaps(x, missing, 2)
    expected = fit(z, x)
    for most in (0, 150):
        monkeypatch.setattr(partial, "_MOST_TABULATED", most)
        actual = fit(z, x)
        assert_same(expected, actual)
        pd.testing.assert_frame_equal(*map(om.get.ascend_witnesses, (expected, actual)))


@pytest.mark.parametrize("whole", [[], [0], [0, 2, 4, 6, 8], list(range(1, 13))])
def test_blankets_with_gaps_follow_plain_testwise_deletion(whole):
    z, x = tiers(400, 12, 2, p_cross=0.4)
    table = pd.concat([x["x1"], z], axis=1)
    values = with_gaps(table, 0.06).to_numpy(copy=True)
    values[:, whole] = table.to_numpy()[:, whole]
    centred = columns.centre(Matrix.whole(values), columns.Transform())
    variables = partial.gather(
        (centred.values * centred.scale).T.copy(), centred.present.T.copy(), 0, testwise=True
    )
    critical, members = partial.critical_z(0.3), []
    while True:
        scores = {w: slow_z(values, 0, w, members) for w in range(1, 13) if w not in members}
        if max(scores.values()) < critical:
            break
        members.append(max(scores, key=scores.get))
    while weak := [
        w for w in members if slow_z(values, 0, w, [v for v in members if v != w]) < critical
    ]:
        members.remove(weak[0])
    (found,), _ = blankets.find_blankets([(0, np.arange(1, 13))], variables, critical, np.inf)
    assert found.tolist() == members and len(members) > 3


def test_pair_and_parent_pvalues_with_gaps_follow_plain_testwise_deletion():
    z, x = (with_gaps(tier, 0.1, seed) for seed, tier in enumerate(tiers(800, 8, 2, effect=0)))
    fitted, table = fit(z, x), pd.concat([x, z], axis=1)
    values, place = table.to_numpy(), table.columns.get_loc
    parents = om.get.ascend_parents(fitted)
    expected = slow_z(values, 0, 1, [place(name) for name in set(parents["parent"])])
    assert om.get.ascend_df(fitted)["pvalue"].item() == pytest.approx(2 * stats.norm.sf(expected))
    for feature, rows in parents.groupby("feature"):
        for row in rows.itertuples():
            others = [place(name) for name in rows["parent"] if name != row.parent]
            expected = slow_z(values, place(feature), place(row.parent), others)
            assert row.pvalue == pytest.approx(2 * stats.norm.sf(expected), rel=1e-6)


def test_features_that_share_no_sample_are_not_tested():
    z, x = tiers(200, 8, 3)
    x.iloc[:100, 0] = x.iloc[100:, 1] = np.nan
    centred = columns.centre(Matrix.whole(x.to_numpy()), columns.Transform())
    variables = partial.gather(
        (centred.values * centred.scale).T.copy(), centred.present.T.copy(), 0, testwise=True
    )
    inverse, freedom = partial.precision(variables, np.arange(3))
    assert freedom < 0 and np.array_equal(inverse, np.eye(3))
    assert om.get.ancestral_matrix(fit(z, x)).shape == (3, 3)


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


def test_no_claims_under_the_null_with_gaps():
    runs = (tiers(1000, 20, 15, effect=0, rng=seed) for seed in range(10))
    claims = [om.get.ancestral_matrix(fit(z, with_gaps(x, 0.2))).sum().sum() for z, x in runs]
    assert np.count_nonzero(claims) <= 1


# In a dense background few genes have a parent of their own, so less confounding is detected.
@pytest.mark.parametrize(("sparsity", "share_left"), [(0.9, 0.5), (0.75, 0.9)])
def test_the_guard_cuts_false_claims_from_hidden_causes(sparsity, share_left):
    claims = {True: 0, False: 0}
    for seed in range(6):
        z, x = tiers(1000, 20, 15, effect=0, n_hidden=10, sparsity=sparsity, rng=seed)
        for guard in claims:
            claims[guard] += (
                (om.get.ancestral_matrix(fit(z, x, guard_confounding=guard)) > 0).sum().sum()
            )
    assert claims[True] < share_left * claims[False]


def test_detours_beyond_one_word_of_bits():
    random = np.random.default_rng(0)
    order = random.permutation(150)
    edges = np.triu(random.random((150, 150)) < 0.03, 1)[np.ix_(order, order)]
    bits, expected = graph.as_bits(edges), edges @ graph.closure(edges)
    found = [[graph.has_detour(bits, a, b) for b in range(150)] for a in range(150)]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("storage", ["backed", "lazy"])
def test_a_matrix_on_disk_is_never_loaded_whole(storage, tmp_path):
    cap = 150e6  # a few blocks in flight, whatever the number of markers
    sim = om.sim.two_tier(1000, 60_000, 10, genotypes=True, p_cross=6e-5, sparsity=0.75)
    adata = ad.concat(dict(sim.mod), axis=1, label="tier")
    assert adata.X.nbytes > 3 * cap
    expected = om.get.ascend_df(om.tl.ascend(sim, "background", "foreground", copy=True))
    adata.write_h5ad(path := tmp_path / "large.h5ad")
    on_disk = ad.read_h5ad(path, "r") if storage == "backed" else ad.experimental.read_lazy(path)
    tracemalloc.start()
    try:
        om.tl.ascend(on_disk, "background", "foreground", n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < cap
    pd.testing.assert_frame_equal(om.get.ascend_df(on_disk), expected)
