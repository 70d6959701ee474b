"""Place an acyclic graph in layers, with few crossings and no edge through a node."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.ascend.graph import depths, topological_order

_ROUNDS = 12
_TALLEST_STACK = 22
_BEND_HEIGHT = 0.45  # the room that a passing edge takes, where a node takes 1


@dataclass(frozen=True)
class Layout:
    """Points are the nodes, followed by a bend for each layer that an edge passes."""

    layer: Ints
    height: Floats
    paths: dict[tuple[int, int], list[int]]
    """The points along each edge."""


def layered(edges: Bools) -> Layout:
    """Lay out each connected part by the barycentre heuristic, and stack the parts in columns."""
    depth = depths(edges)
    for node in topological_order(edges)[::-1]:
        if edges[node].any() and not edges[:, node].any():
            depth[node] = depth[edges[node]].min() - 1
    _, components = scipy.sparse.csgraph.connected_components(edges, directed=False)
    layers, parts, paths = depth.tolist(), components.tolist(), {}
    for source, target in np.argwhere(edges).tolist():
        passed = range(layers[source] + 1, layers[target])
        paths[source, target] = [source, *range(len(layers), len(layers) + len(passed)), target]
        layers += passed
        parts += [parts[source]] * len(passed)
    layer, part = np.array(layers, np.int64), np.array(parts, np.int64)
    room = np.where(np.arange(len(layer)) < len(edges), 1, _BEND_HEIGHT)
    steps = [step for path in paths.values() for step in pairwise(path)]
    links = np.array(steps, np.int64).reshape(-1, 2)
    height, top, left, right = np.zeros(len(layer)), 0.0, 0, 0
    for label in np.argsort(-np.bincount(components), kind="stable"):
        inside = part == label
        columns = [np.flatnonzero(inside & (layer == at)) for at in np.unique(layer[inside])]
        _untangle(columns, links[inside[links[:, 0]]], room, height)
        if top and top + np.ptp(height[inside]) > max(_TALLEST_STACK, height.max()):
            top, left = 0.0, right
        height[inside] += top - height[inside].min()
        layer[inside] += left - layer[inside].min()
        top, right = height[inside].max() + 1, max(right, layer[inside].max() + 1)
    return Layout(layer, height, paths)


def _untangle(columns: list[Ints], links: Ints, room: Floats, height: Floats) -> None:
    """Sort each layer by the mean height of its neighbours, going right and left in turn."""
    for turn in range(_ROUNDS + 1):
        origins, ends = links.T[:: -1 if turn % 2 else 1]
        degree = np.bincount(ends, minlength=len(height))
        for points in columns[:: -1 if turn % 2 else 1]:
            total = np.bincount(ends, height[origins], minlength=len(height))[points]
            wanted = np.where(degree[points], total / np.maximum(degree[points], 1), height[points])
            ordered = points[np.lexsort((height[points], wanted))]
            stacked = np.cumsum(room[ordered]) - room[ordered] / 2
            height[ordered] = stacked - room[ordered].sum() / 2
