"""Users' mistakes, across the methods: each gives the clean result or a message with the cause."""

import warnings

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import omistat as om
from support import reloaded

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")

N, P = 60, 16
COUNTING = ["caft", "survbal", "mirkats", "topics"]
TESTING = ["caft", "famt"]
SURVIVAL = ["survbal", "mirkats"]
ADJUSTING = [*TESTING, *SURVIVAL, "ascend"]
METHODS = [*ADJUSTING, "topics"]


def clean(method):
    rng = np.random.default_rng(0)
    group, signal = np.arange(N) % 2, rng.normal(size=N)
    logs = rng.normal(4, 0.7, (N, P))
    logs[:, 0] += 1.5 * group
    logs[:, 1:4] += np.outer(signal, [1, -1, 0.8])
    obs = pd.DataFrame(
        {
            "group": np.array(["a", "b"], object)[group],
            "site": rng.choice(["x", "y", "z"], N).astype(object),
            "age": rng.normal(50, 9, N),
            "time": rng.exponential(np.exp(-signal)),
            "event": (rng.random(N) < 0.7).astype(int),
        },
        index=[f"{i:03}-A" for i in range(N)],
    )
    values = rng.poisson(np.exp(logs)).astype(float) if method in COUNTING else logs
    return ad.AnnData(values, obs, pd.DataFrame(index=[f"f{j:02}" for j in range(P)]))


def two_tiers(adata):
    rng = np.random.default_rng(1)
    background = clean("ascend")
    values = background.X[:, :6] + rng.normal(size=(N, 6))
    frame = pd.DataFrame(values, background.obs_names, [f"z{j}" for j in range(6)])
    return md.MuData({"z": ad.AnnData(frame), "x": adata})


def run(method, adata, **options):
    """A method's main numbers, by feature (or sample, pair or kernel)."""
    if method != "topics":
        options = {"adjust": ["age", "site"]} | options
    options["n_jobs"] = 1
    if method in TESTING:
        factors = {"n_factors": 1} if method == "famt" else {}
        result = getattr(om.tl, method)(
            adata, options.pop("test", "group"), **factors, **options, copy=True
        )
        frame = getattr(om.get, f"{method}_df")(result)
        return frame[["log2fc" if method == "caft" else "effect", "pvalue"]].sort_index()
    if method == "survbal":
        quick = {"n_permutations": 0, "cv": 0, "community_test": False}
        result = om.tl.survbal(adata, "time", "event", **quick, **options, copy=True)
        return om.get.survbal_df(result)[["side"]].sort_index()
    if method == "mirkats":
        result = om.tl.mirkats(adata, "time", "event", n_permutations=99, **options, copy=True)
        return om.get.mirkats_df(result)[["pvalue"]]
    if method == "topics":
        return om.get.topics_df(om.tl.topics(adata, 2, n_starts=2, **options, copy=True))
    mdata = adata if isinstance(adata, md.MuData) else two_tiers(adata)
    result = om.tl.ascend(mdata, "z", "x", **options, copy=True)
    return om.get.ancestral_matrix(result).sort_index().sort_index(axis=1)


def assert_same(method, adata, expected=None, **options):
    expected = run(method, clean(method)) if expected is None else expected
    pd.testing.assert_frame_equal(run(method, adata, **options), expected, atol=1e-6, rtol=1e-5)


def assert_refused(method, adata, message, **options):
    with pytest.raises(om.InputError, match=message):
        run(method, adata, **options)


def with_obs(method, **columns):
    adata = clean(method)
    adata.obs = adata.obs.assign(**columns)
    return adata


# Joining tables by id


def test_metadata_in_another_order_with_extra_rows_and_a_transposed_file(tmp_path):
    adata = clean("caft")
    sheet = pd.concat([adata.obs[::-1], adata.obs[:1].set_axis(["blank"]).assign(age="none")])
    sheet.to_csv(tmp_path / "sheet.csv")
    for table in (adata.to_df(), adata.to_df().T):
        table.to_csv(tmp_path / "table.csv")
        assert_same("caft", om.io.read(tmp_path / "table.csv", metadata=tmp_path / "sheet.csv"))


def test_transposed_objects():
    adata = clean("caft")
    for table in (adata.to_df().T, adata.T):
        with pytest.raises(om.InputError, match="transpose"):
            om.io.read(table, metadata=adata.obs)
    with pytest.raises(om.InputError, match="transpose"):
        om.io.combine({"one": adata, "two": adata.T})


@pytest.mark.parametrize("change", [lambda i: "X" + i.replace("-", "."), " {} ".format, str.lower])
def test_respelled_ids(change):
    adata = clean("caft")
    with pytest.warns(UserWarning, match="Matched 60 ids"):
        read = om.io.read(adata.to_df(), metadata=adata.obs[::-1].rename(index=change))
    assert read.obs["age"].to_dict() == adata.obs["age"].to_dict()
    with pytest.warns(UserWarning, match="Matched 60 ids"):
        read = om.io.read(adata.to_df().rename(index=change), metadata=adata.obs[::-1])
    assert (
        read.obs["age"].to_dict()
        == adata.obs["age"].rename(str.lower if change is str.lower else str).to_dict()
    )


@pytest.mark.parametrize(
    ("table", "sheet", "message"),
    [
        (["X7.A", "b"], ["7-A", "7 A", "b"], "not one-to-one"),
        (["007", "012"], [7, 12], "zeros.*'007' and '7'"),
        (["a", "b"], ["a", "c"], "no metadata: 'b'"),
        (["a", "b"], ["a", "b", "b"], "duplicate.*'b'"),
        (["a", "a"], ["a"], "duplicate.*'a'"),
    ],
)
def test_ids_that_cannot_be_matched(table, sheet, message):
    with pytest.raises(om.InputError, match=message):
        om.io.read(pd.DataFrame({"f": 1}, table), metadata=pd.DataFrame({"age": 5}, sheet))


def test_samples_lacking_metadata_or_a_modality():
    adata = clean("ascend")
    assert om.io.read(adata.to_df(), metadata=adata.obs[2:], missing="drop").n_obs == N - 2
    with pytest.raises(om.InputError, match="'000-A'"):
        om.io.combine({"one": adata, "two": adata[1:]})
    assert om.io.combine({"one": adata, "two": adata[1:]}, missing="drop").n_obs == N - 1


def test_modalities_in_another_order():
    assert_same("ascend", clean("ascend")[::-1].copy())


def test_distance_matrices_in_another_order():
    adata = clean("mirkats")
    logs = np.log1p(adata.X)
    distances = pd.DataFrame(np.linalg.norm(logs[:, None] - logs, axis=2), *[adata.obs_names] * 2)
    expected = run("mirkats", adata, kernels={"own": distances})
    assert_same("mirkats", adata, expected, kernels={"own": distances.iloc[::-1, ::-1]})


@pytest.mark.parametrize("method", METHODS)
def test_duplicate_ids(method):
    adata = clean(method)
    with warnings.catch_warnings(action="ignore"):
        adata.var_names = ["f01", *adata.var_names[1:]]
        assert_refused(method, adata, "duplicate.*'f01'")


# The matrix


@pytest.mark.parametrize("method", METHODS)
def test_sparse_integer_or_view_input(method):
    adata = clean(method)
    expected = run(method, adata)
    assert_same(method, adata[:, :], expected)
    if method in COUNTING:
        adata.X = adata.X.astype(np.int32)
        assert_same(method, adata, expected)
    adata.X = sparse.csr_matrix(adata.X)
    assert_same(method, adata, expected)


@pytest.mark.parametrize("method", [*ADJUSTING, "topics"])
def test_features_reordered(method):
    assert_same(method, clean(method)[:, ::-1].copy())


@pytest.mark.parametrize("method", COUNTING)
@pytest.mark.parametrize(
    ("total", "message"), [(1, "proportions"), (100, "percentages"), (1e6, "TPM"), (None, "logs")]
)
def test_values_that_are_no_counts(method, total, message):
    adata = clean(method)
    adata.X = total * adata.X / adata.X.sum(axis=1, keepdims=True) if total else np.log1p(adata.X)
    if total and method in ["caft", *SURVIVAL]:
        assert_same(method, adata)
    else:
        assert_refused(method, adata, message)


@pytest.mark.parametrize("method", COUNTING)
@pytest.mark.parametrize("value", [-1, np.inf, np.nan])
def test_impossible_counts(method, value):
    adata = clean(method)
    adata.X[3, 5] = value
    assert_refused(method, adata, "'003-A'.*'f05'")


@pytest.mark.parametrize("method", COUNTING)
def test_empty_sample(method):
    adata = clean(method)
    adata.X[3] = 0
    assert_refused(method, adata, "empty.*'003-A'")


@pytest.mark.parametrize("method", METHODS)
def test_all_zero_feature(method):
    adata = clean(method)
    padded = om.io.read(adata.to_df().assign(zero=0.0), metadata=adata.obs)
    found, expected = run(method, padded), run(method, adata)
    pd.testing.assert_frame_equal(found.loc[expected.index, expected.columns], expected, atol=1e-6)
    if method in TESTING:
        assert found.loc["zero"].isna().all()


@pytest.mark.parametrize("method", COUNTING)
def test_nested_ranks(method):
    adata = clean(method)
    adata.var_names = ["k__B", *(f"k__B|s__{name}" for name in adata.var_names[1:])]
    assert_refused(method, adata, "rank")


# Covariates


@pytest.mark.parametrize("method", ADJUSTING)
def test_missing_covariates(method):
    adata = with_obs(method, unused=np.nan)
    assert_same(method, adata)
    adata.obs.loc["003-A", "age"] = np.nan
    assert_refused(method, adata, "'age'.*'003-A'")
    rest = adata[adata.obs_names != "003-A"].copy()
    assert_same(method, adata, run(method, rest, missing="drop"), missing="drop")


@pytest.mark.parametrize("method", TESTING)
def test_reference_levels(method):
    adata = clean(method)
    usual = run(method, adata)
    assert usual.iloc[0, 0] > 0
    swapped = usual * [-1, 1]
    assert_same(method, adata, swapped, reference={"group": "b"})
    adata.obs["group"] = pd.Categorical(adata.obs["group"], ["unused", "b", "a"])
    assert_same(method, adata, swapped)
    assert "a vs b" in str(om.get.summary(getattr(om.tl, method)(adata, "group", copy=True)))


@pytest.mark.parametrize("method", ADJUSTING)
def test_odd_names_and_unused_categories(method):
    adata = clean(method)
    site = pd.Categorical(adata.obs["site"] + "/$^$", ["none", "x/$^$", "y/$^$", "z/$^$"])
    adata.obs = adata.obs.assign(**{"CD/UC": site, "body-site (y)": adata.obs["age"]})
    assert_same(method, adata, adjust=["body-site (y)", "CD/UC"])


def test_a_heading_with_a_slash_can_be_tested_and_saved(tmp_path):
    adata = clean("caft")
    adata.obs.rename(columns={"group": "CD/UC"}).to_csv(tmp_path / "sheet.csv")
    read = reloaded(om.io.read(adata.to_df(), metadata=tmp_path / "sheet.csv"), "h5ad", tmp_path)
    assert_same("caft", read, test="CD/UC")


@pytest.mark.parametrize("method", ADJUSTING)
@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"adjust": ["agee"]}, "'agee'.*'age'"),
        ({}, {"reference": {"site": "w"}}, "'w'.*'x', 'y', 'z'"),
        ({"age": ["<5", *map(str, np.arange(N - 1) % 9)]}, {}, "'age'.*'<5'"),
        ({"site": [f"s{i}" for i in range(N)]}, {}, "'site' has a level per sample"),
        ({"age": 50.0}, {}, "'age' is constant"),
        ({"twin": lambda obs: 2 * obs["age"]}, {"adjust": ["age", "twin"]}, "'twin'.*'age'"),
        ({}, {"mask_obs": [f"{i:03}-A" for i in range(4)]}, "(?i)too few|at least"),
        ({}, {"formula": "age + (1|site)"}, "subject=.*independent"),
    ],
)
def test_unusable_covariates(method, columns, options, message):
    assert_refused(method, with_obs(method, **columns), message, **options)


# Outcomes


@pytest.mark.parametrize("method", SURVIVAL)
def test_event_codings(method):
    event = clean(method).obs["event"]
    expected = run(method, clean(method))
    for coded in (event.astype(bool), event.astype(str)):
        assert_same(method, with_obs(method, event=coded), expected)
    for censored, died in ((1, 2), ("Alive", "Dead")):
        adata = with_obs(method, event=event.map({0: censored, 1: died}))
        assert_refused(method, adata, f"'{censored}', '{died}'.*event_value")
        assert_same(method, adata, expected, event_value=died)
    assert_refused(method, with_obs(method, event=np.arange(N) % 3), "'0', '1', '2'")


@pytest.mark.parametrize("method", SURVIVAL)
def test_impossible_outcomes(method):
    assert_refused(method, with_obs(method, time=np.arange(N) - 1), "negative.*'000-A'")
    assert_refused(method, with_obs(method, event=0), "no events")
    assert_refused(method, with_obs(method, time=[np.nan, *range(1, N)]), "'time'.*'000-A'")


def test_the_events_are_counted():
    adata = clean("survbal")
    om.tl.survbal(adata, "time", "event", n_permutations=0, cv=0, community_test=False)
    assert f"{adata.obs['event'].sum()} events" in str(om.get.summary(adata))


def test_trees_lacking_features_or_with_extra_tips():
    adata = clean("mirkats")
    tips = [f"{name}:{1 + j}" for j, name in enumerate(adata.var_names)]
    adata.uns["tree"] = f"(({','.join(tips[:5])}):2,({','.join(tips[5:])}):1);"
    options = {"kernels": ["weighted_unifrac"]}
    expected = run("mirkats", adata, **options)
    adata.uns["tree"] = adata.uns["tree"].replace("f00:", "extra:9,f00:")
    assert_same("mirkats", adata, expected, **options)
    adata.uns["tree"] = adata.uns["tree"].replace("f03", "other")
    assert_refused("mirkats", adata, "'f03'", **options)
