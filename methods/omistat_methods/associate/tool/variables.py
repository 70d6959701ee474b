"""What a run of `tl.associate` stores.

Pairs are sparse features × partners matrices, so that they follow slicing and only the leading
ones take room. P- and q-values are stored as −log₁₀, by which a pair that is left out reads as 1.
"""

from typing import Any

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.errors import warn
from omistat_containers.messages import Argument
from omistat_containers.runs import FEATURE, Variable
from omistat_methods.associate.screening.discoveries import leading_pairs
from omistat_methods.associate.screening.screen import ScreenedPairs
from omistat_methods.associate.tool.inputs import PairTable
from omistat_methods.associate.tool.options import PairOptions
from omistat_methods.common.feature_tests import is_significant

METHOD = "associate"
_PARTNER = "partner"

PARTNER: Variable[Array] = Variable(_PARTNER, _PARTNER)
"""The ids of the second modality's tested features."""
TESTED: Variable[Bools] = Variable("tested", FEATURE)
PAIR_EFFECT: Variable[Any] = Variable("effect", FEATURE, (_PARTNER,))
PAIR_LOG_P: Variable[Any] = Variable("minus_log10_p", FEATURE, (_PARTNER,))
PAIR_LOG_Q: Variable[Any] = Variable("minus_log10_q", FEATURE, (_PARTNER,))
N_PAIRS: Variable[int] = Variable("n_pairs")
N_STORED: Variable[int] = Variable("n_stored")
N_SIGNIFICANT: Variable[int] = Variable("n_significant")
FIRST_TREATMENT: Variable[str] = Variable("first_treatment")
SECOND_TREATMENT: Variable[str] = Variable("second_treatment")


def pair_variables(
    pairs: ScreenedPairs, tables: tuple[PairTable, PairTable], options: PairOptions
) -> dict[Variable[Any], Any]:
    """The leading pairs, with the first table's features in the rows."""
    first, second = tables
    leading = leading_pairs(pairs.pvalue, pairs.weights, options.fdr, options.max_pairs)
    n_significant = int(is_significant(leading.qvalue, options.fdr).sum())
    if n_significant > options.max_pairs:
        warn(
            f"Only the strongest {options.max_pairs:,} of {n_significant:,} significant pairs "
            "are stored.",
            ("Raise ", Argument("max_pairs", bare=True), " to keep them all."),
        )
    kept: slice | Array = slice(None)
    if len(leading.qvalue) > options.max_pairs:
        scaled = pairs.pvalue[leading.partner, leading.feature] / pairs.weights[leading.feature]
        kept = np.argpartition(scaled, options.max_pairs - 1)[: options.max_pairs]
    at = leading.partner[kept], leading.feature[kept]
    places = at if second.treatment == "composition" else at[::-1]
    rows, columns = (positions.astype(np.int32) for positions in places)

    def matrix(values: Floats) -> sparse.coo_array:
        return sparse.coo_array(
            (values, (rows, columns)), (first.tested.sum(), second.tested.sum())
        )

    return {
        TESTED: first.tested,
        PAIR_EFFECT: matrix(pairs.effect[at]),
        PAIR_LOG_P: matrix(_minus_log(pairs.pvalue[at])),
        PAIR_LOG_Q: matrix(_minus_log(leading.qvalue[kept])),
        N_PAIRS: leading.n_tested,
        N_STORED: len(rows),
        N_SIGNIFICANT: n_significant,
        FIRST_TREATMENT: first.treatment,
        SECOND_TREATMENT: second.treatment,
    }


def _minus_log(p: Floats) -> Floats:
    """Finite, and never the 0 that a sparse matrix may drop."""
    return np.maximum(-np.log10(np.maximum(p, 1e-300)), 1e-300)
