"""The community test's kernels and options."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import omistat as om


def community(adata, **options):
    om.tl.mirkats(adata, "time", "event", **{"min_prevalence": 0} | options)
    return om.get.mirkats_df(adata)


def labelled(adata, distances):
    return pd.DataFrame(squareform(distances), adata.obs_names, adata.obs_names)


def test_own_distances_are_matched_by_id(cohort):
    logs = np.log(cohort.X + 0.5)
    own = {
        "bray_curtis": pdist(cohort.X / cohort.X.sum(axis=1, keepdims=True), "braycurtis"),
        "jaccard": pdist(cohort.X > 0, "jaccard"),
        "aitchison": pdist(logs - logs.mean(axis=1, keepdims=True)),
    }
    expected = community(cohort, kernels=list(own), zeros="pseudocount")
    frames = {name: labelled(cohort, values).iloc[::-1] for name, values in own.items()}
    assert_allclose(community(cohort, kernels=frames), expected, rtol=1e-9)
    cohort.obsp["mine"] = squareform(own["jaccard"])
    assert_allclose(community(cohort[::-1].copy(), kernels="mine").iloc[0], expected.loc["jaccard"])


def test_unifrac(cohort):
    import skbio

    cohort.X = cohort.X // 50
    newick = "extra:1"
    for k, name in enumerate(cohort.var_names):
        newick = f"({newick},{name}:{1 + k % 3}):{k < cohort.n_vars - 1:d}"
    cohort.uns["tree"] = f"{newick};"
    tree = skbio.TreeNode.read(io.StringIO(cohort.uns["tree"]), convert_underscores=False)
    tree = tree.shear(cohort.var_names[cohort.X.any(axis=0)])
    shared = {"ids": cohort.obs_names, "taxa": cohort.var_names[cohort.X.any(axis=0)], "tree": tree}
    counts, distances = cohort.X[:, cohort.X.any(axis=0)], skbio.diversity.beta_diversity
    own = {
        "unweighted_unifrac": distances("unweighted_unifrac", counts, **shared),
        "weighted_unifrac": distances("weighted_unifrac", counts, normalized=True, **shared),
    }
    assert_allclose(community(cohort, kernels=list(own)), community(cohort, kernels=own), rtol=1e-6)
    cohort.uns["tree"] = cohort.uns["tree"].replace(shared["taxa"][0], "other")
    with pytest.raises(om.InputError, match=f"tree lacks '{shared['taxa'][0]}'"):
        community(cohort, kernels="weighted_unifrac")


def test_pvalues_are_never_zero():
    adata = om.sim.survival(300, 6, effect=3)
    table = community(adata, kernels="aitchison")
    assert 0 < table.pvalue_analytic.iloc[0] < 1e-15
    assert table.pvalue_permutation.iloc[0] == adata.uns["mirkats"]["pvalue"] == 0.001


def test_a_kernel_without_variation_leaves_the_omnibus_to_the_other(cohort):
    cohort.X += 1
    table = community(cohort)
    assert table.pvalue["jaccard"] == 1
    assert cohort.uns["mirkats"]["pvalue"] == table.pvalue["bray_curtis"]
    assert_allclose(cohort.uns["mirkats"]["community_pvalue_cauchy"], table.pvalue["bray_curtis"])


def test_fixed_coefficients(cohort):
    plain = community(cohort.copy(), n_permutations=0)
    assert_allclose(community(cohort, adjust="age", coefficients=[0]).statistic, plain.statistic)
    assert not np.allclose(
        community(cohort, adjust="age", coefficients=[0.1]).statistic, plain.statistic
    )
    assert "MiRKAT-S" in om.get.methods_text(cohort)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.to_numpy(), "no sample ids"),
        (lambda frame: frame[1:], "lack 'sample01'"),
        (lambda frame: frame + 1, "diagonal"),
        (lambda frame: -frame, "negative"),
        (lambda frame: frame * np.tri(len(frame)), "symmetric"),
        (lambda frame: frame.where(frame > 0), "missing"),
        (lambda frame: "manhattan", "Unknown kernel"),
        (lambda frame: "weighted_unifrac", "needs a tree"),
    ],
)
def test_bad_distances(cohort, change, message):
    with pytest.raises(om.InputError, match=message):
        community(cohort, kernels={"mine": change(labelled(cohort, pdist(cohort.X)))})
