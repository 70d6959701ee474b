"""The headline ratios: python tests/benchmarks/peers.py [PEER ...] [originals]

Each peer runs here, on the same data as omistat; both are warm and on one thread. `originals` adds
the estimates against the R originals, from baselines.json. A peer that is missing is named, and
the script goes on.
"""

import importlib.util
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import ascend_speed
import caft_speed
import famt_speed
import kmers_counting
import multiomics_speed
import quantify_speed
import survbal_speed
from threadpoolctl import threadpool_limits


def with_folder(comparison):
    def compare():
        with tempfile.TemporaryDirectory() as folder:
            comparison(Path(folder))

    return compare


# By name: the program or module that the peer needs, and the comparison.
PEERS = {
    "scikit-bio": ("skbio", caft_speed.against_ancombc),
    "limma": ("Rscript", famt_speed.against_peers),  # with voom, edgeR and sva
    "glmnet": ("Rscript", survbal_speed.against_glmnet),
    "vegan": ("Rscript", multiomics_speed.mirkat),
    "statsmodels": ("statsmodels", multiomics_speed.associate),
    "kmc": ("kmc", with_folder(kmers_counting.kmc)),
    "sylph": ("pysylph", with_folder(quantify_speed.sylph)),
}
ORIGINALS = (caft_speed, survbal_speed, famt_speed, ascend_speed)


def main(chosen):
    for name, (needed, compare) in PEERS.items():
        if name in chosen:
            print(f"\n{name}", flush=True)
            if shutil.which(needed) or importlib.util.find_spec(needed):
                compare()
            else:
                print(f"Not timed: {needed} is not installed.")
    if "originals" in chosen:
        for script in ORIGINALS:
            print(f"\n{script.__name__}", flush=True)
            script.against_r()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(sys.argv[1:] or PEERS)
