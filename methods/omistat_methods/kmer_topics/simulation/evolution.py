"""Random trees, and sequences that evolve along them."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.kmer_topics.counting.words import Letters

_MEAN_INDEL_LENGTH = 3
_ISLAND_LENGTH = 3000  # a few genes


@dataclass(frozen=True)
class Tree:
    """A rooted tree. Node 0 is the root, and each node comes after its parent."""

    parents: Ints
    lengths: Floats
    """Of the branch above each node, in substitutions a site."""
    tips: dict[str, int]
    """Each genome's node."""

    def depths(self) -> Floats:
        """Each node's distance from the root."""
        depths = np.zeros(len(self.parents))
        for node in range(1, len(depths)):
            depths[node] = depths[self.parents[node]] + self.lengths[node]
        return depths

    def children(self) -> list[list[int]]:
        """Each node's children."""
        children: list[list[int]] = [[] for _ in self.parents]
        for node in range(1, len(children)):
            children[self.parents[node]].append(node)
        return children

    def leaves(self) -> list[int]:
        """The tips' nodes from top to bottom, as drawn without crossings."""
        children, stack, order = self.children(), [0], []
        while stack:
            node = stack.pop()
            stack += reversed(children[node])
            if not children[node]:
                order.append(node)
        return order

    @property
    def newick(self) -> str:
        """The tree in Newick format."""
        text = {node: "'" + name.replace("'", "''") + "'" for name, node in self.tips.items()}
        for node, children in reversed(list(enumerate(self.children()))):
            if children:
                branches = (f"{text.pop(child)}:{self.lengths[child]:.8g}" for child in children)
                text[node] = f"({','.join(branches)})"
        return text[0] + ";"


def yule_tree(names: list[str], height: float, rng: np.random.Generator) -> Tree:
    """An ultrametric pure-birth tree, without a split in the last tenth of its height."""
    n_tips = len(names)
    waits = rng.exponential(1 / np.arange(2, n_tips + 1))
    splits = 0.9 * height * (np.cumsum(waits) - waits) / (waits.sum() or 1)
    parents, depths, living = [0], np.full(2 * n_tips - 1, float(height)), [0]
    for time in splits:
        node = living.pop(rng.integers(len(living)))
        depths[node] = time
        living += [len(parents), len(parents) + 1]
        parents += [node, node]
    lengths = depths - depths[parents]
    leaves = Tree(np.array(parents), lengths, {}).leaves()
    return Tree(np.array(parents), lengths, dict(zip(names, leaves, strict=True)))


def evolve(
    root: Letters, tree: Tree, indel_rate: float, rng: np.random.Generator
) -> dict[str, Letters]:
    """Each tip's bases (0 to 3) under the Jukes-Cantor model, with short indels."""
    sequences = [root]
    for parent, length in zip(tree.parents[1:], tree.lengths[1:], strict=True):
        bases = sequences[parent].copy()
        substitute(bases, 0.75 * -np.expm1(-4 * length / 3), rng)
        sequences.append(_with_indels(bases, indel_rate * length, rng))
    return {name: sequences[node] for name, node in tree.tips.items()}


def substitute(bases: Letters, probability: float, rng: np.random.Generator) -> None:
    """Change each base of a vector, with this probability, to one of the other three."""
    sites = rng.choice(len(bases), rng.binomial(len(bases), probability), False, shuffle=False)
    sites = sites[bases[sites] < 4]
    bases[sites] = (bases[sites] + rng.integers(1, 4, len(sites))) % 4


def strain_of(bases: Letters, identity: float, islands: float, rng: np.random.Generator) -> Letters:
    """A sequence of the same length, with substitutions, and foreign islands in a share of it."""
    strain = bases.copy()
    substitute(strain, 1 - identity, rng)
    replaced = rng.random(-(-len(bases) // _ISLAND_LENGTH)) < islands
    sites = np.flatnonzero(np.repeat(replaced, _ISLAND_LENGTH)[: len(bases)])
    strain[sites] = rng.integers(4, size=len(sites))
    return strain


def _with_indels(bases: Letters, rate: float, rng: np.random.Generator) -> Letters:
    def events() -> tuple[Ints, Ints]:
        n_events = rng.poisson(len(bases) * rate / 2)
        return rng.integers(len(bases), size=n_events), rng.geometric(
            1 / _MEAN_INDEL_LENGTH, n_events
        )

    kept = np.ones(len(bases), bool)
    for site, length in zip(*events(), strict=True):
        kept[site : site + length] = False
    sites = np.repeat(*events())
    inserted = np.insert(bases, sites, rng.integers(4, size=len(sites)))
    return inserted[np.insert(kept, sites, True)] if kept.any() else inserted
