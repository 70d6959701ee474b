"""Time every public function and command: python tests/benchmarks/suite.py [AREA ...] [--peers]

Each call runs warm on one thread, at four sizes: small, usual, ten times the samples and ten times
the features. A cell gives CPU seconds and, in brackets, the rise in peak memory in MiB. Commands
are whole processes. --peers also runs the scripts that compare with R and other tools.
"""

import inspect
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
from measure import peak_mib
from scipy import sparse

import omistat as om

SIZES = {"small": (0.25, 0.25), "usual": (1, 1), "10× samples": (10, 1), "10× features": (1, 10)}
NAMESPACES = ("io", "pp", "tl", "get", "pl", "sim")


class Timer:
    def __init__(self):
        self.cells, self.timed, self.size, self.folder = defaultdict(dict), set(), None, None

    def __call__(self, name, *args, case="", **options):
        function = om.report if name == "report" else public()[name]
        if "n_jobs" in inspect.signature(function).parameters:
            options["n_jobs"] = 1
        before, start = peak_mib(reset=True), time.process_time()
        result = function(*args, **options)
        if name.startswith("pl."):
            result.figure.canvas.draw()
        seconds = time.process_time() - start
        self.cells[f"{name} {case}".strip()][self.size] = (
            f"{seconds:.3g} ({abs(peak_mib() - before):.0f})"
        )
        self.timed.add(name)
        if seconds > 2:
            print(f"{name} {case}, {self.size}: {seconds:.0f} s", file=sys.stderr, flush=True)
        plt.close("all")
        return result

    def read_out(self, data, *prefixes, **arguments):
        """Every getter and plot whose name starts with a prefix, and the report."""
        for name in public():
            namespace, short = name.split(".")
            if namespace in ("get", "pl") and short.startswith(prefixes):
                with suppress(om.InputError):  # a plot may have nothing to show at this size
                    self(name, data, *arguments.get(short, ()))
        self("report", data, self.folder / f"{prefixes[0]}.html")

    def command(self, *words, case=""):
        def used():
            usage = resource.getrusage(resource.RUSAGE_CHILDREN)
            return usage.ru_utime + usage.ru_stime

        start = used()
        command = [sys.executable, "-m", "omistat.cli", *map(str, words)]
        command += ["--out", tempfile.mkdtemp(dir=self.folder)]
        subprocess.run(command, check=True, capture_output=True)
        self.cells[f"omistat {words[0]} {case}".strip()][self.size] = f"{used() - start:.3g}"

    def saved(self, data):
        path = self.folder / ("data.h5ad" if isinstance(data, ad.AnnData) else "data.h5mu")
        data.write(path)
        return path


def public():
    return {
        f"{namespace}.{name}": function
        for namespace in NAMESPACES
        for name, function in inspect.getmembers(getattr(om, namespace), inspect.isfunction)
    }


def as_sparse(adata):
    return ad.AnnData(sparse.csr_matrix(adata.X), adata.obs, adata.var)


def with_gaps(adata, share):
    gaps = np.random.default_rng(0).random(adata.shape) < share
    return ad.AnnData(np.where(gaps, np.nan, adata.X), adata.obs, adata.var)


def add_covariates(adata):
    rng = np.random.default_rng(0)
    names = [f"covariate{number}" for number in range(10)]
    adata.obs[names] = rng.normal(size=(adata.n_obs, len(names)))
    adata.obs["site"] = rng.permutation(np.resize(list("abcdefgh"), adata.n_obs))
    return names


def tables(timed, n=200, m=2000):
    adata = om.sim.microbiome(n, m, depth=20 * m)
    adata.var["genus"] = [f"genus{number // 10}" for number in range(m)]
    adata = adata[:, adata.X.any(axis=0)].copy()
    adata.obs["reads"] = adata.X.sum(axis=1)
    adata.to_df().T.to_csv(counts := timed.folder / "counts.csv")
    adata.obs.to_csv(metadata := timed.folder / "metadata.csv")
    timed("io.read", counts, metadata=metadata, case="csv")
    timed("io.read", timed.saved(adata), case="h5ad")
    timed("io.combine", {"first": adata, "second": adata[::-1].copy()})
    for case, data in (("dense", adata), ("sparse", as_sparse(adata))):
        timed("pp.agglomerate", data, "genus", case=case)
        timed("pp.filter_features", data, min_prevalence=0.1, copy=True, case=case)
        for name in ("filter_samples", "replace_zeros", "clr", "log_cpm"):
            timed(f"pp.{name}", data, copy=True, case=case)
    shares = ad.AnnData(adata.X / adata.X.sum(axis=1, keepdims=True), adata.obs)
    timed("pp.to_counts", shares, "reads")


def caft(timed, n=200, m=300):
    adata = timed("sim.microbiome", n, m, depth=30 * m, n_changed=6)
    many, model = add_covariates(adata), {"test": "group", "adjust": ["sex", "age"]}
    timed.command("caft", timed.saved(adata), "--test", "group", "--adjust", "sex", "age")
    rarefied = adata.copy()
    rarefied.X = np.random.default_rng(0).multinomial(3 * m, adata.X / adata.X.sum(1)[:, None])
    for case, data, options in [
        ("published", adata, {"mode": "published"}),
        ("sparse", as_sparse(adata), {}),
        ("rarefied, many ties", rarefied, {}),
        ("depth ratio 4", om.sim.microbiome(n, m, depth=10 * m, depth_ratio=4), {}),
        ("10 covariates", adata, {"adjust": many}),
        ("8 levels", adata, {"test": "site"}),
        ("published, intervals", adata, {"mode": "published", "intervals": True}),
        ("published, 20 replicates", adata, {"mode": "published", "n_boot": 20}),
        ("", adata, {}),
    ]:
        timed("tl.caft", data, **model | options, case=case)
    common = ("volcano", "effects", "pvalues", "abundance", "dataset", "summary", "findings")
    timed.read_out(
        adata, "caft", *common, "methods_text", "runs", abundance=(adata.var_names[0], "group")
    )
    timed("tl.caft_estimate", adata, ["group", "sex", "age"])
    timed("tl.caft_test", adata, "group")


def survbal(timed, n=100, m=40):
    adata = timed("sim.survival", n, m, effect=1.0, competing=0.2)
    adata.obs["years"] = np.ceil(adata.obs["time"].rank(pct=True) * 5)
    adata.obs["entry"] = adata.obs["time"] * np.random.default_rng(0).uniform(0, 0.5, n)
    many, model = add_covariates(adata), {"time": "time", "event": "event", "event_value": 1}
    words = ("--time", "time", "--event", "event", "--event-value", 1, "--n-permutations", 99)
    timed.command("survbal", timed.saved(adata), *words, case="99 permutations")
    for case, data, options in [
        ("search alone", adata, {"n_permutations": 0, "cv": 0, "community_test": False}),
        ("sparse", as_sparse(adata), {}),
        ("five distinct times", adata, {"time": "years"}),
        ("10 covariates", adata, {"adjust": many}),
        ("delayed entry", adata, {"entry": "entry"}),
        ("size by cv", adata, {"selection": "cv"}),
        ("weibull", adata, {"model": "weibull"}),
        ("fine_gray", adata, {"model": "fine_gray"}),
        ("99 permutations", adata, {}),
    ]:
        timed("tl.survbal", data, **{"n_permutations": 99} | model | options, case=case)
    timed.read_out(adata, "survbal", survbal_predictions=([1.0],))
    timed("tl.score_balance", adata, adata, copy=True)
    timed("get.mirkats_df", timed("tl.mirkats", adata, **model, copy=True))


def famt(timed, n=60, m=10_000):
    adata = timed("sim.factor_expression", n, m)
    timed.command("famt", timed.saved(adata), "--test", "group")
    many = add_covariates(adata)[: n // 5]
    timed("pp.impute_knn", with_gaps(adata, 0.001), case="0.1% missing")
    for case, data, options in [
        ("published", adata, {"mode": "published"}),
        ("sparse", as_sparse(adata), {}),
        ("10 covariates", adata, {"adjust": many}),
        ("8 levels", adata, {"test": "site"}),
        ("", adata, {}),
    ]:
        timed("tl.famt", data, **{"test": "group"} | options, case=case)
    timed.read_out(adata, "famt")
    timed("tl.remove_factors", adata, adata, copy=True)


def ascend(timed, n=1000, m=1000):
    mdata = timed("sim.two_tier", n, m, 30, genotypes=True, p_cross=3 / m)
    tiers = ("background", "foreground")
    timed.command("ascend", timed.saved(mdata), "--background", tiers[0], "--foreground", tiers[1])
    timed("pp.prune_ld", mdata, mod="background", copy=True)
    background, foreground = (mdata[tier] for tier in tiers)
    many = add_covariates(foreground)
    for case, parts, options in [
        ("published", (background, foreground), {"mode": "published"}),
        ("sparse", (as_sparse(background), foreground), {}),
        ("5% missing", (background, with_gaps(foreground, 0.05)), {}),
        ("2% of the background missing", (with_gaps(background, 0.02), foreground), {}),
        ("10 covariates", (background, foreground), {"adjust": many}),
        ("ranks", (background, foreground), {"correlation": "rank"}),
        ("20 resamples", (background, foreground), {"n_boot": 20}),
    ]:
        data = om.io.combine(dict(zip(tiers, parts, strict=True)))
        timed("tl.ascend", data, *tiers, **options, case=case)
    timed("tl.ascend", mdata, *tiers)
    timed.read_out(mdata, "ascend", "ancestral_matrix")
    timed("get.evaluate_ancestral", mdata, timed("get.true_ancestral", mdata))


def kmers(timed, n=24, m=10_000):
    genomes = timed("sim.genomes", 4, m)
    community = timed("sim.community", genomes, n)
    folder = Path(tempfile.mkdtemp(dir=timed.folder))
    files = timed("sim.reads", community, m // 5, folder=folder)
    fasta = timed.folder / "genomes.fasta"
    fasta.write_text("".join(f">{k}\n{v}\n" for k, v in community.var["sequence"].items()))
    timed.command("kmers", *files.values(), "--scaled", 10)
    timed.command("quantify", *files.values(), "--genomes", fasta)
    timed.read_out(timed("io.quantify_genomes", files, fasta), "quantify")
    timed("pl.genome_tree", genomes)
    short = timed("io.count_kmers", files, k=5, case="k = 5")
    timed("get.expected_kmers", community, community.obs_names[0], k=5, n_reads=m // 5)
    timed("pl.kmer_frequencies", short, community, community.obs_names[0])
    timed("io.count_kmers", files, scaled=1, case="k = 21")
    adata = timed("io.count_kmers", files, scaled=10, case="k = 21, scaled 10")
    timed.command("topics", timed.saved(adata), "--n-topics", 4)
    timed("tl.topics", adata, 4, case="genomes")
    timed("tl.project_topics", adata, adata, copy=True)
    timed.read_out(adata, "topic", topic_matches=(genomes,))
    taxa = om.sim.microbiome(4 * n, m // 50)
    timed("tl.topics", taxa, 4, case="general")
    timed("tl.topics", as_sparse(taxa), 3, case="general, sparse")
    om.tl.topics(taxa, 3, n_starts=1, key_added="three")
    timed("get.topic_alignment", taxa)
    timed("pl.topics_alignment", taxa)


AREAS = {area.__name__: area for area in (tables, caft, survbal, famt, ascend, kmers)}


def main(arguments):
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    os.environ["OMP_NUM_THREADS"] = "1"
    chosen = [name for name in arguments if name in AREAS] or list(AREAS)
    timed = Timer()
    for name in chosen:
        n, m = AREAS[name].__defaults__
        timed.cells.clear()
        with tempfile.TemporaryDirectory() as folder:
            timed.folder = Path(folder)
            for timed.size in ("small", *SIZES):  # the first round only loads the kernels
                AREAS[name](timed, *(int(x) for x in np.multiply((n, m), SIZES[timed.size])))
        print(f"\n| {name}, usually {n:,} × {m:,} | {' | '.join(SIZES)} |")
        for call, cells in timed.cells.items():
            print(f"| {call} | {' | '.join(cells.get(size, '') for size in SIZES)} |", flush=True)
    if chosen == list(AREAS):
        print("\nNot timed:", ", ".join(sorted(public().keys() - timed.timed)) or "nothing")
    if "--peers" in arguments:
        here = Path(__file__).parent
        for script in sorted(
            [*here.glob("*_speed.py"), here / "kmers_counting.py", here / "startup.py"]
        ):
            print(f"\n{script.name}", flush=True)
            subprocess.run([sys.executable, script], check=False)


if __name__ == "__main__":
    main(sys.argv[1:])
