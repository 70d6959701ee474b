"""Test foreground pairs given their blankets, and collect the votes of the witnesses.

A witness w speaks about the ordered pair (a, b) through its dependence on b, without and with a.
If a removes that dependence, a lies on a path to b (R1). If a creates it, a is a collider, so b
does not descend from a (R2, a vote for b → a).
"""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_methods.ascend.published.partial import SweepVariables, precision, z_statistic
from omistat_methods.common.kernels import kernel

R1_FORWARD, R1_BACKWARD, R2_FORWARD, R2_BACKWARD = range(4)
"""The kinds of vote; forward is from the pair's first feature to its second."""

VOTE = np.dtype(
    [("pair", "i8"), ("witness", "i8"), ("kind", "i8"), ("z_without", "f8"), ("z_with", "f8")]
)


@dataclass(frozen=True)
class Conditions:
    """What fixes the conditioning sets of one sweep."""

    members: Ints
    """All blankets, end to end."""
    starts: Ints
    admissible: Bools
    """[w, x]: whether the foreground feature w may be conditioned on in a test of x."""


def evaluate_pairs(
    task: tuple[int, Ints],
    variables: SweepVariables,
    conditions: Conditions,
    critical: float,
) -> tuple[Floats, Ints, Array]:
    """Each pair's statistic and size of conditioning set, and the votes on dependent pairs.

    `task` is the number of the first pair, and the pairs. A vote's two statistics must lie on
    either side of `critical`.
    """
    offset, pairs = task
    votes = np.empty(2 * np.diff(conditions.starts)[pairs].sum(), VOTE)
    z, sizes = np.empty(len(pairs)), np.empty(len(pairs), np.int64)
    sets = (conditions.members, conditions.starts, conditions.admissible)
    n_votes = _evaluate(variables, pairs, *sets, critical, z, sizes, votes)
    votes = votes[:n_votes].copy()
    votes["pair"] += offset
    return z, sizes, votes


@kernel
def _evaluate(
    variables: SweepVariables,
    pairs: Ints,
    members: Ints,
    starts: Ints,
    admissible: Bools,
    critical: float,
    z: Floats,
    sizes: Ints,
    votes: Array,
) -> int:
    chosen = np.empty(len(variables.values), np.int64)
    seen_in = np.zeros(len(variables.values), np.int64)
    n_votes = 0
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        seen_in[i] = seen_in[j] = pair + 1
        size = 0
        for x in (i, j):
            for w in members[starts[x] : starts[x + 1]]:
                allowed = w >= len(admissible) or (admissible[w, i] and admissible[w, j])
                if allowed and seen_in[w] != pair + 1:
                    chosen[size], seen_in[w] = w, pair + 1
                    size += 1
        chosen[size], chosen[size + 1], sizes[pair] = i, j, size
        k, freedom = precision(variables, chosen[: size + 2])
        z[pair] = z_statistic(k[size, size + 1], k[size, size], k[size + 1, size + 1], freedom)
        if not z[pair] >= critical:
            continue
        for side in range(2):
            a, b = size + side, size + 1 - side
            for w in range(size):
                z_with = z_statistic(k[w, b], k[w, w], k[b, b], freedom)
                z_without = z_statistic(
                    k[w, b] - k[w, a] * k[a, b] / k[a, a],
                    k[w, w] - k[w, a] ** 2 / k[a, a],
                    k[b, b] - k[a, b] ** 2 / k[a, a],
                    freedom + 1,
                )
                if z_without >= critical > z_with or z_with >= critical > z_without:
                    vote = votes[n_votes]
                    vote["pair"], vote["witness"] = pair, chosen[w]
                    vote["kind"] = R1_FORWARD + side if z_without > z_with else R2_BACKWARD - side
                    vote["z_without"], vote["z_with"] = z_without, z_with
                    n_votes += 1
    return n_votes
