import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import omistat as om
from omistat_methods.common.tasks import Runner, seeds


def draw(seed, scale):
    return scale * np.random.default_rng(seed).normal()


def test_results_do_not_depend_on_workers():
    expected = [draw(seed, 2) for seed in seeds(1, 20)]
    assert len(set(expected)) == 20
    with ThreadPoolExecutor(3) as pool:
        for runner in (Runner(1), Runner(2), Runner(executor=pool)):
            assert runner.map(draw, seeds(1, 20), 2, label="draws") == expected


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_abandons_the_remaining_tasks():
    started, release = [], threading.Event()

    def task(number):
        started.append(number)
        if number == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(30)

    with pytest.raises(KeyboardInterrupt):
        Runner(2).map(task, range(1000), label="waiting")
    release.set()
    assert len(started) <= 2


def test_progress_reaches_the_logger(caplog):
    with caplog.at_level("DEBUG", "omistat"):
        Runner(1).map(abs, [1, 2], label="work")
    assert [record.progress for record in caplog.records] == [("work", 1, 2), ("work", 2, 2)]


@pytest.mark.parametrize("n_jobs", [0, -2, 1.5, "2"])
def test_bad_n_jobs(n_jobs):
    with pytest.raises(om.InputError, match="n_jobs"):
        Runner(n_jobs)


def test_all_workers_of_an_executor_are_used():
    together = threading.Barrier(32)
    with ThreadPoolExecutor(32) as pool:
        places = Runner(executor=pool).map(lambda _: together.wait(30), range(32), label="meeting")
    assert sorted(places) == list(range(32))
