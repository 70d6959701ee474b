"""What a new process costs: python tests/benchmarks/startup.py [imports] [demo] [first_calls] [app]

Cold means an empty kernel cache. To time another version, put its packages on PYTHONPATH.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

from measure import children_seconds

COMMAND = ["-m", "omistat.cli"]
READS = "om.sim.reads(om.sim.community(genomes := om.sim.genomes(3, 3000), 12), 500)"
TIERS = "om.sim.two_tier(), 'background', 'foreground'"
FIRST_CALLS = {
    "caft": "om.sim.microbiome().om.caft('group', adjust='sex')",
    "caft, published": "om.sim.microbiome().om.caft(['group', 'sex'], mode='published')",
    "survbal": "om.sim.survival(60, 10).om.survbal('time', 'event', adjust='age')",
    "famt": "om.sim.factor_expression().om.famt('group')",
    "ascend": f"om.tl.ascend({TIERS})",
    "ascend, published": f"om.tl.ascend({TIERS}, mode='published')",
    "count_kmers and topics": f"om.io.count_kmers({READS}).om.topics()",
    "quantify_genomes": f"om.io.quantify_genomes({READS}, genomes)",
}


@contextmanager
def new_installation():
    """The environment of a package that has its bytecode, but no compiled kernels."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        yield environment


def cold_and_warm(name, arguments, repeats=1):
    times = []
    with new_installation() as environment:
        for _ in range(1 + repeats):
            cpu, clock = children_seconds(), time.perf_counter()
            command = [sys.executable, *arguments]
            subprocess.run(command, env=environment, check=True, capture_output=True)
            times.append((children_seconds() - cpu, time.perf_counter() - clock))
    cold, warm = (
        "{:5.2f} CPU s, {:5.2f} s by the clock".format(*x) for x in (times[0], min(times))
    )
    print(f"{name:24} cold {cold}; warm {warm}", flush=True)


def imports():
    for modules in ("anndata, mudata", "omistat"):
        cold_and_warm(f"import {modules}", ["-c", f"import {modules}"], 4)
    cold_and_warm("omistat --help", [*COMMAND, "--help"], 2)


def demo():
    with tempfile.TemporaryDirectory() as out:
        cold_and_warm("omistat demo", [*COMMAND, "demo", "--out", out, "--overwrite"])


def first_calls():
    for name, call in FIRST_CALLS.items():
        cold_and_warm(name, ["-c", f"import omistat as om; {call}"])


def app():
    command = [sys.executable, *COMMAND, "app", "--no-browser", "--port", "0"]
    start = time.perf_counter()
    with (
        new_installation() as environment,
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server,
    ):
        next(line for line in server.stdout if "http://" in line)
        print(f"omistat app gives its address after {time.perf_counter() - start:.2f} s")
        server.terminate()


if __name__ == "__main__":
    for part in (imports, demo, first_calls, app):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
