"""Timing helpers for the benchmark scripts."""

import runpy
import time
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"


def warm_seconds(call, repeats=5, clock=time.process_time):
    """The best time of a call after one untimed run; CPU seconds unless another clock is given."""
    call()
    times = []
    for _ in range(repeats):
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def r_seconds():
    """Estimated CPU seconds of the R originals on this machine, by workload."""
    return runpy.run_path(str(SHARED / "yardstick.py"))["scaled_baselines"]()


def show_ratio(name, ours, theirs, target=None):
    goal = f" (target {target:,g}x)" if target else ""
    print(f"{name:48} {ours:9.4f} s against {theirs:8.3f} s: {theirs / ours:8,.1f}x{goal}")


def peak_mib(reset=False):
    """This process's peak resident memory (Linux); `reset` first lowers it to the present size."""
    if reset:
        Path("/proc/self/clear_refs").write_text("5")
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
