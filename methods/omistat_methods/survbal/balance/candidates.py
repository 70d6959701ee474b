"""List the balances that a step of the search may choose, and leave out those that cannot win.

A search's table has a column per taxon, and then two *bases*: what is left of the balance when
room is made for a taxon in the numerator, and in the denominator.
"""

from functools import cached_property

import numpy as np

from omistat_containers.arrays import Array, Floats, Ints
from omistat_methods.survbal.hazards.curvature import Curvature
from omistat_methods.survbal.hazards.newton import LANES, NO_INFORMATION, Candidates
from omistat_methods.survbal.hazards.regression import Regression


def taken(candidates: Candidates, which: Array | slice) -> Candidates:
    """Some of the candidates."""
    first, second, weight = candidates
    return first[which], second[which], weight[which]


def additions(side: Ints, sums: Floats, table: Floats) -> Candidates:
    """Each unused taxon in the numerator, then in the denominator.

    Writes the bases into the table, from the `sums` of the two sides' columns.
    """
    (above, below), unused = sums, np.flatnonzero(side == 0)
    n_above, n_below = np.count_nonzero(side > 0), np.count_nonzero(side < 0)
    table[:, -2] = above / (n_above + 1) - below / n_below
    table[:, -1] = above / n_above - below / (n_below + 1)
    bases = np.array([len(side), len(side) + 1]).repeat(len(unused))
    weights = np.array([1 / (n_above + 1), -1 / (n_below + 1)]).repeat(len(unused))
    return bases, np.concatenate([unused, unused]), weights


class CandidateScreen:
    """What the likelihood's slope and curvature say of candidates, without fitting them."""

    def __init__(self, regression: Regression, table: Floats) -> None:
        self._regression, self._table = regression, table
        self.pairs: Candidates = _pairs(table.shape[1] - 2)

    @cached_property
    def _at_null(self) -> tuple[Floats, Floats, Floats]:
        """Each pair's absolute score and its information, and each taxon's information."""
        regression, taxa = self._regression, self._table[:, :-2].copy()
        curvature = Curvature(regression, np.zeros(len(taxa)), regression.null_theta)
        score, information = curvature.slope @ taxa, taxa.T @ curvature.times(taxa)
        (i, j, _), own = self.pairs, np.diag(information).copy()
        between = np.maximum(own[i] + own[j] - 2 * information[i, j], NO_INFORMATION)
        return np.abs(score[i] - score[j]), between, own

    def promising_pairs(self, count: int) -> Candidates:
        """The pairs with the largest score statistics."""
        score, information, _ = self._at_null
        return taken(self.pairs, _largest(score**2 / information, count))

    def possible_pairs(self, to_beat: float) -> Candidates:
        """All pairs whose Wald |z| may reach `to_beat`, in a hazards model without covariates.

        A column's range ρ limits how fast its information I changes: |dI/dβ| ≤ ρI. With score U
        and v = ρ|U|/I below 1, |β| is then at most −ln(1 − v)/ρ, and I there at most I/(1 − v).
        """
        (score, information, _), (i, j, _) = self._at_null, self.pairs
        ranges = np.ptp(self._table, axis=0)
        reach = np.maximum(ranges[i] + ranges[j], NO_INFORMATION)
        rest = np.maximum(1 - reach * score / information, np.finfo(float).eps)
        bound = -np.log(rest) / reach * np.sqrt(information / rest)
        return taken(self.pairs, bound >= to_beat)

    def promising_additions(
        self, candidates: Candidates, balance: Floats, theta: Floats
    ) -> Candidates:
        """Those with the largest Wald statistics after one Newton step from the fit so far."""
        curvature, table = Curvature(self._regression, balance, theta), self._table
        curved = curvature.times(np.column_stack([table[:, -2:], balance]))
        curved[:, 2] = curvature.slope + theta[-1] * curved[:, 2]
        products, (base, taxon, weight) = curved.T @ table, candidates
        side = base - (table.shape[1] - 2)
        # A taxon's own information hardly moves, and would cost more than all the rest.
        own = self._at_null[2][taxon]
        information = products[side, base] + weight * (2 * products[side, taxon] + weight * own)
        target = products[2, base] + weight * products[2, taxon]
        # The ranking leaves out how a candidate changes σ, so such models get a longer list.
        count = LANES * (3 if self._regression.has_scale else 1)
        z_squared = target**2 / np.maximum(information, NO_INFORMATION)
        return taken(candidates, _largest(z_squared, count))


def _pairs(n_taxa: int) -> Candidates:
    first, second = np.ascontiguousarray(np.triu_indices(n_taxa, 1))
    return first, second, np.full(len(first), -1.0)


def _largest(values: Floats, count: int) -> Ints:
    """Positions, in their own order, so that ties between candidates fall as they do among all."""
    return np.sort(np.argpartition(-values, min(count, len(values)) - 1)[:count])
