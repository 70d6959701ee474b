"""Trees, which are kept as Newick text in `uns["tree"]`."""

import io
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pandas as pd

from omistat_containers.errors import InputError, counted, listing, optional_import
from omistat_containers.ids import match
from omistat_containers.readers.qiime2 import unpacked
from omistat_containers.readers.source import FilePath, opened

_Node = TypeVar("_Node")


def is_newick_text(tree: FilePath) -> bool:
    """Whether a tree is given as itself, not as a path."""
    return isinstance(tree, str) and "(" in tree and tree.rstrip().endswith(";")


def read_tree(tree: FilePath, features: pd.Index) -> str:
    """A tree from a file or Newick text, pruned to the features, all of which it must have."""
    if is_newick_text(tree):
        return _pruned(str(tree), features)
    with opened(tree) as source, unpacked(source, "tree").text() as stream:
        return _pruned(stream.read(), features)


def parse_tree(newick: str) -> Any:
    """The root, as a scikit-bio `TreeNode`."""
    skbio = optional_import("skbio", extra="trees", purpose="Reading trees")
    try:
        text = io.StringIO(newick)
        return skbio.TreeNode.read(text, "newick", convert_underscores=False, verify=False)
    except (skbio.io.NewickFormatError, ValueError) as error:
        raise InputError(f"The tree is not valid Newick text: {error}") from error


def newick_text(
    root: _Node,
    children: Callable[[_Node], Sequence[_Node]],
    name: Callable[[_Node], str],
    length: Callable[[_Node], float | None],
) -> str:
    """Write a tree of any depth. Tips with spaces or underscores are quoted, and so keep them."""
    parts: list[str] = []
    stack: list[_Node | str] = [";", root]
    while stack:
        if isinstance(node := stack.pop(), str):
            parts.append(node)
            continue
        branch = "" if (size := length(node)) is None else f":{float(size)!r}"
        if below := children(node):
            parts.append("(")
            stack.append(f"){branch}")
            stack += [item for child in reversed(below) for item in (",", child)][1:]
        else:
            plain = re.fullmatch(r"[A-Za-z0-9.-]+", label := name(node))
            parts.append((label if plain else "'" + label.replace("'", "''") + "'") + branch)
    return "".join(parts)


def _pruned(text: str, features: pd.Index) -> str:
    tree = parse_tree(text)
    tips: list[Any] = [tip for tip in tree.tips() if tip.name]
    names = pd.Index([tip.name for tip in tips], dtype=object)
    # Newick's underscore may stand for a space, and ape writes a dash for the signs it cannot hold.
    as_written = features.str.replace(r"\s", "_", regex=True).str.replace(
        "[,:;()]", "-", regex=True
    )
    spelled = as_written.where(as_written.isin(names) & ~features.isin(names), features)
    if not names.is_unique:
        raise InputError(f"The tree has duplicate tips: {listing(names[names.duplicated()])}.")
    positions = match(spelled if spelled.is_unique else features, names, "the table and the tree")
    if len(lacking := features[positions < 0]):
        raise InputError(
            f"The tree lacks {counted(len(lacking), 'feature')}: {listing(lacking)}.",
            "Use the tree built for this table, or remove these features first.",
        )
    kept = {id(tips[at]): feature for at, feature in zip(positions, features, strict=True)}
    for node in tree.postorder():
        if any(id(child) in kept for child in node.children):
            kept[id(node)] = ""
    return newick_text(
        tree,
        lambda node: [child for child in node.children if id(child) in kept],
        lambda node: kept[id(node)],
        lambda node: node.length,
    )
