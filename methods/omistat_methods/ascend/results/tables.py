"""An ASCEND run as tables, matrices and a graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools
from omistat_containers.errors import InputError, check_choice, optional_import
from omistat_containers.runs import FEATURE
from omistat_containers.selection import Container, as_columns
from omistat_methods.ascend.results.nodes import CLAIMS, RELATIONS, Nodes, readable
from omistat_methods.common.public import public

if TYPE_CHECKING:
    import networkx as nx

_Values = Literal["ancestral", "pvalue", "rule", "sweep", "votes", "stability", "confounded"]


@public
def ascend_df(
    data: Container,
    *,
    relations: str | Sequence[str] = RELATIONS,
    reduced: bool = False,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """ASCEND's verdict on each pair of foreground features, in causal order.

    Parameters
    ----------
    relations
        The pairs to list. The claims are `"ancestor"` (the source is an ancestor of the target)
        and `"non-descendant"` (they are dependent, and the source does not descend from the
        target). The others are `"unrelated"` and `"unresolved"`.
    reduced
        Leave out claims that a longer path of listed claims connects: the transitive reduction.

    Returns
    -------
    A row per pair: `source`, `target`, `relation`, the `rule` and `sweep` that decided it, the
    witnesses' `votes`, and the unadjusted `pvalue` of its last test of independence, which says
    nothing of the direction. After a bootstrap, claims have a `stability` too: the share of
    resamples with a claim in that direction.

    Examples
    --------
    >>> import omistat as om
    >>> mdata = om.sim.two_tier(2000, 30, 8).om.ascend("background", "foreground")
    >>> om.get.ascend_df(mdata).shape
    (28, 7)
    """
    nodes = Nodes.read(data, key, mod)
    return _named(nodes.pairs(as_columns(relations), reduced=reduced), nodes.names)


@public
def ancestral_matrix(
    data: Container,
    *,
    values: _Values = "ancestral",
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """ASCEND's result as a source × target matrix, in causal order.

    An entry is 1 if the row is an ancestor of the column, and 0.5 if it is known only not to
    descend from it. Two zeros mean unrelated, and NaN unresolved.

    Parameters
    ----------
    values
        Another column of `get.ascend_df` to give in this shape, or `"confounded"`: whether the
        pair showed signs of a hidden common cause.
    """
    check_choice("values", values, get_args(_Values))
    nodes = Nodes.read(data, key, mod)
    if values not in nodes.run:
        raise InputError("This run has no bootstrap. Run om.tl.ascend with n_boot=100.")
    matrix = readable(values, nodes.matrix(values))
    return pd.DataFrame(matrix, index=nodes.names, columns=nodes.names)


@public
def ascend_features(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """A row per foreground feature of an ASCEND run, in causal order.

    Returns
    -------
    `position` in that order, `depth` (the longest chain of claims above it), `n_ancestors` and
    `n_descendants` (claims of both kinds), `n_unresolved`, `n_confounded` (partners with which it
    seems to share a hidden cause), `n_background_parents`, and `status`: `"tested"`, `"constant"`
    or `"duplicate"`. The counts describe the whole run.
    """
    nodes = Nodes.read(data, key, mod)
    return nodes.run.frame(FEATURE).iloc[nodes.features]


@public
def ascend_parents(
    data: Container,
    *,
    foreground: bool = False,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """Each foreground feature's background parents: the members of its final Markov blanket.

    A marker stands for all that are in linkage with it.

    Parameters
    ----------
    foreground
        List the members from the foreground too.

    Returns
    -------
    A row per member: `feature`, `parent`, `tier`, and the `partial_correlation` and its `pvalue`
    given the other members. Members were chosen for small p-values, which are not adjusted.
    """
    nodes = Nodes.read(data, key, mod)
    run = nodes.run
    members = pd.DataFrame(
        {
            "variable": run["parent_of"],
            "parent": run["parent_name"],
            "tier": _tiers(run["parent_in_background"]),
            "partial_correlation": run["parent_correlation"],
            "pvalue": run["parent_pvalue"],
        }
    )[run["parent_in_background"] | foreground]
    features = pd.DataFrame({"feature": nodes.names, "variable": run["variable"][nodes.stored]})
    return features.merge(members, on="variable").drop(columns="variable")


@public
def ascend_witnesses(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """The witnesses whose votes decided each claim. Claims by transitivity have none.

    Under R1 the witness is associated with the target until the source is given. Under R2 it is
    associated with the source only once the target is given.

    Returns
    -------
    A row per vote: `source`, `target`, `rule`, `witness`, its `tier`, and the p-values of that
    association before and after, `pvalue_without` and `pvalue_with`.
    """
    nodes = Nodes.read(data, key, mod)
    run = nodes.run
    claims = nodes.pairs(CLAIMS)[["source", "target", "rule"]]
    variable = run["variable"][nodes.stored]
    ends = {f"{end}_variable": variable[claims[end]] for end in ("source", "target")}
    votes = pd.DataFrame(
        {
            "source_variable": run["witness_source"],
            "target_variable": run["witness_target"],
            "witness": run["witness_name"],
            "tier": _tiers(run["witness_in_background"]),
            "pvalue_without": run["witness_pvalue_without"],
            "pvalue_with": run["witness_pvalue_with"],
        }
    )
    table = claims.assign(**ends).merge(votes, on=list(ends)).drop(columns=list(ends))
    return _named(table, nodes.names)


@public
def ascend_statistics(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.Series:
    """An ASCEND run's counts of tests, sizes of conditioning sets, sweeps and convergence."""
    run = Nodes.read(data, key, mod).run
    scalars = {name: run[name] for name, place in run.layout.items() if not place["dims"]}
    return pd.Series(scalars, dtype=object)


@public
def ascend_graph(
    data: Container,
    *,
    relations: str | Sequence[str] = CLAIMS,
    reduced: bool = False,
    key: str | None = None,
    mod: str | None = None,
) -> "nx.DiGraph":
    """ASCEND's claims as a `networkx.DiGraph`, which is acyclic.

    Nodes carry the columns of `get.ascend_features`, and edges those of `get.ascend_df`.

    Parameters
    ----------
    relations
        The claims to include: `"ancestor"`, `"non-descendant"` or both.
    reduced
        Keep only the transitive reduction.
    """
    for relation in as_columns(relations):
        check_choice("relation", relation, CLAIMS)
    networkx = optional_import("networkx", extra="graphs", purpose="Exporting a graph")
    edges = ascend_df(data, relations=relations, reduced=reduced, key=key, mod=mod)
    graph = networkx.from_pandas_edgelist(edges, edge_attr=True, create_using=networkx.DiGraph)
    graph.add_nodes_from(ascend_features(data, key=key, mod=mod).to_dict("index").items())
    return graph


def _named(pairs: pd.DataFrame, names: Array) -> pd.DataFrame:
    return pairs.assign(source=names[pairs["source"]], target=names[pairs["target"]])


def _tiers(in_background: Bools) -> Array:
    return np.where(in_background, "background", "foreground").astype(object)
