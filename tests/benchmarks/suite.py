"""Time every public function and command: python tests/benchmarks/suite.py [AREA ...]

Each call runs warm on one thread, at three sizes: usual, ten times the samples and ten times the
features. A cell gives CPU seconds and, in brackets, the rise in peak memory in MiB. Commands are
whole processes. The last line names whatever is public and was not timed.
"""

import inspect
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from pathlib import Path

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
from measure import children_seconds, peak_mib
from scipy import sparse

import omistat as om
from omistat.cli.commands import commands

SIZES = {"usual": (1, 1), "10× samples": (10, 1), "10× features": (1, 10)}
LOADING = (0.25, 0.25)  # a first round, which only loads libraries and kernels
NAMESPACES = ("io", "pp", "tl", "get", "pl", "sim")
IN_STARTUP = {"omistat demo", "omistat app"}  # they take no data, so startup.py times them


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
        self.note(name, case, f"{seconds:.3g} ({abs(peak_mib() - before):.0f})")
        plt.close("all")
        return result

    def note(self, name, case, cell):
        self.cells[f"{name} {case}".strip()][self.size] = cell
        self.timed.add(name)

    def read_out(self, data, *prefixes, case="", **arguments):
        """Every getter and plot whose name starts with a prefix, and the report."""
        for name in public():
            namespace, short = name.split(".")
            if namespace in ("get", "pl") and short.startswith(prefixes):
                try:
                    self(name, data, *arguments.get(short, ()), case=case)
                except om.InputError:  # a plot may have nothing to show at this size
                    self.cells[f"{name} {case}".strip()][self.size] = "refused"
        self("report", data, self.folder / "report.html", case=case or prefixes[0])

    def command(self, *words):
        if self.size is None:
            return
        start = children_seconds()
        command = [sys.executable, "-m", "omistat.cli", *map(str, words)]
        command += ["--out", tempfile.mkdtemp(dir=self.folder)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        self.note(f"omistat {words[0]}", "", f"{children_seconds() - start:.3g}")

    def saved(self, data):
        name = "data.h5ad" if isinstance(data, ad.AnnData) else "data.h5mu"
        path = Path(tempfile.mkdtemp(dir=self.folder), name)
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
    shares = ad.AnnData(adata.X / adata.X.sum(axis=1, keepdims=True), adata.obs)
    rarefied = ad.AnnData(np.random.default_rng(0).multinomial(3 * m, shares.X), adata.obs)
    for case, data, options in [
        ("published", adata, {"mode": "published"}),
        ("published, intervals", adata, {"mode": "published", "intervals": True}),
        ("published, 20 replicates", adata, {"mode": "published", "n_boot": 20}),
        ("sparse", as_sparse(adata), {}),
        ("proportions", shares, {}),
        ("rarefied, many ties", rarefied, {}),
        ("depth ratio 4", om.sim.microbiome(n, m, depth=10 * m, depth_ratio=4), {}),
        ("subjects", om.sim.microbiome(n, m, samples_per_subject=5), {"subject": "subject"}),
        ("10 covariates", adata, {"adjust": many}),
        ("8 levels", adata, {"test": "site"}),
        ("", adata, {}),
    ]:
        timed("tl.caft", data, **model | options, case=case)
    common = ("volcano", "effects", "pvalues", "abundance", "dataset", "summary", "findings")
    timed.read_out(
        adata, "caft", *common, "methods_text", "runs", abundance=(adata.var_names[0], "group")
    )
    adata.obs["study"] = np.resize(list("abc"), n)
    timed("pl.forest", timed("tl.caft", adata, **model, cohort="study", copy=True, case="cohorts"))
    timed("tl.caft_estimate", adata, ["group", "sex", "age"])
    timed("tl.caft_test", adata, "group")


def stored_runs(timed, n=20, m=300):
    """Here the runs stand for the samples."""
    adata = om.sim.microbiome(50, m)
    for number in range(n):
        om.tl.caft(adata, "group", key_added=f"run{number}", n_jobs=1)
    timed("tl.caft", adata, "group", case="one more")
    for name in ("get.summary", "get.runs", "get.findings"):
        timed(name, adata)


def survbal(timed, n=100, m=40):
    adata = timed("sim.survival", n, m, effect=1.0, competing=0.2)
    adata.obs["years"] = np.ceil(adata.obs["time"].rank(pct=True) * 5)
    adata.obs["entry"] = adata.obs["time"] * np.random.default_rng(0).uniform(0, 0.5, n)
    many, model = add_covariates(adata), {"time": "time", "event": "event", "event_value": 1}
    outcome = ("--time", "time", "--event", "event")
    for name in ("survbal", "mirkats"):
        timed.command(name, timed.saved(adata), *outcome, "--event-value", 1)
    for case, data, options in [
        ("search alone", adata, {"n_permutations": 0, "cv": 0, "community_test": False}),
        ("sparse", as_sparse(adata), {}),
        ("no signal", om.sim.survival(n, m, effect=0.0), {}),
        ("five distinct times", adata, {"time": "years"}),
        ("10 covariates", adata, {"adjust": many}),
        ("delayed entry", adata, {"entry": "entry"}),
        ("size by cv", adata, {"selection": "cv"}),
        ("weibull", adata, {"model": "weibull"}),
        ("fine_gray", adata, {"model": "fine_gray"}),
        ("", adata, {}),
    ]:
        timed("tl.survbal", data, **model | options, case=case)
    timed.read_out(adata, "survbal", survbal_predictions=([1.0],))
    timed("pl.survbal_calibration", om.sim.survival(n, m).om.survbal("time", "event"))
    new = om.sim.survival(n, m, effect=1.0, competing=0.2, rng=1)
    new.obs_names = "new_" + new.obs_names
    timed("tl.score_balance", new, adata, time="time", event="event", copy=True)
    timed.command("score-balance", timed.saved(new), "--fitted", timed.saved(adata), *outcome)
    timed("get.mirkats_df", timed("tl.mirkats", adata, **model, copy=True))


def famt(timed, n=60, m=10_000):
    adata = timed("sim.factor_expression", n, m)
    timed.command("famt", timed.saved(adata), "--test", "group")
    many = add_covariates(adata)[: n // 5]
    adata.obs["pair"], adata.obs["study"] = np.arange(n) // 2, np.resize(list("ab"), n)
    counts = ad.AnnData(np.random.default_rng(0).poisson(2 ** (4 + adata.X / 2)), adata.obs)
    timed("pp.impute_knn", with_gaps(adata, 0.001), case="0.1% missing")
    for case, data, options in [
        ("published", adata, {"mode": "published"}),
        ("sparse", as_sparse(adata), {}),
        ("counts", counts, {}),
        ("5% missing", with_gaps(adata, 0.05), {}),
        ("subjects", adata, {"subject": "pair"}),
        ("cohorts", adata, {"cohort": "study"}),
        ("10 covariates", adata, {"adjust": many}),
        ("8 levels", adata, {"test": "site"}),
        ("", adata, {}),
    ]:
        timed("tl.famt", data, **{"test": "group"} | options, case=case)
    timed.read_out(adata, "famt")
    timed("tl.remove_factors", adata, adata, copy=True)


def multiomics(timed, n=100, m=200):
    mdata = timed("sim.multiomics", n, m, 200)
    taxa, names = mdata["taxa"], ("taxa", "metabolites")
    timed.command("associate", timed.saved(mdata), "--first", names[0], "--second", names[1])
    mdata.obs["person"] = taxa.obs["person"] = np.arange(n) // 4
    timed("tl.associate", mdata, *names, subject="person", case="subjects")
    timed("tl.associate", mdata, *names, adjust="age")
    timed.read_out(mdata, "associate")
    adata = om.sim.microbiome(n, m, depth_ratio=2, samples_per_subject=5)
    timed.command("mirkat", timed.saved(adata), "--test", "group")
    timed("tl.mirkat", adata, "group", subject="subject", case="subjects")
    timed("tl.mirkat", as_sparse(adata), "group", case="sparse")
    timed("tl.mirkat", adata, "group", adjust="age")
    timed.read_out(adata, "mirkat_")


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
    wide = om.sim.two_tier(n, 100, m // 30, p_cross=0.03, sparsity=1 - 60 / m)
    timed("tl.ascend", wide, *tiers, case="the foreground grows")
    timed.read_out(wide, "ascend", case="the foreground grows")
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
    timed.command(
        "topics",
        timed.saved(adata),
    )
    timed("tl.topics", adata, case="genomes")
    timed("io.bin_reads", adata, files, Path(tempfile.mkdtemp(dir=timed.folder), "bins"))
    timed("tl.project_topics", adata, adata, copy=True)
    timed.read_out(adata, "topic", topic_matches=(genomes,))
    taxa = om.sim.microbiome(4 * n, m // 50)
    timed("tl.topics", taxa, case="general, choosing the number")
    timed("tl.topics", taxa, 4, case="general")
    timed("tl.topics", as_sparse(taxa), 3, case="general, sparse")
    om.tl.topics(taxa, 3, n_starts=1, key_added="three")
    timed("get.topic_alignment", taxa)
    timed("pl.topics_alignment", taxa)


AREAS = {
    area.__name__: area
    for area in (tables, caft, stored_runs, survbal, famt, multiomics, ascend, kmers)
}


def main(arguments):
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    os.environ["OMP_NUM_THREADS"] = "1"
    chosen = arguments or list(AREAS)
    timed = Timer()
    for name in chosen:
        n, m = AREAS[name].__defaults__
        timed.cells.clear()
        with tempfile.TemporaryDirectory() as folder:
            timed.folder = Path(folder)
            for timed.size, factors in ({None: LOADING} | SIZES).items():
                AREAS[name](timed, *(int(x) for x in np.multiply((n, m), factors)))
        print(f"\n| {name}, usually {n:,} × {m:,} | {' | '.join(SIZES)} |")
        for call, cells in timed.cells.items():
            print(f"| {call} | {' | '.join(cells.get(size, '') for size in SIZES)} |", flush=True)
    if chosen == list(AREAS):
        everything = {*public(), "report", *(f"omistat {name}" for name in commands())}
        print("\nNot timed:", ", ".join(sorted(everything - timed.timed - IN_STARTUP)) or "nothing")


if __name__ == "__main__":
    main(sys.argv[1:])
