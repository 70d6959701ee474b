"""Settings for the tests and the docstring examples."""

import os
import signal
import sys
import tempfile

import pytest

# Every run compiles the kernels afresh, as a new user's would.
_cache = tempfile.TemporaryDirectory(prefix="omistat-kernels-")
os.environ.setdefault("NUMBA_CACHE_DIR", _cache.name)
os.environ["MPLBACKEND"] = "Agg"
# A shell starts background jobs with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
