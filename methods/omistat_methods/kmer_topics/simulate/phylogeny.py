"""Simulate related genomes."""

import io
from pathlib import Path

import numpy as np

from omistat_containers.errors import InputError, check_number, check_size, counted, optional_import
from omistat_containers.messages import Argument
from omistat_methods.common.public import public
from omistat_methods.common.simulation import numbered
from omistat_methods.common.tasks import Rng, generator
from omistat_methods.kmer_topics.counting.words import ALPHABET
from omistat_methods.kmer_topics.simulation.evolution import Tree, evolve, yule_tree


class Genomes(dict[str, str]):
    """Sequences by name, and the `tree` that they evolved along."""

    tree: Tree

    def write_fasta(self, path: str | Path) -> Path:
        """Write a record for each genome; the suffix `.gz` compresses the file."""
        from xopen import xopen

        with xopen(path, "w", threads=0, encoding="utf-8") as file:
            file.writelines(f">{name}\n{sequence}\n" for name, sequence in self.items())
        return Path(path)

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'genome')}, {sum(map(len, self.values())):,} bases in all>"


@public
def genomes(
    n_genomes: int = 12,
    length: int = 25_000,
    *,
    height: float = 0.1,
    indel_rate: float = 0.05,
    tree: str | Path | None = None,
    rng: Rng = 0,
) -> Genomes:
    """Evolve a random sequence down a tree, with substitutions and short indels.

    Parameters
    ----------
    n_genomes
        The number of tips of the random (Yule) tree.
    length
        The ancestor's length in bases.
    height
        Substitutions a site from the root to each tip: 0.1 gives species, 0.01 strains.
    indel_rate
        Insertions and deletions for each substitution. Their mean length is three bases.
    tree
        Your own tree, as Newick text or a file, instead of `n_genomes` and `height`. Branch
        lengths are substitutions a site.

    Returns
    -------
    A dictionary of sequences by name, with the attribute `tree` (see `tree.newick` and
    `pl.genome_tree`) and the method `write_fasta`.

    Examples
    --------
    >>> import omistat as om
    >>> om.sim.genomes(3, 1000, indel_rate=0)
    <3 genomes, 3,000 bases in all>
    """
    check_number("n_genomes", n_genomes, 1, 100_000, whole=True)
    check_number("length", length, 1, whole=True)
    check_number("height", height, 0, 10)
    check_number("indel_rate", indel_rate, 0, 1)
    random = generator(rng)
    made = Genomes()
    names = list(numbered("genome", n_genomes))
    made.tree = yule_tree(names, height, random) if tree is None else _read_tree(tree)
    check_size("The genomes", 2 * len(made.tree.parents) * length, "Ask for fewer or shorter ones.")
    root = random.integers(4, size=length, dtype=np.uint8)
    for name, bases in evolve(root, made.tree, indel_rate, random).items():
        made[name] = ALPHABET[bases].tobytes().decode()
    return made


def _read_tree(tree: str | Path) -> Tree:
    skbio = optional_import("skbio", extra="trees", purpose="Reading a tree")
    try:
        text = tree if isinstance(tree, str) and ";" in tree else Path(tree).read_text("utf-8")
        root = skbio.TreeNode.read(io.StringIO(text), "newick", convert_underscores=False)
    except (OSError, skbio.io.FileFormatError) as error:
        cause = Argument("tree", bare=True), f" must be Newick text or the path of it: {error}"
        raise InputError(cause, argument="tree") from error
    nodes = list(root.preorder())
    number = {id(node): i for i, node in enumerate(nodes)}
    lengths = np.array([0, *(node.length for node in nodes[1:])], float)
    tips = {node.name: i for i, node in enumerate(nodes) if node.is_tip() and node.name}
    if len(tips) < sum(node.is_tip() for node in nodes):
        raise InputError("Each tip of the tree needs a name of its own.")
    if not ((lengths >= 0) & (lengths <= 10)).all():
        raise InputError("Each branch of the tree needs a length of 0 to 10 substitutions a site.")
    return Tree(np.array([0, *(number[id(node.parent)] for node in nodes[1:])]), lengths, tips)
