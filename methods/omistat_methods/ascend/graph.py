"""Directed acyclic graphs as boolean matrices, indexed [source, target]."""

import numpy as np

from omistat_containers.arrays import Array, Bools, Ints
from omistat_methods.common.kernels import kernel


def closure(edges: Bools) -> Bools:
    """Which nodes reach which."""
    while True:
        wider = edges | _two_steps(edges)
        if np.array_equal(wider, edges):
            return wider
        edges = wider


def reduction(edges: Bools) -> Bools:
    """The edges that no longer path implies."""
    return edges & ~_two_steps(closure(edges))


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
        depth[node] = depth[edges[:, node]].max(initial=-1) + 1
    return depth


def as_bits(edges: Bools) -> Array:
    """Each node's targets as a set of 64-bit words."""
    padded = np.zeros((len(edges), -(-len(edges) // 64) * 64), bool)
    padded[:, : len(edges)] = edges
    return np.packbits(padded, axis=1, bitorder="little").view(np.int64)


@kernel
def set_edge(bits: Ints, source: int, target: int, value: bool) -> None:
    """Add or remove an edge."""
    bits[source, target >> 6] &= ~(1 << (target & 63))
    bits[source, target >> 6] |= value << (target & 63)


@kernel
def has_detour(bits: Ints, source: int, target: int) -> bool:
    """Whether a path of two or more edges leads from `source` to `target`."""
    seen, stack = np.zeros(bits.shape[1], np.int64), np.empty(len(bits), np.int64)
    seen[target >> 6] = 1 << (target & 63)
    stack[0], height = source, 1
    while height:
        height -= 1
        node = stack[height]
        if node != source and bits[node, target >> 6] >> (target & 63) & 1:
            return True
        for word in range(len(seen)):
            new = bits[node, word] & ~seen[word]
            seen[word] |= new
            for bit in range(64 if new else 0):
                if new >> bit & 1:
                    stack[height] = 64 * word + bit
                    height += 1
    return False


def _two_steps(edges: Bools) -> Bools:
    weights = edges.astype(np.float32)
    return weights @ weights > 0
