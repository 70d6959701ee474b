import json

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

import omistat as om
from omistat_containers.errors import warn
from omistat_containers.run_writer import records_call, write_run
from omistat_containers.runs import FEATURE, OTHER_FEATURE, SAMPLE, Variable, read_run
from omistat_containers.selection import select
from support import FILE_FORMATS, STORAGES, reloaded, stored_as


@records_call
def toy(data, question="sums", *, big=True, mod=None, mask_var=None, key_added=None, copy=False):
    selection = select(data, mod=mod, mask_var=mask_var)
    x = selection.matrix.dense()
    if question == "odd":
        warn("This is odd.")
    variables = {
        Variable("total", FEATURE): x.sum(axis=0),
        Variable("status", FEATURE): ["CD/UC"] * x.shape[1],
        Variable("depth", SAMPLE): x.sum(axis=1),
        Variable("level", "level"): ["a/b", "$x^$"],
        Variable("nothing", "none"): np.array([], object),
        Variable("grand"): x.sum(),
        Variable("name"): "toy",
        Variable("done"): True,
    }
    if big:
        variables |= {
            Variable("cube", FEATURE, ("level", "k")): np.tile(x[0][:, None, None], (1, 2, 3)),
            Variable("pairs", FEATURE, (OTHER_FEATURE,)): sparse.csr_matrix(x.T @ x),
            Variable("twice", SAMPLE, (FEATURE,)): 2 * x,
        }
    words = {"findings": lambda run: ["Summed."], "procedure": lambda run: "Sums were taken."}
    return write_run(
        selection, variables, method="toy", question=question, key=key_added, copy=copy, **words
    )


@pytest.fixture
def adata():
    table = pd.DataFrame(np.arange(12.0).reshape(3, 4), index=list("xyz"), columns=list("abcd"))
    return ad.AnnData(table)


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_runs_survive_saving(adata, file_format, tmp_path):
    toy(adata, mask_var=["a", "c", "d"])
    loaded = reloaded(adata, file_format, tmp_path)
    xr.testing.assert_identical(om.get.dataset(loaded, "toy"), om.get.dataset(adata, "toy"))
    frames = [read_run(data, None, mod=None).frame(FEATURE) for data in (loaded, adata)]
    pd.testing.assert_frame_equal(*frames)


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
@pytest.mark.parametrize("storage", STORAGES)
def test_storage_does_not_matter(adata, storage, tmp_path):
    other = stored_as(adata, storage, tmp_path)
    toy(other, mask_var=["a", "c", "d"])
    toy(adata, mask_var=["a", "c", "d"])
    xr.testing.assert_identical(om.get.dataset(other), om.get.dataset(adata))


def test_masked_features_are_marked_and_results_follow_slicing(adata):
    toy(adata, mask_var=["a", "c"])
    result = om.get.dataset(adata[:, ["c", "b", "a"]])
    np.testing.assert_array_equal(result["total"], [18, np.nan, 12])
    assert list(result["status"].values) == ["CD/UC", "masked", "CD/UC"]
    assert result["pairs"].sel(feature="c", other_feature="a") == adata.X[:, 0] @ adata.X[:, 2]


def test_changed_samples_are_reported(adata):
    toy(adata)
    with pytest.warns(om.AnalysisWarning, match="samples changed"):
        om.get.dataset(adata[:2])


def test_replacing_warns_for_another_question_and_leaves_nothing_behind(adata):
    toy(adata)
    with pytest.warns(om.AnalysisWarning, match="Replacing"):
        toy(adata, "other", big=False)
    assert list(adata.varm) == ["toy"]
    assert not adata.varp
    assert "toy" not in adata.layers


def test_foreign_entries_are_never_overwritten(adata):
    adata.obsm["X_pca"] = np.ones((3, 2))
    with pytest.raises(om.InputError, match="X_pca"):
        toy(adata, key_added="X_pca")
    assert not adata.uns
    assert not adata.varm


def test_arguments_and_warnings_are_stored(adata):
    with pytest.warns(om.AnalysisWarning) as caught:
        toy(adata, "odd", mask_var=np.array(["a"]))
    assert caught[0].filename == __file__
    assert list(adata.uns["toy"]["warnings"]) == ["This is odd."]
    assert json.loads(adata.uns["toy"]["params"])["mask_var"] == ["a"]


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
def test_copies_and_views_leave_the_original_alone(adata):
    assert "toy" in toy(adata, copy=True).uns
    view = adata[:2]
    toy(view)
    assert "toy" in view.uns
    assert not adata.uns
    assert not adata.varm


def test_modality_is_needed_only_when_several_hold_the_key(adata):
    mdata = md.MuData({"one": adata, "two": ad.AnnData(adata.to_df().add_prefix("2"))})
    toy(mdata, mod="two")
    assert mdata.om.dataset("toy")["feature"][0] == "2a"
    toy(mdata, mod="one")
    with pytest.raises(om.InputError, match="mod="):
        om.get.dataset(mdata, "toy")


def test_a_newer_schema_is_refused(adata):
    toy(adata)
    adata.uns["toy"]["schema"] = 99
    with pytest.raises(om.InputError, match="Upgrade"):
        om.get.dataset(adata)
