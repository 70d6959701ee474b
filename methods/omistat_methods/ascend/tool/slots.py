"""Arrange a finished search as the variables of a stored run."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from omistat_containers.arrays import Array, Floats, Ints
from omistat_containers.runs import FEATURE, OTHER_FEATURE
from omistat_methods.ascend.discovery import Discovery
from omistat_methods.ascend.graph import depths, topological_order
from omistat_methods.ascend.search import Search
from omistat_methods.ascend.verdicts import RULES

_NODES = ("node", "other_node")


def arrange(
    found: Discovery,
    stability: Floats | None,
    stand_ins: Ints,
    features: pd.Index,
    variable_names: Array,
) -> dict[str, Any]:
    """`stand_ins` gives each feature's variable in the search: copies share one, constants -1."""
    search, parents = found.search, found.parents
    matrices = search.verdicts._asdict() | {"confounded": found.confounded}
    if stability is not None:
        matrices["stability"] = stability
    matrices = {name: _per_feature(values, stand_ins) for name, values in matrices.items()}
    claims = matrices["ancestral"] > 0
    order = topological_order(claims)
    position = np.empty(len(order), np.int64)
    position[order] = np.arange(1, len(order) + 1)
    n_searched = len(search.blankets)
    copied = np.bincount(stand_ins + 1)[stand_ins + 1] > 1
    n_parents = np.bincount(parents.child[parents.parent >= n_searched], minlength=n_searched)
    witnesses = search.witnesses()
    per_feature = {
        "position": position,
        "depth": depths(claims),
        "n_ancestors": claims.sum(axis=0),
        "n_descendants": claims.sum(axis=1),
        "n_unresolved": np.isnan(matrices["ancestral"]).sum(axis=0) - 1,
        "n_confounded": matrices["confounded"].sum(axis=0),
        "n_background_parents": np.where(stand_ins < 0, 0, n_parents[stand_ins]),
        "status": np.select([stand_ins < 0, copied], ["constant", "duplicate"], "tested"),
    }
    per_parent = {
        "parent_of": parents.child,
        "parent_name": variable_names[parents.parent],
        "parent_in_background": parents.parent >= n_searched,
        "parent_correlation": parents.correlation,
        "parent_pvalue": parents.pvalue,
    }
    per_witness = {
        "witness_source": witnesses.source,
        "witness_target": witnesses.target,
        "witness_name": variable_names[witnesses.witness],
        "witness_in_background": witnesses.witness >= n_searched,
        "witness_pvalue_without": witnesses.pvalue_without,
        "witness_pvalue_with": witnesses.pvalue_with,
    }
    return {
        "claims": (
            (FEATURE, OTHER_FEATURE),
            sparse.coo_array(np.where(claims, matrices["ancestral"], 0)),
        ),
        **{name: (FEATURE, values) for name, values in per_feature.items()},
        **{dim: (dim, features.to_numpy(object)[order]) for dim in _NODES},
        "variable": ("node", stand_ins[order]),
        **{name: (_NODES, values[np.ix_(order, order)]) for name, values in matrices.items()},
        "rule_name": ("rule_code", RULES),
        **{name: ("parent", values) for name, values in per_parent.items()},
        **{name: ("witness", values) for name, values in per_witness.items()},
        **_test_statistics(search),
        "n_confounded_pairs": found.confounded.sum() // 2,
        "n_guarded_features": search.wary.sum(),
    }


def _per_feature(values: Array, stand_ins: Ints) -> Array:
    """Copies take their stand-in's verdicts; a pair of copies, or with a constant, has none."""
    known = stand_ins >= 0
    tested = known & known[:, None] & (stand_ins != stand_ins[:, None])
    blank = np.nan if values.dtype.kind == "f" else 0
    return np.where(tested, values[np.ix_(stand_ins, stand_ins)], blank).astype(values.dtype)


def _test_statistics(search: Search) -> dict[str, float]:
    statistics: dict[str, float] = {"n_sweeps": search.n_sweeps, "converged": search.converged}
    every = np.sum(list(search.tests.values()), axis=0)
    for kind, tests in search.tests.items():
        statistics[f"n_{kind}_tests"] = tests.sum()
    statistics["n_tests"] = every.sum()
    for prefix, tests in (("", every), ("pair_", search.tests["pair"])):
        statistics[f"mean_{prefix}condition_size"] = tests @ np.arange(len(tests)) / tests.sum()
        statistics[f"max_{prefix}condition_size"] = np.flatnonzero(tests).max()
    return statistics
