"""Run limma (with voom for counts), edgeR and sva on the draws of FAMT's benchmarks."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from measure import SHARED

SCRIPT = Path(__file__).with_suffix(".R")
CACHE = Path(os.environ.get("FAMT_PEERS_CACHE") or tempfile.mkdtemp())


def public_table(name):
    folder = SHARED / "data" / name
    obs = pd.read_csv(folder / "samples.csv.gz", index_col=0)
    return ad.AnnData(pd.read_csv(folder / "values.csv.gz", index_col=0).astype(float), obs=obs)


def peers(draws, methods, *, counts):
    """By method, a row per draw: CPU seconds, then p-values.

    A draw is a table, the tested variable, and a code for the blocks to adjust for.
    """
    data = [np.concatenate([x, blocks, y.ravel()]).astype(float) for y, x, blocks in draws]
    folder = CACHE / hashlib.sha1(b"".join(map(bytes, data)) + repr(methods).encode()).hexdigest()
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for i, values in enumerate(data):
            values.tofile(folder / f"{i}.in")
        shape, kind = map(str, draws[0][0].shape), "counts" if counts else "logs"
        command = ["Rscript", SCRIPT, folder, *shape, kind, *methods]
        subprocess.run(command, check=True, capture_output=True)
        (folder / "done").touch()
    return {
        m: np.array([np.fromfile(folder / f"{i}.{m}") for i in range(len(data))]) for m in methods
    }
