"""Score ASCEND on simulations, with standard errors over the seeds.

python tests/benchmarks/ascend_accuracy.py        # both modes, and the default's options
python tests/benchmarks/ascend_accuracy.py pc     # causal-learn's PC with tiers (Unix)
"""

import signal
import sys
import warnings

import numpy as np
import pandas as pd

import omistat as om

SEEDS = range(1000, 1020)  # no rule was tuned on these
MANY_SEEDS = range(1000, 1200)  # for hidden causes, where runs differ most
TIERS = ("background", "foreground")
BASE = {"n_samples": 2000, "n_background": 20, "r2": 0.7, "p_cross": 0.2, "effect": 0.9}
NULL = {"n_samples": 1000, "effect": 0}
SNPS = {"n_samples": 500, "n_background": 500, "genotypes": True, "p_cross": 0.006}
CELLS = {
    "base": {},
    "100 x 30": {"n_background": 100, "n_foreground": 30, "p_cross": 0.05},
    "n=200": {"n_samples": 200},
    "n=20,000": {"n_samples": 20_000},
    "dense": {"sparsity": 0.7},
    "SNPs": SNPS,
    "nonlinear": {"linear": 0.5},
    "half hidden": {"n_hidden": 10},
    "half hidden, dense": {"n_hidden": 10, "sparsity": 0.75},
    "5% gaps in both": {"gaps": (0.05, 0.05)},
    "null": NULL,
    "null, 20% gaps": NULL | {"gaps": (0, 0.2)},
    "null, 20% gaps in both": NULL | {"gaps": (0.2, 0.2)},
    "null, half hidden": NULL | {"n_hidden": 10},
    "null, half hidden, dense": NULL | {"n_hidden": 10, "sparsity": 0.75},
}
PC_CELLS = ("base", "100 x 30", "n=200", "half hidden", "null, half hidden")
PC_SECONDS_PER_CELL = 120


def simulate(seed, gaps=(0, 0), **changes):
    sim = om.sim.two_tier(**(BASE | changes), rng=seed)
    random = np.random.default_rng(seed + 10_000)
    for tier, share in zip(TIERS, gaps, strict=True):
        if share:
            sim[tier].X = np.where(random.random(sim[tier].shape) < share, np.nan, sim[tier].X)
    return sim


def estimate(sim, **options):
    om.tl.ascend(sim, *TIERS, n_jobs=1, **options)
    return om.get.ancestral_matrix(sim)


def summarise(scores):
    """Means over runs, but precision and recall of all claims together."""
    table = pd.DataFrame(scores)
    row = {"runs": len(table)}
    for name in ("strict_f1", "fp"):
        row[name] = f"{table[name].mean():.3f} ± {table[name].sem():.3f}"
    row["precision"] = pooled(table["tp"], table["tp"] + table["fp"])
    row["recall"] = pooled(table["tp"], table["related"])
    return row


def scored(matrix, sim):
    scores = om.get.evaluate_ancestral(matrix, sim)
    return {**scores, "related": om.get.true_ancestral(sim).sum().sum()}


def score(sims, **options):
    return summarise([scored(estimate(sim, **options), sim) for sim in sims])


def grid():
    rows = {}
    for cell, changes in CELLS.items():
        sims = [simulate(seed, **changes) for seed in (MANY_SEEDS if "hidden" in cell else SEEDS)]
        rows[cell, "default"] = score(sims)
        rows[cell, "published"] = score(sims[: len(SEEDS)], mode="published")
    show(rows)


def options():
    rows = {}
    hidden = [simulate(seed, n_hidden=10) for seed in MANY_SEEDS[:100]]
    for fdr in (0.05, 0.1, 0.2):
        rows["half hidden", f"fdr={fdr}"] = score(hidden, fdr=fdr)
    skewed = [simulate(seed) for seed in SEEDS]
    for sim in skewed:
        values = sim["foreground"].X
        sim["foreground"].X = np.exp(values / values.std(axis=0))
    for name, setting in [("default", {}), ("as is", {"scale": "as_is"})]:
        rows["log-normal", name] = score(skewed, **setting)
    rows["log-normal", "ranks"] = score(skewed, scale="as_is", correlation="rank")
    show(rows)


def stability():
    claims = []
    for seed in SEEDS:
        sim = simulate(seed, n_hidden=10)
        estimate(sim, n_boot=20)
        table = om.get.ascend_df(sim, relations="ancestor")
        truth = om.get.true_ancestral(sim)
        true = [truth.loc[row.source, row.target] for row in table.itertuples()]
        claims.append(table[["stability"]].assign(true=true))
    claims = pd.concat(claims)
    bands = pd.cut(claims["stability"], [0, 0.5, 0.8, 1.01], right=False)
    print(claims.groupby(bands, observed=True)["true"].agg(["size", "mean"]).round(2))


def pc_estimate(sim):
    """The closure of PC's directed edges within the foreground."""
    import networkx as nx
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.search.ConstraintBased.PC import pc
    from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge

    values, first = np.hstack([sim[tier].X for tier in TIERS]), sim["background"].n_vars
    tiers = BackgroundKnowledge()
    for column in range(values.shape[1]):
        tiers.add_node_to_tier(GraphNode(f"X{column + 1}"), int(column >= first))
    marks = pc(values, 0.05, "fisherz", background_knowledge=tiers, show_progress=False).G.graph
    directed = nx.DiGraph(((marks == -1) & (marks.T == 1))[first:, first:])
    names = sim["foreground"].var_names
    reach = nx.to_numpy_array(nx.transitive_closure(directed), nodelist=range(len(names)))
    return pd.DataFrame(reach, names, names)


def pc_grid():
    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
    for cell in PC_CELLS:
        scores = []
        signal.setitimer(signal.ITIMER_VIRTUAL, PC_SECONDS_PER_CELL)
        try:
            for sim in (simulate(seed, **CELLS[cell]) for seed in SEEDS):
                scores.append(scored(pc_estimate(sim), sim))
        except TimeoutError:
            print(f"{cell}: out of time")
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if scores:
            show({(cell, f"PC, {len(scores)} seeds"): summarise(scores)})


def pooled(parts, wholes):
    """A ratio of sums over runs, with its standard error."""
    if not np.sum(wholes):
        return ""
    ratio = np.sum(parts) / np.sum(wholes)
    error = np.std(np.subtract(parts, np.multiply(ratio, wholes)), ddof=1) / np.mean(wholes)
    return f"{ratio:.3f} ± {error / len(wholes) ** 0.5:.3f}"


def show(rows):
    print(pd.DataFrame(rows).T.to_string(), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for study in [pc_grid] if sys.argv[1:] == ["pc"] else [grid, options, stability]:
        study()
