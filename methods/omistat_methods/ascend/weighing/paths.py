"""From the probabilities of direct links to those of ancestry, and their q-values."""

import numpy as np

from omistat_containers.arrays import Bools, Floats

LIKELY = 0.5
"""A link starts a path, and an ancestor becomes a witness or a claim, above this probability."""

_DECIMALS = 11  # probabilities that agree so far are tied, whatever the order of the sums


def follow_paths(probability: Floats, pvalue: Floats) -> Bools:
    """Raise links' probabilities, in place, to those of paths. Returns where a path did so.

    Likely links are joined strongest first and without cycles, and a path is as probable as the
    product of its links. Equal links go by their `pvalue`, so that column order does not matter.
    """
    links = np.nonzero(probability > LIKELY)
    order = np.lexsort((pvalue[links], -probability[links].round(_DECIMALS)))
    nodes, ends = np.unique(np.array(links), return_inverse=True)
    path = np.eye(len(nodes))
    for a, b in ends.reshape(2, -1).T[order].tolist():
        if path[b, a] > 0:
            probability[nodes[a], nodes[b]] /= 2
            continue
        above, below = np.flatnonzero(path[:, a])[:, None], np.flatnonzero(path[b])
        through = path[above, a] * path[b, below] * probability[nodes[a], nodes[b]]
        path[above, below] = np.maximum(path[above, below], through)
    np.fill_diagonal(path, 0)
    sources, targets = np.nonzero(path)
    cells, by_path = (nodes[sources], nodes[targets]), np.zeros(probability.shape, bool)
    by_path[cells] = path[sources, targets] > probability[cells]
    probability[cells] = np.maximum(probability[cells], path[sources, targets])
    return by_path


def qvalues(probability: Floats) -> Floats:
    """The expected false share among the pairs that are at least as probable.

    It is at least half the pair's own chance of error, so that sure claims cannot carry weak ones.
    """
    possible = probability > 10.0**-_DECIMALS
    errors = (1 - probability[possible]).round(_DECIMALS)
    errors, level, counts = np.unique(errors, return_inverse=True, return_counts=True)
    shares = np.cumsum(errors * counts) / np.cumsum(counts)
    n_pairs = probability.size - len(probability)
    qvalue = np.full(probability.shape, max(1 - probability.sum() / n_pairs, 1 / 2))
    qvalue[possible] = np.maximum(shares, errors / 2)[level]
    return qvalue
