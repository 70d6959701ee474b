"""Use the tree in `uns["tree"]`, which is Newick text."""

from collections.abc import Mapping
from operator import attrgetter

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, listing
from omistat_containers.messages import Argument
from omistat_containers.readers.newick import newick_text, parse_tree
from omistat_containers.selection import check_unique


def tree_of_tips(newick: str, names: Mapping[str, str]) -> str:
    """The tree that joins those of the tips that it has, under new names."""
    tree = parse_tree(newick)
    if not (tips := {tip.name for tip in tree.tips()} & names.keys()):
        raise InputError(
            f"The tree has none of the features, such as {listing(names, 3)}.",
            "Use the tree built for this table.",
        )
    return newick_text(
        tree.shear(tips), attrgetter("children"), lambda tip: names[tip.name], attrgetter("length")
    )


def branches(adata: AnnData, taxa: pd.Index) -> tuple[sparse.csc_array, Floats]:
    """Which taxa lie below each branch of the tree that joins them, and the branches' lengths."""
    newick = adata.uns.get("tree")
    if not isinstance(newick, str):
        raise InputError(
            "UniFrac needs a tree.", ("Add one with ", Argument("tree", of="io.read"), ".")
        )
    tree = parse_tree(newick)
    tips = pd.Index([tip.name for tip in tree.tips()])
    check_unique(tips[tips.isin(taxa)], "tree tip")
    if len(absent := taxa.difference(tips)):
        raise InputError(
            f"The tree lacks {listing(absent)}.",
            "Use the tree built for this table.",
            ("Or leave these taxa out with ", Argument("mask_var"), "."),
        )
    # In postorder the tips below a node are consecutive, and end with the last one seen.
    positions = taxa.get_indexer(tips)
    seen = np.cumsum(positions >= 0)
    sizes: dict[int, int] = {}
    tip, spans, lengths = -1, [], []
    for node in tree.postorder(include_self=False):
        tip += node.is_tip()
        below = [sizes[id(child)] for child in node.children] or [int(positions[tip] >= 0)]
        sizes[id(node)] = size = sum(below)
        if 0 < size < len(taxa):
            spans.append(np.arange(seen[tip] - size, seen[tip]))
            lengths.append(node.length)
    if None in lengths or not any(lengths) or min(lengths) < 0:
        raise InputError("UniFrac needs a length, not negative, on every branch of the tree.")
    rows = positions[positions >= 0][np.concatenate(spans)]
    starts = np.cumsum([0, *map(len, spans)])
    below_branch = sparse.csc_array((np.ones(len(rows)), rows, starts), (len(taxa), len(spans)))
    return below_branch, np.array(lengths, float)
