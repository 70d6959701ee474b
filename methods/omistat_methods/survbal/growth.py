"""A search's compiled loop: take the best candidate, step after step, until a rule stops it."""

import math
from typing import Any, NamedTuple

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.candidates import Candidates, additions
from omistat_methods.survbal.derivatives import Lanes
from omistat_methods.survbal.expansion import Workspace, expand
from omistat_methods.survbal.likelihood import Likelihood, normal_hazard
from omistat_methods.survbal.newton import best_candidate
from omistat_methods.survbal.screening import shortlist

GROWING, ENDED, REJECTED = range(3)
"""How a search stands. A rejected last step is shown on the path, but cannot be chosen."""

# A large balance barely moves in a step, so the expansion's costly part is renewed at each step up
# to this one, and half as often with every doubling.
_RENEWAL = 8


class Rules(NamedTuple):
    """When to stop."""

    pvalue: float
    """End at a step whose Wald p-value reaches this."""
    decrement: float
    """Reject a step that lowers the p-value by less than this share."""
    size: int
    """End with this many taxa. It must not exceed the number there are."""


class Growth(NamedTuple):
    """A search so far. Step 0 has no balance, and step s has s + 1 taxa."""

    table: Floats
    taxa: Ints
    """In order of entry."""
    side: Ints
    sums: Floats
    """2 × samples: of the numerator's columns, and of the denominator's."""
    z: Floats
    theta: Floats


def make_growth(logs: Floats, null_theta: Floats) -> Growth:
    """A search at step 0."""
    n, n_taxa = logs.shape
    table, theta = np.zeros((n, n_taxa + 2)), np.empty((n_taxa, len(null_theta)))
    np.subtract(logs, logs.mean(axis=0), out=table[:, :n_taxa])
    theta[0] = null_theta
    taxa, side = np.zeros((2, n_taxa), np.int64)
    return Growth(table, taxa, side, np.zeros((2, n)), np.zeros(n_taxa), theta)


@kernel
def _log_pvalue(z: float) -> float:
    return math.log(math.sqrt(2 / math.pi) / normal_hazard(abs(z))) - z * z / 2


@kernel(inline=True)
def _enter(growth: Growth, place: int, taxon: int, is_above: bool) -> None:
    growth.taxa[place], growth.side[taxon] = taxon, 1 if is_above else -1
    total = growth.sums[0 if is_above else 1]
    for i in range(len(total)):
        total[i] += growth.table[i, taxon]


@kernel
def grow(
    model: Likelihood,
    lanes: Lanes,
    space: Workspace,
    growth: Growth,
    opening: Candidates,
    rules: Rules,
    most_fitted: int,
    tolerance: float,
    done: int,
    wanted: int,
) -> tuple[int, int]:
    """Go on from step `done` towards step `wanted`; return the step reached, and the status.

    The first step is the best of `opening`. Of more than `most_fitted` candidates, only a
    shortlist is fitted.
    """
    table, n_taxa, balance = growth.table, len(growth.side), np.zeros(len(growth.table))
    drops_losers: Any = np.bool_(True)  # a literal would compile the callee twice
    for step in range(done + 1, wanted + 1):
        start, theta, is_pair = growth.theta[step - 1], growth.theta[step], step == 1
        candidates, firsts = opening, (0, n_taxa)
        if not is_pair:
            candidates = additions(growth.side, growth.sums, table, balance)
            firsts = (n_taxa, n_taxa + 2)
        if len(candidates[0]) > most_fitted:
            period = 1
            while period * _RENEWAL <= step:
                period *= 2
            expansion = expand(model, space, table, firsts, balance, start, step % period == 0)
            candidates = shortlist(expansion, candidates, firsts, is_pair, most_fitted)
        winner, z = best_candidate(
            model, lanes, table, candidates, start, theta, tolerance, drops_losers
        )
        if winner < 0:
            return step - 1, ENDED

        is_above = candidates[2][winner] > 0
        if is_pair:  # the pair is turned so that z is positive
            _enter(growth, 0, candidates[0][winner], z > 0)
            is_above, z, theta[-1] = z < 0, abs(z), abs(theta[-1])
        _enter(growth, step, candidates[1][winner], is_above)
        growth.z[step] = z

        log_pvalue = _log_pvalue(z)
        log_ratio = log_pvalue - _log_pvalue(growth.z[step - 1])
        if not is_pair and log_ratio > math.log1p(-rules.decrement):
            return step, REJECTED
        if math.exp(log_pvalue) >= rules.pvalue or step + 1 >= rules.size:
            return step, ENDED
    return wanted, GROWING
