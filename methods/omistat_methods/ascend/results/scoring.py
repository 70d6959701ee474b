"""The true ancestry of a simulation, and an estimate's accuracy against it."""

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.errors import InputError, listing
from omistat_containers.messages import Argument, Function
from omistat_containers.selection import Container, check_unique
from omistat_methods.ascend.graph import closure, topological_order
from omistat_methods.ascend.results.tables import ancestral_matrix
from omistat_methods.common.public import public

TRUE_ADJACENCY, TRUE_ANCESTRAL = "true_adjacency", "true_ancestral"


@public
def true_ancestral(sim: Container | pd.DataFrame) -> pd.DataFrame:
    """The true ancestry: 1 where the row is an ancestor of the column, in causal order.

    Parameters
    ----------
    sim
        The result of `om.sim.two_tier`, or a parent × child adjacency matrix.
    """
    adjacency = _square(sim if isinstance(sim, pd.DataFrame) else _simulated_truth(sim), "sim")
    ancestors = closure(adjacency.fillna(0).to_numpy() != 0)
    if (cyclic := ancestors.diagonal()).any():
        raise InputError(f"The graph has a cycle through {listing(adjacency.index[cyclic])}.")
    order = topological_order(ancestors)
    matrix = np.where(np.eye(len(order)), np.nan, ancestors[np.ix_(order, order)])
    return pd.DataFrame(matrix, index=adjacency.index[order], columns=adjacency.index[order])


@public
def evaluate_ancestral(
    estimate: Container | pd.DataFrame, truth: Container | pd.DataFrame
) -> pd.Series:
    """Score an ancestral matrix over ordered pairs. Claims of both kinds count as positive.

    Parameters
    ----------
    estimate
        A matrix as from `get.ancestral_matrix`, or a container with one ASCEND run.
    truth
        A matrix as from `get.true_ancestral`, or the simulation. Features are matched by name.

    Returns
    -------
    `tp`, `fp`, `fn`, `tn`, `unresolved`, `precision`, `recall` and `f1`, which leave unresolved
    pairs out; `strict_recall` and `strict_f1`, which count them as misses;
    `orientation_accuracy`, the share of claims on related pairs that point the right way; and
    `coverage`, the share of pairs resolved. A ratio without a denominator is NaN.

    Examples
    --------
    >>> import omistat as om
    >>> truth = om.get.true_ancestral(om.sim.two_tier(100, 5, 12))
    >>> float(om.get.evaluate_ancestral(truth, truth)["strict_f1"])
    1.0
    """
    if not isinstance(estimate, pd.DataFrame):
        estimate = ancestral_matrix(estimate)
    estimate = _square(estimate, "estimate")
    truth = _square(truth if isinstance(truth, pd.DataFrame) else true_ancestral(truth), "truth")
    if len(absent := estimate.index.difference(truth.index)):
        raise InputError(f"The truth lacks features of the estimate: {listing(absent)}.")
    values, pairs = estimate.to_numpy(), ~np.eye(len(estimate), dtype=bool)
    related = pairs & (truth.loc[estimate.index, estimate.index].to_numpy() > 0)
    claimed, denied = pairs & (values > 0), pairs & (values == 0)
    tp, fp = np.sum(claimed & related), np.sum(claimed & ~related)
    fn, tn = np.sum(denied & related), np.sum(denied & ~related)
    resolved = claimed | denied
    scores = {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "unresolved": np.sum(pairs & ~resolved),
        "precision": _ratio(tp, tp + fp),
        "recall": _ratio(tp, tp + fn),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn) if tp else np.nan,
        "strict_recall": _ratio(tp, related.sum()),
        "strict_f1": _ratio(2 * tp, claimed.sum() + related.sum()),
        "orientation_accuracy": _ratio(tp, np.sum(claimed & (related | related.T))),
        "coverage": _ratio(np.sum(resolved | resolved.T), pairs.sum()),
    }
    return pd.Series(scores, dtype=float)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def _simulated_truth(sim: Container) -> pd.DataFrame:
    """The stored closure, which keeps paths through features that were sliced away."""
    for adata in sim.mod.values() if isinstance(sim, MuData) else [sim]:
        if isinstance(adata, AnnData) and TRUE_ANCESTRAL in adata.varp:
            names = adata.var_names.to_numpy(object)
            return pd.DataFrame(np.asarray(adata.varp[TRUE_ANCESTRAL]), names, names)
    raise InputError(
        "There is no true graph here.",
        ("Pass the result of ", Function("sim.two_tier"), "."),
        "An adjacency matrix, as a DataFrame, works too.",
    )


def _square(matrix: pd.DataFrame, argument: str) -> pd.DataFrame:
    """As numbers, with the columns in the order of the rows."""
    check_unique(matrix.index, "feature")
    subject = Argument(argument, bare=True)
    if len(matrix.columns) != len(matrix) or set(matrix.columns) != set(matrix.index):
        raise InputError((subject, " must name the same features in its rows and its columns."))
    try:
        return matrix[matrix.index].astype(float)
    except ValueError as error:
        raise InputError((subject, f" must hold numbers: {error}.")) from error
