import functools
import http.server
import shutil
import threading

import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat.datasets import files
from support import public_data, reloaded

LOADERS = om.datasets.__all__


class Upstream(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requested.append(self.path)
        self.path = "/" + self.path.rpartition("/")[2]
        super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Stands in for the real host in every test, and starts with no files."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(Upstream, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.folder, server.requested = folder, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for host in files.HOSTS:
            monkeypatch.setitem(files.HOSTS, host, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("OMISTAT_DATA", str(tmp_path / "cache"))
        yield server
        server.shutdown()


def fill(folder):
    folder.mkdir(exist_ok=True)
    for file in public_data("upstream").iterdir():
        shutil.copyfile(file, folder / file.name)


@pytest.mark.parametrize(
    ("name", "folder", "table", "metadata"),
    [
        ("throat", "urt_throat", "counts.csv.gz", "samples.csv.gz"),
        ("gvhd", "gvhd_survbal", "counts.csv.gz", "samples.csv.gz"),
        ("chicken_liver", "chicken_liver", "expression.csv.gz", "covariates.csv"),
    ],
)
def test_a_filled_cache_gives_the_published_data(name, folder, table, metadata, server, tmp_path):
    fill(tmp_path / "cache")
    adata = reloaded(getattr(om.datasets, name)(), "h5ad", tmp_path)
    table = pd.read_csv(public_data(folder) / table, index_col=0)
    metadata = pd.read_csv(public_data(folder) / metadata, index_col=0)
    assert list(adata.obs_names) == list(table.index)
    assert list(adata.var_names) == list(table.columns)
    np.testing.assert_allclose(adata.X, table, rtol=1e-9)
    for column, values in metadata.loc[table.index].items():
        assert list(adata.obs[column]) == pytest.approx(list(values))
    assert server.requested == []


def test_the_throat_tree_has_every_otu_and_branch(tmp_path):
    import rdata
    from skbio import TreeNode

    fill(tmp_path / "cache")
    adata = om.datasets.throat()
    tree = TreeNode.read([adata.uns["tree"]])
    assert sorted(tip.name for tip in tree.tips()) == sorted(adata.var_names)
    with pytest.warns(UserWarning):
        (phylo,) = rdata.read_rda(tmp_path / "cache" / "throat.tree.rda").values()
    assert tree.total_length() == pytest.approx(phylo["edge.length"].sum())


def test_files_are_downloaded_once(server, tmp_path):
    fill(server.folder)
    for _ in range(2):
        assert om.datasets.gvhd(cache=tmp_path / "mine").shape == (63, 139)
    prefix = "/yinglia/SurvBal/ad1a218d52ba2d363a81d3abefe9423030d06efb/data/"
    assert server.requested == [prefix + "bacteria.RData", prefix + "gvhd.RData"]
    assert (tmp_path / "mine" / "gvhd.RData").exists()


def test_a_damaged_cache_is_replaced(server, tmp_path):
    fill(server.folder)
    fill(tmp_path / "cache")
    (tmp_path / "cache" / "throat.meta.rda").write_bytes(b"damaged")
    assert om.datasets.throat(antibiotic_users=True).shape == (60, 856)
    assert len(server.requested) == 1


def test_a_wrong_download_is_refused_and_not_kept(server, tmp_path):
    (server.folder / "bacteria.RData").write_bytes(b"a login page")
    with pytest.raises(om.InputError, match="differs from the published file"):
        om.datasets.gvhd()
    assert list((tmp_path / "cache").iterdir()) == []


@pytest.mark.parametrize("name", LOADERS)
def test_offline_points_to_the_simulators(name, server, monkeypatch):
    monkeypatch.setattr(Upstream, "do_GET", lambda self: None)  # hangs up without an answer
    with pytest.raises(om.InputError, match=r"offline.*om\.sim"):
        getattr(om.datasets, name)()
