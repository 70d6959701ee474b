"""Score ASCEND on Geuvadis with added edges, on SysGenSIM, and on a real yeast cross.

python tests/benchmarks/ascend_public_data.py [geuvadis] [sysgensim] [yeast]
"""

import json
import sys
import warnings

import anndata as ad
import mudata as md
import networkx as nx
import numpy as np
import pandas as pd
from ascend_accuracy import pooled, show
from measure import SHARED
from scipy.special import ndtri

import omistat as om

DATA = SHARED / "data"
YEAST = DATA / "yeast_brem2005"


def fit(markers, genes, **options):
    mdata = md.MuData({"background": ad.AnnData(markers), "foreground": ad.AnnData(genes)})
    om.tl.ascend(mdata, "background", "foreground", n_jobs=1, **options)
    return mdata


def matrix(mdata, values="ancestral"):
    names = mdata["foreground"].var_names
    return om.get.ancestral_matrix(mdata, values=values).loc[names, names].fillna(0).to_numpy()


def ancestry(edges, names):
    graph = nx.DiGraph(list(edges))
    graph.add_nodes_from(names)
    return nx.to_numpy_array(nx.transitive_closure(graph, reflexive=None), list(names)) > 0


def average_precision(scores, truth):
    """Tied scores share their precision."""
    _, level, counts = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.bincount(level, truth)
    return hits @ (np.cumsum(hits) / np.cumsum(counts)) / truth.sum()


def off_diagonal(values):
    return values[~np.eye(len(values), dtype=bool)]


def read(folder):
    return (pd.read_csv(folder / f"{n}.csv.gz", index_col=0) for n in ("genotypes", "expression"))


def with_edges(measured, random, p_edge):
    """Standardised values, each with effects of 0.3 to 0.8 from some earlier genes on top."""
    genes = (measured - measured.mean()) / measured.std()
    edges = []
    for place, child in enumerate(genes):
        for parent in genes.columns[:place][random.random(place) < p_edge]:
            effect = random.choice([-1, 1]) * random.uniform(0.3, 0.8)
            genes[child] += effect * genes[parent] / genes[parent].std()
            edges.append((parent, child))
    return genes, ancestry(edges, genes.columns)


def geuvadis(n_genes=40, seeds=range(30)):
    markers, expression = read(DATA / "geuvadis_eqtl")
    positions = pd.DataFrame({"gene": expression.columns, "marker": markers.columns})
    cis = {"positions": positions.assign(chromosome=1, position=positions.index), "cis_window": 0}
    modes = {"default": {}, "cis": cis, "published": {"mode": "published"}}
    rows = {}
    for study, values, p_edge in [
        ("edges on normal scores", ndtri((expression.rank() - 0.5) / len(expression)), 0.05),
        ("edges on raw values", expression, 0.05),
        ("no edges", expression, 0),
    ]:
        counts = {mode: [] for mode in modes}
        for random in map(np.random.default_rng, seeds):
            genes = values.iloc[:, random.permutation(values.shape[1])[:n_genes]]
            truth = np.zeros((n_genes, n_genes), bool)
            if p_edge:
                genes, truth = with_edges(genes, random, p_edge)
            for mode, options in modes.items():
                claims = matrix(fit(markers, genes, **options)) > 0
                counts[mode].append([(claims & truth).sum(), claims.sum(), truth.sum()])
        for mode, runs in counts.items():
            true, claimed, related = np.transpose(runs)
            rows[study, mode] = {
                "precision": pooled(true, claimed),
                "recall": pooled(true, related),
                "false a run": pooled(claimed - true, np.ones(len(runs))),
            }
    show(rows)


def sysgensim():
    folder = DATA / "sysgensim_scale_free"
    markers, genes = read(folder)
    truth = ancestry(pd.read_csv(folder / "edges.csv.gz").itertuples(index=False), genes.columns)
    cis = {"positions": folder / "positions.csv.gz"}
    rows = {}
    for name, options in {
        "default": {},
        "cis within 0 cM": cis | {"cis_window": 0},
        "cis within 2 cM": cis | {"cis_window": 2},
        "cis within 10 cM": cis | {"cis_window": 10},
        "published": {"mode": "published"},
    }.items():
        mdata = fit(markers, genes, **options)
        claims = matrix(mdata) > 0
        rows[name] = {"claims": claims.sum(), "false": (claims & ~truth).sum()}
        if name != "published":
            scores = off_diagonal(matrix(mdata, "probability"))
            rows[name]["average precision"] = (
                f"{average_precision(scores, off_diagonal(truth)):.3f}"
            )
    show(rows)
    print("Recorded for peers:", json.loads((folder / "peers.json").read_text()))


def yeast_tiers(n_genes):
    """The genes in YEASTRACT's pairs, then those that are most strongly linked to a marker."""
    markers, genes = (
        pd.read_csv(YEAST / f"{name}.csv.gz").rename(index=str)
        for name in ("genotypes", "expression")
    )
    z, x = ((table - table.mean()) / table.std() for table in (markers, genes))
    strength = (z.T @ x).abs().max()
    strength[np.unique(pd.read_csv(YEAST / "yeastract_pairs.csv.gz"))] = np.inf
    return markers.astype(np.int8), genes.loc[
        :, genes.columns.isin(strength.nlargest(n_genes).index)
    ]


def yeast():
    markers, genes = yeast_tiers(1045)
    pairs = pd.read_csv(YEAST / "yeastract_pairs.csv.gz")
    source, target = (genes.columns.get_indexer(pairs[end]) for end in pairs)
    truth, scored = np.zeros((2, genes.shape[1], genes.shape[1]), bool)
    truth[source, target] = True
    # Regulators with few known targets say little.
    scored[np.ix_(np.flatnonzero(truth.sum(axis=1) >= 16), np.unique(target))] = True
    np.fill_diagonal(scored, False)
    cis = {
        "positions": YEAST / "gene_positions.csv.gz",
        "background_positions": YEAST / "marker_positions.csv.gz",
        "cis_window": 20_000,
    }
    places = (
        pd.read_csv(cis["positions"], index_col=0).groupby(level=0).first().reindex(genes.columns)
    )
    chromosome, start = places["chromosome"].to_numpy(), places["start"].to_numpy()
    near = (chromosome == chromosome[:, None]) & (np.abs(start - start[:, None]) < 50_000)
    rows = {"chance": {"average precision": truth[scored].mean()}}
    correlation = np.abs(np.corrcoef(genes.T))
    rows["correlation"] = {
        "average precision": average_precision(correlation[scored], truth[scored])
    }
    for name, options in {"default": {}, "cis": cis}.items():
        mdata = fit(markers, genes, **options)
        claims = matrix(mdata) > 0
        rows[name] = {
            "average precision": average_precision(
                matrix(mdata, "probability")[scored], truth[scored]
            ),
            "claims": claims.sum(),
            "in YEASTRACT": (claims & truth).sum(),
            "from its regulators": claims[np.unique(source)].sum(),
            "within 50 kb": (claims & near).sum(),
        }
        print(om.get.summary(mdata))
    show(rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for study in (geuvadis, sysgensim, yeast):
        if study.__name__ in sys.argv[1:] or not sys.argv[1:]:
            study()
