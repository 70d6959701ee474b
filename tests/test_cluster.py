"""Results are the same on one thread, two threads and a cluster, even one that loses a worker."""

import logging
import operator
import os
import signal
from functools import partial

import pytest
import xarray as xr
from distributed import Client, LocalCluster

import omistat as om
from omistat_methods.common.tasks import Runner

pytestmark = pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": logging.CRITICAL,
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


def caft(**workers):
    adata = om.sim.microbiome(400, 400, depth_ratio=3)
    return om.get.dataset(adata.om.caft("group", adjust="age", **workers))


def published_caft(**workers):
    adata = om.sim.microbiome(200, 150)
    return om.get.dataset(adata.om.caft("group", n_boot=12, mode="published", **workers))


def survbal(**workers):
    adata = om.sim.survival(80, 15, effect=1.2)
    return om.get.dataset(adata.om.survbal("time", "event", n_permutations=199, **workers))


def famt(**workers):
    return om.get.dataset(om.sim.factor_expression(40, 12_000).om.famt("group", **workers))


def ascend(**workers):
    mdata = om.sim.two_tier(300, 16_000, 6, genotypes=True, p_cross=0.0002)
    return om.get.dataset(mdata.om.ascend("background", "foreground", n_boot=4, **workers))


def topics(**workers):
    return om.get.dataset(om.sim.microbiome(30, 40).om.topics(3, n_starts=3, **workers))


@pytest.mark.parametrize("analysis", [caft, published_caft, survbal, ascend, topics])
def test_threads_and_cluster_agree(analysis, client):
    expected = analysis(n_jobs=1)
    xr.testing.assert_identical(analysis(n_jobs=2), expected)
    xr.testing.assert_identical(analysis(executor=client), expected)


def test_famt_agrees_to_rounding_with_equal_decisions(client):
    expected = famt(n_jobs=1)
    for found in (famt(n_jobs=2), famt(executor=client)):
        xr.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-10)
        xr.testing.assert_identical(found["significant"], expected["significant"])


@pytest.fixture(scope="module")
def sequenced(tmp_path_factory):
    genomes = om.sim.genomes(3, 3000)
    folder = tmp_path_factory.mktemp("reads")
    return om.sim.reads(om.sim.community(genomes, 12), 300, folder=folder), genomes


def test_files_are_counted_alike(sequenced, client):
    files, genomes = sequenced
    for read in (
        partial(om.io.count_kmers, max_words=5000),
        partial(om.io.quantify_genomes, genomes=genomes),
    ):
        expected = read(files, n_jobs=1).to_df()
        assert read(files, n_jobs=2).to_df().equals(expected)
        assert read(files, executor=client).to_df().equals(expected)


class KillsAWorker(logging.Handler):
    """At the first report of progress, kills the worker that holds the most data."""

    def __init__(self, client):
        super().__init__()
        self.client, self.killed = client, None

    def emit(self, record):
        if self.killed is None and record.progress[1] != record.progress[2]:
            held = self.client.has_what()
            self.killed = self.client.run(os.getpid)[max(held, key=lambda w: len(held[w]))]
            os.kill(self.killed, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)


@pytest.fixture
def losing_a_worker(client, caplog):
    def run(analysis):
        client.wait_for_workers(2)
        killer, logger = KillsAWorker(client), logging.getLogger("omistat")
        logger.addHandler(killer)
        try:
            with caplog.at_level("DEBUG", "omistat"):
                result = analysis(executor=client)
        finally:
            logger.removeHandler(killer)
        assert killer.killed is not None
        return result

    return run


@pytest.mark.parametrize("analysis", [caft, published_caft, survbal, ascend, topics])
def test_a_killed_worker_changes_nothing(analysis, losing_a_worker):
    xr.testing.assert_identical(losing_a_worker(analysis), analysis(n_jobs=1))


def test_a_killed_worker_loses_no_file(sequenced, losing_a_worker):
    count = partial(om.io.count_kmers, sequenced[0], max_words=5000)
    assert losing_a_worker(count).to_df().equals(count(n_jobs=1).to_df())


def test_shared_values_are_sent_once(client):
    pickled = []

    class Counted:
        def __reduce__(self):
            pickled.append(self)
            return int, (100,)

    def times_pickled(n_tasks):
        pickled.clear()
        sums = Runner(executor=client).map(operator.add, range(n_tasks), Counted(), label="Sums")
        assert sums == list(range(100, 100 + n_tasks))
        return len(pickled)

    assert times_pickled(30) == times_pickled(1) > 0
