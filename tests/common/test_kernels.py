import os
import pickle
import subprocess
import sys

import pytest

from omistat_methods.common.kernels import kernel

HEADER = "from omistat_methods.common.kernels import kernel\n"


@kernel
def double(x):
    if x < 0:
        raise ValueError("negative")
    return 2 * x


@kernel(reorder_sums=True)
def quadruple(x):
    return double(double(x))


def test_kernels_call_one_another_and_their_own_errors_pass():
    assert quadruple(1.5) == 6
    compiled = quadruple.dispatcher
    with pytest.raises(ValueError, match="negative"):
        quadruple(-1.0)
    assert quadruple.dispatcher is compiled


def test_kernels_are_pickled_by_name():
    assert pickle.loads(pickle.dumps(double)) is double


@pytest.fixture
def run(tmp_path):
    """Runs a kernel that calls another, and gives its result and whether it was cached."""
    (tmp_path / "script.py").write_text(
        f"{HEADER}import callee\n@kernel\ndef caller(x):\n    return callee.scaled(x)\n"
        "print(caller(1), len(caller.dispatcher.stats.cache_hits))"
    )
    (tmp_path / "callee.py").write_text(
        f"{HEADER}from constants import FACTOR\n@kernel\ndef scaled(x):\n    return FACTOR * x\n"
    )
    (tmp_path / "constants.py").write_text("FACTOR = 2")

    def run(**variables):
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "-B", tmp_path / "script.py"]
        return subprocess.check_output(command, env=variables, text=True).strip()

    return run


def test_a_cache_lasts_until_code_within_reach_changes(run, tmp_path):
    assert run() == "2 0"
    (tmp_path / "plots.py").write_text("# beside the kernels, but out of their reach")
    assert run() == "2 1"
    (tmp_path / "constants.py").write_text("FACTOR = 30")
    assert run() == "30 0"
    callee = tmp_path / "callee.py"
    callee.write_text(callee.read_text().replace("* x", "+ x"))
    assert run() == "31 0"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_rebuilt(run, tmp_path, suffix):
    run()
    for file in tmp_path.rglob(f"*.{suffix}"):
        file.write_bytes(file.read_bytes()[:40])
    assert [run(), run(), run()] == ["2 0", "2 0", "2 1"]


def test_kernels_work_without_a_cache_folder(run, tmp_path):
    # A file in the place of each folder makes it unwritable even for root.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "blocked").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], f"{tmp_path}/blocked/x")
    assert run(**blocked) == "2 0"
