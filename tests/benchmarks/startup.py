"""What a new process costs: python tests/benchmarks/startup.py"""

import os
import resource
import subprocess
import sys
import tempfile

from measure import SHARED, r_seconds

FIRST_CALLS = {
    "caft": "om.sim.microbiome().om.caft('group', adjust='sex')",
    "caft, published": "om.sim.microbiome().om.caft(['group', 'sex'], mode='published')",
    "survbal": "om.sim.survival(60, 10).om.survbal('time', 'event', adjust='age')",
    "survbal, weibull": "om.sim.survival(60, 10).om.survbal('time', 'event', model='weibull')",
    "famt": "om.sim.factor_expression().om.famt('group')",
    "ascend": "om.sim.two_tier().om.ascend('background', 'foreground')",
    "count_kmers and topics": "om.io.count_kmers(om.sim.reads(om.sim.community("
    "om.sim.genomes(3, 3000), 12), 500)).om.topics()",
}


def cpu_seconds(arguments, cache):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cold_and_warm(arguments, repeats=1):
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (cpu_seconds(arguments, cache) for _ in range(1 + repeats))
    return cold, min(warm)


def main():
    base, ours = (
        cold_and_warm(["-c", f"import {m}"], 5)[1] for m in ("anndata, mudata", "omistat")
    )
    print(f"import omistat: {ours:.2f} s, {ours - base:.2f} s more than anndata and mudata")
    print(f"omistat --help: {cold_and_warm(['-m', 'omistat.cli', '--help'], 3)[1]:.2f} s")
    throat = SHARED / "data" / "urt_throat"
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "omistat.cli", "caft", throat / "counts.csv.gz", "--out", out]
        command += ["--metadata", throat / "samples.csv.gz", "--overwrite"]
        cold, warm = cold_and_warm([*command, "--test", "smoker", "--adjust", "female"], 3)
    r = r_seconds()["caft_throat"]
    print(f"omistat caft, throat: cold {cold:.1f} s, warm {warm:.1f} s; R, estimated, {r:.1f} s")
    for name, call in FIRST_CALLS.items():
        cold, warm = cold_and_warm(["-c", f"import omistat as om; {call}"])
        print(f"compiling {name}: {max(cold - warm, 0):.1f} s")


if __name__ == "__main__":
    main()
