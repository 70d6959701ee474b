"""What an ASCEND run stores, and how an analysis becomes that."""

from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.runs import FEATURE, OTHER_FEATURE, Variable
from omistat_methods.ascend.ancestry import RULES, Ancestry
from omistat_methods.ascend.graph import depths, topological_order
from omistat_methods.common.feature_tests import STATUS, status_column

if TYPE_CHECKING:
    from omistat_methods.ascend.tool.inputs import AscendInputs


class NodeStatus(StrEnum):
    """What became of a foreground feature."""

    TESTED = "tested"
    CONSTANT = "constant"
    DUPLICATE = "duplicate"


def _matrix(name: str) -> Variable[Any]:
    return Variable(name, "node", ("other_node",))


CLAIMS: Variable[sparse.csr_matrix] = Variable("claims", FEATURE, (OTHER_FEATURE,))
POSITION: Variable[Ints] = Variable("position", FEATURE)
DEPTH: Variable[Ints] = Variable("depth", FEATURE)
N_ANCESTORS: Variable[Ints] = Variable("n_ancestors", FEATURE)
N_DESCENDANTS: Variable[Ints] = Variable("n_descendants", FEATURE)
N_UNRESOLVED: Variable[Ints] = Variable("n_unresolved", FEATURE)
N_CONFOUNDED: Variable[Ints] = Variable("n_confounded", FEATURE)
N_BACKGROUND_PARENTS: Variable[Ints] = Variable("n_background_parents", FEATURE)

# Nodes are the features in causal order.
NODE: Variable[Array] = Variable("node", "node")
OTHER_NODE: Variable[Array] = Variable("other_node", "other_node")
STAND_IN: Variable[Ints] = Variable("variable", "node")
ANCESTRAL: Variable[Array] = _matrix("ancestral")
PROBABILITY: Variable[Floats] = _matrix("probability")
QVALUE: Variable[Floats] = _matrix("qvalue")
PVALUE: Variable[Floats] = _matrix("pvalue")
RULE: Variable[Array] = _matrix("rule")
SWEEP: Variable[Array] = _matrix("sweep")
VOTES: Variable[Array] = _matrix("votes")
CONFOUNDED: Variable[Bools] = _matrix("confounded")
STABILITY: Variable[Floats] = _matrix("stability")
RULE_NAME: Variable[Array] = Variable("rule_name", "rule_code")

PARENT_OF: Variable[Ints] = Variable("parent_of", "parent")
PARENT_NAME: Variable[Array] = Variable("parent_name", "parent")
PARENT_IN_BACKGROUND: Variable[Bools] = Variable("parent_in_background", "parent")
PARENT_CORRELATION: Variable[Floats] = Variable("parent_correlation", "parent")
PARENT_PVALUE: Variable[Floats] = Variable("parent_pvalue", "parent")

WITNESS_SOURCE: Variable[Ints] = Variable("witness_source", "witness")
WITNESS_TARGET: Variable[Ints] = Variable("witness_target", "witness")
WITNESS_NAME: Variable[Array] = Variable("witness_name", "witness")
WITNESS_IN_BACKGROUND: Variable[Bools] = Variable("witness_in_background", "witness")
WITNESS_PVALUE_WITHOUT: Variable[Floats] = Variable("witness_pvalue_without", "witness")
WITNESS_PVALUE_WITH: Variable[Floats] = Variable("witness_pvalue_with", "witness")

N_SWEEPS: Variable[int] = Variable("n_sweeps")
CONVERGED: Variable[bool] = Variable("converged")
N_CONFOUNDED_PAIRS: Variable[int] = Variable("n_confounded_pairs")
N_BACKGROUND: Variable[int] = Variable("n_background")
N_BACKGROUND_CONSTANT: Variable[int] = Variable("n_background_constant")
N_BACKGROUND_DUPLICATE: Variable[int] = Variable("n_background_duplicate")
# These are among a mode's `statistics`, which are stored under their own names.
N_TESTS: Variable[int] = Variable("n_tests")
N_BLURRED_PAIRS: Variable[int] = Variable("n_blurred_pairs")
N_LOCAL_CLAIMS: Variable[int] = Variable("n_local_claims")
N_CIS_FEATURES: Variable[int] = Variable("n_cis_features")
N_GUARDED_FEATURES: Variable[int] = Variable("n_guarded_features")  # schema 1 only


def to_variables(
    found: Ancestry, stability: Floats | None, inputs: "AscendInputs"
) -> dict[Variable[Any], Any]:
    """Everything for `write_run`, with copies and constants back among the features."""
    stand_ins = inputs.stand_ins
    ancestral = _per_feature(found.ancestral, stand_ins)
    claims = ancestral > 0
    order, cells = topological_order(claims), np.nonzero(claims)
    n_searched, parents = len(found.ancestral), found.parents
    n_parents = np.bincount(parents.child[parents.parent >= n_searched], minlength=n_searched)
    copied = np.bincount(stand_ins + 1)[stand_ins + 1] > 1
    marks = {NodeStatus.CONSTANT: stand_ins < 0, NodeStatus.DUPLICATE: copied}
    names = inputs.features.to_numpy(object)[order]
    matrices = {
        ANCESTRAL: found.ancestral,
        PROBABILITY: found.probability,
        QVALUE: found.qvalue,
        PVALUE: found.pvalue,
        RULE: found.rule,
        SWEEP: found.sweep,
        VOTES: found.votes,
        CONFOUNDED: found.confounded,
        STABILITY: stability,
    }
    return {
        CLAIMS: sparse.coo_array((ancestral[cells].astype(float), cells), shape=claims.shape),
        POSITION: np.argsort(order) + 1,
        DEPTH: depths(claims),
        N_ANCESTORS: claims.sum(axis=0),
        N_DESCENDANTS: claims.sum(axis=1),
        N_UNRESOLVED: np.isnan(ancestral).sum(axis=0) - 1,
        N_CONFOUNDED: _per_feature(found.confounded, stand_ins).sum(axis=0),
        N_BACKGROUND_PARENTS: np.where(stand_ins < 0, 0, n_parents[stand_ins]),
        STATUS: status_column(len(order), NodeStatus.TESTED, marks),
        NODE: names,
        OTHER_NODE: names,
        STAND_IN: stand_ins[order],
        **{v: _per_feature(m, stand_ins[order]) for v, m in matrices.items() if m is not None},
        RULE_NAME: RULES,
        **_evidence(found, inputs.variable_names),
        **_counts(found, inputs),
    }


def _per_feature(values: Array, stand_ins: Ints) -> Array:
    """Copies take their stand-in's verdicts; a pair of copies, or with a constant, has none."""
    spread = values[np.ix_(stand_ins, stand_ins)]
    blank = np.nan if values.dtype.kind == "f" else 0
    spread[stand_ins == stand_ins[:, None]] = blank
    spread[stand_ins < 0] = spread[:, stand_ins < 0] = blank
    return spread


def _evidence(found: Ancestry, names: Array) -> dict[Variable[Any], Any]:
    parents, witnesses, n_searched = found.parents, found.witnesses, len(found.ancestral)
    return {
        PARENT_OF: parents.child,
        PARENT_NAME: names[parents.parent],
        PARENT_IN_BACKGROUND: parents.parent >= n_searched,
        PARENT_CORRELATION: parents.correlation,
        PARENT_PVALUE: parents.pvalue,
        WITNESS_SOURCE: witnesses.source,
        WITNESS_TARGET: witnesses.target,
        WITNESS_NAME: names[witnesses.witness],
        WITNESS_IN_BACKGROUND: witnesses.witness >= n_searched,
        WITNESS_PVALUE_WITHOUT: witnesses.pvalue_without,
        WITNESS_PVALUE_WITH: witnesses.pvalue_with,
    }


def _counts(found: Ancestry, inputs: "AscendInputs") -> dict[Variable[Any], Any]:
    stand_ins = inputs.prescreen.stand_ins
    return {
        N_SWEEPS: found.n_sweeps,
        CONVERGED: found.converged,
        **{Variable(name): value for name, value in found.statistics.items()},
        N_CONFOUNDED_PAIRS: found.confounded.sum() // 2,
        N_BACKGROUND: len(stand_ins),
        N_BACKGROUND_CONSTANT: inputs.prescreen.n_constant,
        N_BACKGROUND_DUPLICATE: (stand_ins >= 0).sum() - inputs.prescreen.n_hypotheses,
    }
