"""Timing helpers for the benchmark scripts."""

import functools
import json
import resource
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from support import SHARED as SHARED


def warm_seconds(call, repeats=5, clock=time.process_time):
    """The best time of a call after one untimed run; CPU seconds unless another clock is given."""
    call()
    times = []
    for _ in range(repeats):
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def children_seconds():
    """CPU seconds of the processes that have been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def yardstick():
    """Work that keeps an interpreter busy, as the R originals do. A change voids baselines.json."""
    draw = 1
    for _ in range(300):
        draws = [draw := draw * 48271 % 2147483647 for _ in range(5000)]  # Lehmer's generator
        draws.sort()


@functools.cache
def r_seconds():
    """Estimated CPU seconds of the R originals on this machine, by workload."""
    recorded = json.loads(Path(__file__).with_name("baselines.json").read_text())
    slowness = warm_seconds(yardstick, 3) / recorded["yardstick"]
    return {name: seconds * slowness for name, seconds in recorded["cpu_seconds"].items()}


def show_ratio(name, ours, theirs, target=None):
    goal = f" (target {target:,g}x)" if target else ""
    print(f"{name:48} {ours:9.4f} s against {theirs:8.3f} s: {theirs / ours:8,.1f}x{goal}")


def peak_mib(reset=False):
    """This process's peak resident memory (Linux); `reset` first lowers it to the present size."""
    if reset:
        Path("/proc/self/clear_refs").write_text("5")
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
