"""Directed acyclic graphs as boolean matrices, indexed [source, target]."""

import numpy as np

from omistat_containers.arrays import Bools, Ints


def closure(edges: Bools) -> Bools:
    """Which nodes reach which."""
    while True:
        wider = edges | _two_steps(edges)
        if np.array_equal(wider, edges):
            return wider
        edges = wider


def reduction(edges: Bools) -> Bools:
    """The edges that no longer path implies."""
    linked = np.flatnonzero(edges.any(axis=0) | edges.any(axis=1))
    block, implied = np.ix_(linked, linked), np.zeros_like(edges)
    implied[block] = _two_steps(closure(edges[block]))
    return edges & ~implied


def topological_order(edges: Bools) -> Ints:
    """Kahn's order, first in, first out. Nodes on or below a cycle are left out."""
    waiting = edges.sum(axis=0)
    order = np.flatnonzero(waiting == 0).tolist()
    for node in order:
        waiting -= edges[node]
        order += np.flatnonzero(edges[node] & (waiting == 0)).tolist()
    return np.array(order, np.int64)


def depths(edges: Bools) -> Ints:
    """The length of the longest path to each node."""
    depth = np.zeros(len(edges), np.int64)
    for node in topological_order(edges):
        depth[edges[node]] = np.maximum(depth[edges[node]], depth[node] + 1)
    return depth


def _two_steps(edges: Bools) -> Bools:
    weights = edges.astype(np.float32)
    return weights @ weights > 0
