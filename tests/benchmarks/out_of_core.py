"""Stream matrices three times a memory cap: python tests/benchmarks/out_of_core.py [CAP_IN_MIB]

Each analysis runs in a fresh process. Its memory is the rise in peak resident size after the
libraries and kernels have loaded. CAFT's default holds the non-zero values, and so exceeds the cap.
"""

import multiprocessing
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import anndata as ad
import numpy as np
from measure import peak_mib

import omistat as om

N_SAMPLES = 500


def caft(n_features):
    adata = om.sim.microbiome(N_SAMPLES, n_features, depth=5 * n_features)
    return adata, partial(om.tl.caft, test="group")


def published_caft(n_features):
    adata, call = caft(n_features)
    return adata, partial(call, mode="published")


def famt(n_features):
    return om.sim.factor_expression(N_SAMPLES, n_features), partial(om.tl.famt, test="group")


def ascend(n_features):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(N_SAMPLES, n_features))
    values[:, -20:] += values[:, :20] + values[:, 20:40]
    adata = ad.AnnData(values)
    adata.var["tier"] = np.where(np.arange(n_features) < n_features - 20, "snps", "genes")
    return adata, partial(om.tl.ascend, background="snps", foreground="genes")


def write(make, n_features, path):
    make(n_features)[0].write_h5ad(path)


def analyse(make, path, storage):
    warnings.simplefilter("ignore")
    small, call = make(200)
    call(small)
    lazy = storage == "lazy"
    data = ad.experimental.read_lazy(path) if lazy else ad.read_h5ad(path, backed="r")
    before, start = peak_mib(reset=True), time.process_time()
    call(data, n_jobs=2)
    return time.process_time() - start, peak_mib() - before


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(cap=400):
    n_features = 3 * cap * 2**20 // (8 * N_SAMPLES)
    print(f"{N_SAMPLES} × {n_features:,}, {3 * cap:,} MiB on disk; the cap is {cap} MiB")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.h5ad"
        for make in (famt, ascend, published_caft, caft):
            in_fresh_process(write, make, n_features, path)
            for storage in ("backed", "lazy"):
                seconds, memory = in_fresh_process(analyse, make, path, storage)
                verdict = "within" if memory <= cap else "OVER"
                print(
                    f"{make.__name__} {storage}: {seconds:.1f} CPU s, {memory:.0f} MiB, {verdict}"
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
