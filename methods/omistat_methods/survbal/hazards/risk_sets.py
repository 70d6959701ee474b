"""Sums over risk sets in linear time, for every kind of proportional hazards model.

The partial likelihood has a term per event. One running sum visits the samples from the last
time to the first, and a term's sum is a mix of two of its values. That covers Efron's ties (the
values before and after the tied events), strata (the sum restarts) and Fine and Gray's weights (a
second run, forwards, over competing events). Delayed entry needs a few more runs and values.
"""

from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.outcome import CENSORED, COMPETING, SurvivalOutcome
from omistat_methods.common.kernels import kernel


class RiskSets(NamedTuple):
    """running[m + 1] = carry[m] · running[m] + weight[m] · value[sample[m]], from 0."""

    sample: Ints
    weight: Floats
    carry: Floats
    slots: Ints
    """For each term, an even number of positions in the running sum. Unused ones, 0, come last."""
    shares: Floats
    """The multipliers of those positions."""
    failing: Ints
    """The sample whose event each term is. Terms go by stratum, then from late to early."""


def no_risk_sets() -> RiskSets:
    """For parametric models, whose likelihood has none."""
    ints, floats = np.empty(0, np.int64), np.empty(0)
    return RiskSets(ints, floats, floats, np.empty((0, 2), np.int64), np.empty((0, 2)), ints)


def starts_run(*keys: Array) -> Bools:
    """Whether each element differs from the one before in any key."""
    starts = np.ones(len(keys[0]), bool)
    starts[1:] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return starts


def efron_risk_sets(outcome: SurvivalOutcome) -> RiskSets:
    """Cox's risk sets with Efron's ties. Competing events count as censored."""
    sample = np.lexsort((outcome.event, -outcome.time, outcome.stratum))
    restarts, position = starts_run(outcome.stratum[sample]), np.flatnonzero(outcome.event[sample])
    failing = sample[position]
    first_of_tie = starts_run(outcome.stratum[failing], outcome.time[failing])
    tie = np.cumsum(first_of_tie) - 1
    start, size = position[first_of_tie][tie], np.bincount(tie)[tie]
    gone = (position - start) / size
    if len(failing) and np.isfinite(outcome.entry).any():
        return _delayed_risk_sets(outcome, failing, tie, gone)
    slots = np.column_stack([start + size, np.where(restarts[start], 0, start)])
    shares = np.column_stack([1 - gone, gone])
    return RiskSets(sample, np.ones(len(sample)), (~restarts).astype(float), slots, shares, failing)


def _delayed_risk_sets(
    outcome: SurvivalOutcome, failing: Ints, tie: Ints, gone: Floats
) -> RiskSets:
    """Sums that never take a sample out again: one of huge risk would leave only rounding error.

    `tie` numbers the terms' times. The range of times that a sample outlives is cut at its roundest
    binary number, into the end of one block of 2ʲ times and the start of the next. Each block is
    a run, and a term adds one value for each j to the run of its own tied events.
    """
    _, ranks = np.unique(np.append(outcome.time, outcome.entry), return_inverse=True)
    exit_key, entry_key = outcome.stratum * len(ranks) - ranks.reshape(2, -1)
    times = exit_key[failing[starts_run(tie)]]
    first = np.searchsorted(times, exit_key) + outcome.event
    last = np.searchsorted(times, entry_key) - 1
    sample = np.append(np.flatnonzero(first <= last), np.flatnonzero(first < last))
    ends = np.append(first[first <= last], last[first < last])
    level = np.maximum(np.frexp((first ^ last)[sample])[1].astype(np.int64) - 1, 0)
    n_levels = len(times).bit_length() | 1

    def place(time: Ints, j: Ints) -> Ints:  # odd blocks are summed backwards
        return (j << n_levels) + np.where(time >> j & 1, time ^ (1 << j) - 1, time)

    order = np.argsort(place(ends, level), kind="stable")
    sample, level, places = sample[order], level[order], place(ends, level)[order]
    levels = np.arange(n_levels)
    wanted = place(tie[:, None], levels)
    stops = np.searchsorted(places, wanted, side="right")
    stops[stops == np.searchsorted(places, wanted >> levels << levels)] = 0
    own = len(sample) + np.searchsorted(tie, tie, side="right")
    slots = np.column_stack([own, np.sort(stops, axis=1)[:, ::-1]])
    shares = np.column_stack([1 - gone, np.ones(stops.shape)])
    restarts = np.append(starts_run(level, places >> level), starts_run(tie))
    ones = np.ones(len(restarts))
    return RiskSets(np.append(sample, failing), ones, ones - restarts, slots, shares, failing)


def fine_gray_risk_sets(outcome: SurvivalOutcome) -> RiskSets:
    """Breslow's ties; a competing event at t stays at risk at u with weight G(u−) / G(t−)."""
    cox = efron_risk_sets(outcome)
    runs = [(cox.sample, cox.weight, cox.carry)]
    slots, shares, length = cox.slots.copy(), np.ones_like(cox.shares), len(cox.sample)
    for stratum in np.unique(outcome.stratum):
        members = np.flatnonzero(outcome.stratum == stratum)
        members = members[np.argsort(outcome.time[members], kind="stable")]
        time, status = outcome.time[members], outcome.status[members]
        times, first, n_censored = _ties(time, status == CENSORED)
        uncensored = np.cumprod(np.append(1, 1 - n_censored / (len(members) - first)))
        competing = members[status == COMPETING]
        weight = 1 / uncensored[np.searchsorted(times, outcome.time[competing])]
        runs.append((competing, weight, (np.arange(len(competing)) > 0).astype(float)))

        terms = outcome.stratum[cox.failing] == stratum
        event_times = outcome.time[cox.failing[terms]]
        n_earlier = np.searchsorted(outcome.time[competing], event_times)
        slots[terms, 1] = np.where(n_earlier > 0, length + n_earlier, 0)
        shares[terms, 1] = uncensored[np.searchsorted(times, event_times)]
        length += len(competing)
    sample, weight, carry = (np.concatenate(part) for part in zip(*runs, strict=True))
    return RiskSets(sample, weight, carry, slots, shares, cox.failing)


def _ties(time: Floats, counted: Bools) -> tuple[Floats, Ints, Floats]:
    """Distinct sorted times, where each starts, and how many `counted` samples have it."""
    times, first = np.unique(time, return_index=True)
    return times, first, np.add.reduceat(counted.astype(float), first)


@kernel(reorder_sums=True)
def sum_at_risk(
    risk: RiskSets, scale: Floats, values: Floats, running: Floats, sums: Floats
) -> None:
    """sums[term] = Σ over its risk set of scale[i] · values[i], for each column of `values`."""
    width = values.shape[1]
    for k in range(width):
        running[0, k] = 0.0
    for m in range(len(risk.sample)):  # row 0 holds the sum, or narrow rows would not be vectorised
        i = risk.sample[m]
        weight, carry = risk.weight[m] * scale[i], risk.carry[m]
        for k in range(width):
            running[m + 1, k] = running[0, k] = carry * running[0, k] + weight * values[i, k]
    for k in range(width):
        running[0, k] = 0.0
    for term in range(len(risk.slots)):
        for end in range(0, risk.slots.shape[1], 2):
            a, b = risk.slots[term, end], risk.slots[term, end + 1]
            if a == 0:
                break
            share_a, share_b = risk.shares[term, end], risk.shares[term, end + 1]
            for k in range(width):
                before = sums[term, k] if end else 0.0
                sums[term, k] = before + share_a * running[a, k] + share_b * running[b, k]


@kernel(reorder_sums=True)
def sum_over_terms(risk: RiskSets, values: Floats, running: Floats, sums: Floats) -> None:
    """The transpose of `sum_at_risk`: sums[i] = Σ of values[term] over the terms that hold i."""
    width, length = values.shape[1], len(risk.sample)
    for row in range(length + 1):
        for k in range(width):
            running[row, k] = 0.0
    for i in range(len(sums)):
        for k in range(width):
            sums[i, k] = 0.0
    for term in range(len(risk.slots)):
        for end in range(risk.slots.shape[1]):
            slot, share = risk.slots[term, end], risk.shares[term, end]
            if slot != 0 and share != 0:
                row = length + 1 - slot  # mirrored, as only a rising scan is vectorised
                for k in range(width):
                    running[row, k] += share * values[term, k]
    carry = 0.0
    for row in range(1, length + 1):
        i, weight = risk.sample[length - row], risk.weight[length - row]
        for k in range(width):
            total = running[0, k] = carry * running[0, k] + running[row, k]
            sums[i, k] += weight * total
        carry = risk.carry[length - row]


def at_risk(risk: RiskSets, scale: Floats, values: Floats) -> Floats:
    """`sum_at_risk` into a new terms × columns array."""
    width = values.shape[1]
    running, sums = np.empty((len(risk.sample) + 1, width)), np.empty((len(risk.slots), width))
    sum_at_risk(risk, scale, np.ascontiguousarray(values), running, sums)
    return sums


def over_terms(risk: RiskSets, values: Floats, n_samples: int) -> Floats:
    """`sum_over_terms` into a new samples × columns array."""
    width = values.shape[1]
    running, sums = np.empty((len(risk.sample) + 1, width)), np.empty((n_samples, width))
    sum_over_terms(risk, np.ascontiguousarray(values), running, sums)
    return sums
