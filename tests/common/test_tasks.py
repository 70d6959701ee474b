import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import omistat as om
from omistat_methods.common.kernels import kernel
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


@kernel
def double(x):
    return 2 * x


@kernel(reorder_sums=True)
def quadruple(x):
    return double(double(x))


def test_kernels_call_one_another():
    assert quadruple(1.5) == 6


def test_kernels_work_without_a_cache_folder(tmp_path):
    # A file in the place of each folder makes it unwritable even for root.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "blocked").touch()
    (tmp_path / "script.py").write_text(
        "import sys, omistat\n"
        "from omistat_methods.common.kernels import kernel\n"
        "@kernel\ndef double(x):\n    return 2 * x\n"
        "assert not {'numba', 'formulaic', 'matplotlib', 'scipy.stats'} & set(sys.modules)\n"
        "print(double(21), double.dispatcher.stats.cache_path)"
    )
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], f"{tmp_path}/blocked/x")
    command = [sys.executable, tmp_path / "script.py"]
    assert subprocess.check_output(command, env=os.environ | blocked).split() == [b"42", b"None"]


def test_a_cached_kernel_notices_that_its_callee_has_changed(tmp_path):
    header = "from omistat_methods.common.kernels import kernel\n"
    (tmp_path / "script.py").write_text(
        f"{header}from callee import scaled\n@kernel\ndef caller(x):\n    return scaled(x)\n"
        "print(caller(1), len(caller.dispatcher.stats.cache_hits))"
    )
    printed = []
    for factor in (2, 2, 30):
        source = f"{header}@kernel\ndef scaled(x):\n    return {factor} * x\n"
        (tmp_path / "callee.py").write_text(source)
        printed.append(subprocess.check_output([sys.executable, tmp_path / "script.py"]).strip())
    assert printed == [b"2 0", b"2 1", b"30 0"]


def test_kernels_are_pickled_by_name():
    assert pickle.loads(pickle.dumps(double)) is double
