"""Whole-process CPU seconds of the command line: python tests/benchmarks/cli_speed.py"""

import os
import resource
import subprocess
import sys
import tempfile

from measure import SHARED, r_seconds, show_ratio, warm_seconds

THROAT = SHARED / "data" / "urt_throat"
OMISTAT = (sys.executable, "-m", "omistat.cli")


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*command, **environment):
    start = children_seconds()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)
    return children_seconds() - start


def warm(*command, repeats=3):
    return warm_seconds(lambda: run(*command), repeats, clock=children_seconds)


with tempfile.TemporaryDirectory() as folder:
    out = ("--out", f"{folder}/out", "--overwrite")
    caft = (
        *(*OMISTAT, "caft", THROAT / "counts.csv.gz", "--metadata", THROAT / "samples.csv.gz"),
        *(
            "--test",
            "smoker",
            "--adjust",
            "female",
            "--min-prevalence",
            "0.1",
            "--fdr",
            "0.1",
            *out,
        ),
    )
    original = r_seconds()["caft_throat"]
    show_ratio("omistat caft, throat, with its report", warm(*caft), original, 2)
    show_ratio("the same, compiling", run(*caft, NUMBA_CACHE_DIR=f"{folder}/new"), original, 0.5)
    for name, seconds in {
        "import anndata, mudata": warm(sys.executable, "-c", "import anndata, mudata"),
        "import omistat": warm(sys.executable, "-c", "import omistat"),
        "omistat caft --help": warm(*OMISTAT, "caft", "--help"),
        "omistat demo": warm(*OMISTAT, "demo", *out, repeats=1),
    }.items():
        print(f"{name:48} {seconds:9.4f} s")
