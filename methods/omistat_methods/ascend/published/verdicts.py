"""Turn the tests and votes of a sweep into entries of the ancestral matrix."""

from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_methods.ascend.ancestry import (
    ANCESTOR,
    NON_DESCENDANT,
    R1,
    R2,
    R3,
    SYMMETRY,
    TRANSITIVITY,
    UNDECIDED,
)
from omistat_methods.ascend.graph import closure
from omistat_methods.ascend.published.cycles import as_bits, has_detour, set_edge
from omistat_methods.ascend.published.pairs import R1_BACKWARD, R1_FORWARD, R2_BACKWARD, R2_FORWARD
from omistat_methods.ascend.screening.correlations import z_pvalues
from omistat_methods.common.kernels import kernel

_R1, _R2 = [R1_FORWARD, R1_BACKWARD], [R2_FORWARD, R2_BACKWARD]


class Verdicts(NamedTuple):
    """Foreground × foreground. All but `ancestral` are symmetric."""

    ancestral: Floats
    """[a, b]: 1 if a is an ancestor of b, 0.5 if a non-descendant, else 0; NaN if unresolved."""
    pvalue: Floats
    rule: Array
    sweep: Array
    votes: Array


def undecided(size: int) -> Verdicts:
    """The state before any test."""
    ancestral, pvalue = np.full((2, size, size), np.nan)
    return Verdicts(ancestral, pvalue, *np.zeros((3, size, size), np.int32))


def tally(votes: Array, n_pairs: int) -> tuple[Ints, Bools]:
    """The votes that stand, by pair and kind, and the pairs where each excludes the other."""
    cell = 4 * votes["pair"] + votes["kind"]
    surprise = -np.log(z_pvalues(np.maximum(votes["z_without"], votes["z_with"])) + 1e-300)
    counts = np.bincount(cell, minlength=4 * n_pairs).reshape(-1, 4)
    evidence = np.bincount(cell, surprise, minlength=4 * n_pairs).reshape(-1, 4)
    symmetric = ~counts[:, _R1].any(axis=1) & counts[:, _R2].all(axis=1)
    counts *= evidence > evidence[:, _R1[::-1] + _R2[::-1]]
    counts[:, _R2] *= counts[:, _R1] == 0
    return counts, np.asarray(symmetric)


def decide(
    verdicts: Verdicts,
    pairs: Ints,
    order: Ints,
    independent: Bools,
    symmetric: Bools,
    counts: Ints,
    min_votes: int,
    sweep: int,
) -> Ints:
    """Write the pairs' verdicts in the given order. Returns the kind of each new claim, or -1."""
    kinds = np.full(len(pairs), -1)
    bits = as_bits(verdicts.ancestral > 0)
    _decide(verdicts, bits, pairs, order, independent, symmetric, counts, min_votes, sweep, kinds)
    return kinds


def close(verdicts: Verdicts, sweep: int) -> None:
    """Make ancestors of ancestors ancestors."""
    ancestors = verdicts.ancestral == ANCESTOR
    sources, targets = np.nonzero(closure(ancestors) & ~ancestors)
    overwrite(verdicts, sources, targets, ANCESTOR, TRANSITIVITY, sweep)


def overwrite(
    verdicts: Verdicts, sources: Ints, targets: Ints, value: float, rule: int, sweep: int
) -> None:
    """Write verdicts that rest on no vote."""
    for cells, entry in (((sources, targets), value), ((targets, sources), 0)):
        verdicts.ancestral[cells], verdicts.votes[cells] = entry, 0
        verdicts.rule[cells], verdicts.sweep[cells] = rule, sweep


@kernel
def _decide(
    verdicts: Verdicts,
    bits: Ints,
    pairs: Ints,
    order: Ints,
    independent: Bools,
    symmetric: Bools,
    counts: Ints,
    min_votes: int,
    sweep: int,
    kinds: Ints,
) -> None:
    ancestral = verdicts.ancestral
    for pair in order:
        a, b = pairs[pair, 0], pairs[pair, 1]
        rule, value, n_votes = UNDECIDED, 0.0, 0
        has_r1 = counts[pair, R1_FORWARD] + counts[pair, R1_BACKWARD] > 0
        if independent[pair]:
            rule = R3
        elif symmetric[pair]:
            rule = SYMMETRY
        elif ancestral[a, b] + ancestral[b, a] == NON_DESCENDANT and not has_r1:
            if counts[pair, R2_BACKWARD if ancestral[a, b] else R2_FORWARD] >= min_votes:
                rule = SYMMETRY
        else:
            for kind in range(4):
                source, target = pairs[pair, kind % 2], pairs[pair, 1 - kind % 2]
                if counts[pair, kind] >= min_votes and not has_detour(bits, target, source):
                    rule, value = (R1, ANCESTOR) if kind < R2_FORWARD else (R2, NON_DESCENDANT)
                    a, b, n_votes, kinds[pair] = source, target, counts[pair, kind], kind
                    break
        if rule != UNDECIDED:
            for row, column, entry in ((a, b, value), (b, a, 0.0)):
                ancestral[row, column], verdicts.votes[row, column] = entry, n_votes
                verdicts.rule[row, column], verdicts.sweep[row, column] = rule, sweep
                set_edge(bits, row, column, entry > 0)
