"""An ASCEND run as tables, matrices and a graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools
from omistat_containers.errors import InputError, optional_import
from omistat_containers.messages import Argument
from omistat_containers.runs import FEATURE, Variable
from omistat_containers.selection import Container, as_columns
from omistat_methods.ascend.results.nodes import CLAIMS, RELATIONS, Claim, Nodes, Relation, readable
from omistat_methods.ascend.tool import variables as v
from omistat_methods.common.public import public

if TYPE_CHECKING:
    import networkx as nx

_Values = Literal[
    "ancestral",
    "probability",
    "qvalue",
    "pvalue",
    "rule",
    "sweep",
    "votes",
    "stability",
    "confounded",
]
_MATRICES = (
    v.ANCESTRAL,
    v.PROBABILITY,
    v.QVALUE,
    v.PVALUE,
    v.RULE,
    v.SWEEP,
    v.VOTES,
    v.STABILITY,
    v.CONFOUNDED,
)


@public
def ascend_df(
    data: Container,
    *,
    relations: Relation | Sequence[Relation] = RELATIONS,
    reduced: bool = False,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """ASCEND's verdict on each pair of foreground features, in causal order.

    Parameters
    ----------
    relations
        The pairs to list. `"ancestor"` is the claim that the source causes the target, perhaps
        through others. `"confounded"` pairs are linked by a hidden cause only, `"unrelated"` ones
        show no link, and the rest are `"unresolved"`. The published mode has no `"confounded"`,
        but a weaker claim, `"non-descendant"`: the target does not cause the source.
    reduced
        Leave out claims that a longer path of listed claims connects: the transitive reduction.

    Returns
    -------
    A row per pair, in its more probable direction:

    `source`, `target`, `relation`
        The pair and its verdict.
    `probability`, `qvalue`
        That the source is an ancestor of the target, and the estimated share of false claims
        among the pairs that are at least as probable. The published mode has neither.
    `rule`, `sweep`, `votes`
        Whether a claim rests on witnesses (`"R1"`) or on a path (`"transitivity"`), the last round
        to look at the pair, and the number of witnesses.
    `pvalue`
        Of the pair's correlation given its witnesses, unadjusted. It says nothing of direction.
    `stability`
        After a bootstrap, the share of resamples that make the claim too.

    Examples
    --------
    >>> import omistat as om
    >>> mdata = om.sim.two_tier(2000, 30, 8).om.ascend("background", "foreground")
    >>> om.get.ascend_df(mdata).shape
    (28, 9)
    """
    nodes = Nodes.read(data, key, mod)
    return nodes.named(nodes.pairs(nodes.having(as_columns(relations)), reduced=reduced))


@public
def ancestral_matrix(
    data: Container,
    *,
    values: _Values = "ancestral",
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """ASCEND's result as a source × target matrix, in causal order.

    An entry is 1 if the row is an ancestor of the column. Two zeros mean unrelated or
    confounded, and NaN unresolved. In published mode, 0.5 marks a non-descendant.

    Parameters
    ----------
    values
        Another column of `get.ascend_df` to give in this shape, such as `"probability"`, or
        `"confounded"`: whether a hidden common cause links the pair.
    """
    nodes = Nodes.read(data, key, mod)
    variable = next(matrix for matrix in _MATRICES if matrix.name == values)
    if variable not in nodes.run:
        cause, remedy = "probabilities", Argument("mode", "robust", of="tl.ascend")
        if variable == v.STABILITY:
            cause, remedy = "bootstrap", Argument("n_boot", 100, of="tl.ascend")
        raise InputError(f"This run has no {cause}.", ("Run ", remedy, "."), argument="values")
    matrix = readable(variable, nodes.matrix(variable))
    return pd.DataFrame(matrix, index=nodes.names, columns=nodes.names, copy=True)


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
            "variable": run[v.PARENT_OF],
            "parent": run[v.PARENT_NAME],
            "tier": _tiers(run[v.PARENT_IN_BACKGROUND]),
            "partial_correlation": run[v.PARENT_CORRELATION],
            "pvalue": run[v.PARENT_PVALUE],
        }
    )[run[v.PARENT_IN_BACKGROUND] | foreground]
    features = pd.DataFrame({"feature": nodes.names, "variable": run[v.STAND_IN][nodes.stored]})
    return features.merge(members, on="variable").drop(columns="variable")


@public
def ascend_witnesses(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """The source's witnesses for each claim. Claims by transitivity have none.

    Under R1 the source weakens the witness's association with the target; with measurement error
    it does not remove it. Under R2, in published mode, the witness is associated with the source
    only once the target is given.

    Returns
    -------
    A row per witness: `source`, `target`, `rule`, `witness`, its `tier`, and the p-values of that
    association before and after, `pvalue_without` and `pvalue_with`.
    """
    nodes = Nodes.read(data, key, mod)
    run = nodes.run
    claims = nodes.pairs(nodes.having(CLAIMS))[["source", "target", "rule"]]
    variable = run[v.STAND_IN][nodes.stored]
    ends = {f"{end}_variable": variable[claims[end]] for end in ("source", "target")}
    votes = pd.DataFrame(
        {
            "source_variable": run[v.WITNESS_SOURCE],
            "target_variable": run[v.WITNESS_TARGET],
            "witness": run[v.WITNESS_NAME],
            "tier": _tiers(run[v.WITNESS_IN_BACKGROUND]),
            "pvalue_without": run[v.WITNESS_PVALUE_WITHOUT],
            "pvalue_with": run[v.WITNESS_PVALUE_WITH],
        }
    )
    table = claims.assign(**ends).merge(votes, on=list(ends)).drop(columns=list(ends))
    return nodes.named(table)


@public
def ascend_statistics(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.Series:
    """An ASCEND run's counts of features and tests, its sweeps or rounds, and convergence."""
    run = Nodes.read(data, key, mod).run
    scalars: dict[str, object] = {
        name: run[Variable(name)] for name, place in run.layout.items() if not place["dims"]
    }
    return pd.Series(scalars, dtype=object)


@public
def ascend_graph(
    data: Container,
    *,
    relations: Claim | Sequence[Claim] = CLAIMS,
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
    networkx = optional_import("networkx", extra="graphs", purpose="Exporting a graph")
    edges = ascend_df(data, relations=relations, reduced=reduced, key=key, mod=mod)
    graph = networkx.from_pandas_edgelist(edges, edge_attr=True, create_using=networkx.DiGraph)
    graph.add_nodes_from(ascend_features(data, key=key, mod=mod).to_dict("index").items())
    return graph


def _tiers(in_background: Bools) -> Array:
    return np.where(in_background, "background", "foreground").astype(object)
