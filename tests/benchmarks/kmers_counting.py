"""Counting on one thread, in warm CPU seconds with the AnnData, beside KMC.

Name the parts to run: kmc, files (800 against 8,000 paired files), memory. By default all.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import children_seconds, show_ratio, warm_seconds

import omistat as om

PEAK = """import sys, omistat as om
om.io.count_kmers(sys.argv[1], scaled={!r}, n_jobs=1)
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).strip())"""


def reads_file(folder, n_bases, n_reads):
    community = om.sim.community(om.sim.genomes(1, n_bases), 1, read_length=125)
    return om.sim.reads(community, n_reads, folder=folder, compress=False, n_jobs=1)["sample1"]


def kmc(folder):
    for name, n_bases in (("high coverage, 3 Mb", 3 * 10**6), ("low coverage, 50 Mb", 5 * 10**7)):
        path = reads_file(folder / str(n_bases), n_bases, 10**6)
        command = f"kmc -t1 -k21 -ci2 -cs1000000000 {path} out .".split()
        theirs, ours = [], []
        for _ in range(2):
            start = children_seconds()
            subprocess.run(command, check=True, capture_output=True, cwd=folder)
            theirs.append(children_seconds() - start)
        for _ in range(2):
            start = time.process_time()
            counts = om.io.count_kmers(path, scaled=1, min_count=2, n_jobs=1)
            ours.append(time.process_time() - start)
            n_words, counts = counts.n_vars, None
        show_ratio(f"{name}, {n_words:,} k-mers", min(ours), min(theirs), 1.8)


def files(folder):
    for n_files in (800, 8000):
        community = om.sim.community(om.sim.genomes(1, 2000), n_files // 2)
        path = folder / str(n_files)
        om.sim.reads(community, 10, paired=True, folder=path, compress=False, n_jobs=1)
        seconds = warm_seconds(lambda path=path: om.io.count_kmers(path, n_jobs=1), 1)
        print(f"{n_files:,} paired files: {seconds:.2f} s")


def memory(folder):
    for n_reads in (200_000, 2_000_000):
        path = reads_file(folder / str(n_reads), 10**7, n_reads)
        for scaled in (1000, "auto"):
            print(f"scaled={scaled}, {n_reads:,} reads:", end=" ", flush=True)
            subprocess.run([sys.executable, "-c", PEAK.format(scaled), path], check=True)


if __name__ == "__main__":
    for part in (kmc, files, memory):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
