"""Sums over risk sets in linear time, for every kind of proportional hazards model.

The partial likelihood has a term per event. One running sum visits the samples from the last
time to the first, and a term's sum is a mix of two of its values. That covers Efron's ties (the
values before and after the tied events), strata (the sum restarts), delayed entry (a sample is
taken out again) and Fine and Gray's weights (a second run, forwards, over competing events).
"""

from typing import NamedTuple

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.outcome import CENSORED, COMPETING, Outcome
from omistat_methods.common.kernels import kernel


class RiskSets(NamedTuple):
    """running[m + 1] = carry[m] · running[m] + weight[m] · value[sample[m]], from 0."""

    sample: Ints
    weight: Floats
    carry: Floats
    slots: Ints
    """Terms × 2 positions in the running sum."""
    shares: Floats
    """Terms × 2 multipliers of those positions."""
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


def efron_risk_sets(outcome: Outcome) -> RiskSets:
    """Cox's risk sets with Efron's ties. Competing events count as censored."""
    late = np.flatnonzero(np.isfinite(outcome.entry))
    sample = np.concatenate([np.arange(len(outcome)), late])
    time = np.concatenate([outcome.time, outcome.entry[late]])
    fails = np.concatenate([outcome.event, np.zeros(len(late), bool)])
    order = np.lexsort((fails, -time, outcome.stratum[sample]))
    sample, time, weight = sample[order], time[order], np.where(order < len(outcome), 1.0, -1.0)
    restarts = starts_run(outcome.stratum[sample])

    position = np.flatnonzero(fails[order])
    first_of_tie = starts_run(outcome.stratum[sample[position]], time[position])
    tie = np.cumsum(first_of_tie) - 1
    start, size = position[first_of_tie][tie], np.bincount(tie)[tie]
    slots = np.column_stack([start + size, np.where(restarts[start], 0, start)])
    gone = (position - start) / size
    shares = np.column_stack([1 - gone, gone])
    return RiskSets(sample, weight, (~restarts).astype(float), slots, shares, sample[position])


def fine_gray_risk_sets(outcome: Outcome) -> RiskSets:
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


@kernel(reorder_sums=True, allocates=False)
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
        a, b = risk.slots[term, 0], risk.slots[term, 1]
        share_a, share_b = risk.shares[term, 0], risk.shares[term, 1]
        for k in range(width):
            sums[term, k] = share_a * running[a, k] + share_b * running[b, k]


@kernel(reorder_sums=True, allocates=False)
def sum_over_terms(risk: RiskSets, values: Floats, running: Floats, sums: Floats) -> None:
    """The transpose of `sum_at_risk`: sums[i] = Σ of values[term] over the terms that hold i."""
    width, length = values.shape[1], len(risk.sample)
    running.fill(0.0)
    sums.fill(0.0)
    for term in range(len(risk.slots)):
        for end in range(2):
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
