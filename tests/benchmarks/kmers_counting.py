"""Counting on one thread, in CPU seconds, beside KMC, Jellyfish and sourmash.

By default only omistat runs; name the rivals to add them (kmc, jellyfish, sourmash), which takes
several minutes. `memory` compares peak memory at one and ten times the reads.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import show_ratio

import omistat as om
from omistat_methods.kmer_topics.tool import counts

PEAK = """import sys, omistat as om
om.io.count_kmers(sys.argv[1], scaled={!r}, n_jobs=1)
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).strip())"""


def rival_seconds(command, folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, shell=True, check=True, capture_output=True, cwd=folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def our_seconds(path, **options):
    """Until the counts are final, and until the AnnData is built."""
    join, marks = counts.join_counts, []

    def timed_join(*args):
        table = join(*args)
        marks.append(time.process_time())
        return table

    counts.join_counts = timed_join
    start = time.process_time()
    adata = om.io.count_kmers(path, n_jobs=1, **options)
    end = time.process_time()
    counts.join_counts = join
    return marks[0] - start, end - start, adata.n_vars


def commands(path, k, scaled, least):
    if scaled > 1:
        return {"sourmash": f"sourmash sketch dna -f -p k={k},scaled={scaled},abund -o s {path}"}
    jellyfish = f"jellyfish count -C -t 1 -m {k} -s 50M -L {least} /dev/stdin"
    return {
        "kmc": f"kmc -t1 -k{k} -ci{least} -cs1000000000 {path} out .",
        "jellyfish": f"zcat -f {path} | {jellyfish}",
    }


def main(folder, wanted):
    genomes = {str(i): om.sim.genomes(1, 10**6, rng=i)["genome1"] for i in range(10)}
    community = om.sim.community(genomes, cell_share=[1] * 10)
    small = om.sim.reads(community, 200_000, folder=folder / "small")["sample1"]
    for k in (5, 21):
        om.io.count_kmers(small, k=k, scaled=100)
    for compress in (False, True):
        path = om.sim.reads(community, 2_000_000, folder=folder, compress=compress)["sample1"]
        for k, scaled, least in ((5, 1, 1), (12, 1, 2), (21, 1, 2), (21, 1000, 1)):
            counting, whole, n_words = our_seconds(path, k=k, scaled=scaled, min_count=least)
            name = f"{path.suffix} k={k} scaled={scaled}"
            print(f"{name}: {counting:.2f} s counting, {whole:.2f} s in all, {n_words:,} k-mers")
            for rival, command in commands(path, k, scaled, least).items():
                if rival in wanted:
                    theirs = rival_seconds(command, folder)
                    show_ratio(f"  counting, against {rival}", counting, theirs)
                    show_ratio(f"  with the AnnData, against {rival}", whole, theirs)
    for scaled in (1000, "auto") if "memory" in wanted else ():
        for n_reads, file in ((200_000, small), (2_000_000, path)):
            print(f"scaled={scaled}, {n_reads:,} reads:", end=" ", flush=True)
            subprocess.run([sys.executable, "-c", PEAK.format(scaled), file], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1:])
