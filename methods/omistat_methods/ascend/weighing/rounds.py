"""Weigh the pairs, and again with the ancestors found as further witnesses; then make claims."""

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats
from omistat_methods.ascend import ancestry
from omistat_methods.ascend.ancestry import Ancestry, Parents, ScreenedTiers, Witnesses
from omistat_methods.ascend.screening.columns import Centred, centre
from omistat_methods.ascend.screening.correlations import correlate, fisher_z, z_pvalues
from omistat_methods.ascend.weighing.blankets import Blanket, find_blankets
from omistat_methods.ascend.weighing.evidence import PairEvidence, Round
from omistat_methods.ascend.weighing.paths import LIKELY, follow_paths, qvalues
from omistat_methods.ascend.weighing.pool import (
    WitnessPool,
    choose_pairs,
    gather_pool,
    testable_pairs,
)
from omistat_methods.ascend.weighing.regression import WitnessTable, regress_pairs, tabulate
from omistat_methods.common.feature_tests import is_significant
from omistat_methods.common.tasks import Runner, spans

_MOST_ROUNDS = 6  # dense networks still gain after four
_UNLINKED = 0.1  # below this probability of a link either way, a pair may get another verdict
_ROWS_PER_PRODUCT = 512


def weigh_ancestry(tiers: ScreenedTiers, runner: Runner, *, fdr: float) -> Ancestry:
    """The probability that each feature is an ancestor of each other, and the claims."""
    foreground = centre(tiers.foreground, tiers.transform)
    pool, marginal_z = gather_pool(tiers, foreground)
    testable = testable_pairs(pool)
    neighbours = _neighbours(pool, testable, runner)
    pairs = choose_pairs(marginal_z, neighbours, testable)
    del marginal_z
    pvalue = _marginal_pvalues(foreground, pool.n_covariates)
    evidence = PairEvidence(pool, pairs, neighbours, pvalue)
    last, blankets, converged = _settle(pool, evidence, runner)
    explained = evidence.conclude(last, runner)

    probability = explained.direct
    by_path = follow_paths(probability, pvalue)
    unlinked = testable & (probability + probability.T < _UNLINKED)
    confounded, unrelated = unlinked & explained.hidden, unlinked & explained.independent
    qvalue = qvalues(probability)
    claims = (probability > LIKELY) & is_significant(qvalue, fdr)
    claimed = claims | claims.T
    ancestral = claims.astype(np.float32)
    ancestral[~(claimed | confounded | unrelated)] = pvalue[~testable] = np.nan
    for values in (probability, qvalue):
        np.fill_diagonal(values, np.nan)
    links = claims & ~by_path
    witnesses = _witnesses(pool, last.table, links)
    return Ancestry(
        ancestral=ancestral,
        pvalue=pvalue,
        rule=_rules(claims, by_path),
        sweep=evidence.last_round,
        votes=_votes(witnesses, len(claims)),
        confounded=confounded,
        parents=_parents(pool, blankets),
        witnesses=witnesses,
        statistics={
            "n_tests": evidence.n_weighings,
            "n_weighed_pairs": pairs.tracked.shape[1] + pairs.deferred.shape[1],
            "n_blurred_pairs": int((explained.blurred & ~claimed).sum()) // 2,
            "n_local_claims": sum((pool.cis[a] & pool.cis[b]).any() for a, b in np.argwhere(links)),
            "n_background_kept": len(pool.values) - len(claims),
            "n_cis_features": sum(pool.cis[j, b.members].any() for j, b in enumerate(blankets)),
        },
        converged=converged,
        n_sweeps=last.number,
        probability=probability,
        qvalue=qvalue,
    )


def _neighbours(pool: WitnessPool, testable: Bools, runner: Runner) -> Bools:
    """The pairs in which one helps to predict the other, with all features as candidates."""
    size = len(testable)
    neighbours = np.zeros((size, size), bool)
    for target, blanket in enumerate(find_blankets(pool, np.arange(size), testable, runner)):
        neighbours[target, blanket.members[blanket.members < size]] = True
    return neighbours | neighbours.T


def _marginal_pvalues(foreground: Centred, n_covariates: int) -> Floats:
    size = len(foreground.scale)
    pvalue = np.empty((size, size))
    for span in spans(size, _ROWS_PER_PRODUCT):
        correlations, counts = correlate(foreground.take(span), foreground.take(slice(span.stop)))
        block = z_pvalues(fisher_z(correlations, counts - n_covariates - 3))
        pvalue[span, : span.stop], pvalue[: span.stop, span] = block, block.T
    return pvalue


def _settle(
    pool: WitnessPool, evidence: PairEvidence, runner: Runner
) -> tuple[Round, list[Blanket], bool]:
    """The last round, its blankets, and whether it found the same ancestors as the one before."""
    size = len(pool.seen)
    known, stale = np.zeros((size, size), bool), np.ones(size, bool)
    blankets = find_blankets(pool, np.arange(size), known, runner)
    doubts = [np.zeros(len(blanket.members)) for blanket in blankets]
    for number in range(1, _MOST_ROUNDS + 1):
        current = Round(number, tabulate(pool, blankets), np.concatenate(doubts))
        probability = evidence.update(current, stale, runner)
        follow_paths(probability, evidence.pvalue)
        before, known = known, probability > LIKELY
        moved = np.flatnonzero((before != known).any(axis=0))
        if not len(moved) or number == _MOST_ROUNDS:
            break
        stale[:] = False
        found = find_blankets(pool, moved, known[:, moved].T, runner)
        for target, blanket in zip(moved, found, strict=True):
            stale[target] = not np.array_equal(blanket.members, blankets[target].members)
            blankets[target] = blanket
        doubts = [_doubt(blanket, probability[:, j]) for j, blanket in enumerate(blankets)]
        stale |= [(blanket.members < size).any() for blanket in blankets]
    return current, blankets, not len(moved)


def _doubt(blanket: Blanket, probability: Floats) -> Floats:
    """The odds that each member is no ancestor after all. Markers are beyond doubt."""
    doubt, is_feature = np.zeros(len(blanket.members)), blanket.members < len(probability)
    doubt[is_feature] = 1 / probability[blanket.members[is_feature]] - 1
    return doubt


def _witnesses(pool: WitnessPool, table: WitnessTable, links: Bools) -> Witnesses:
    """Each source's kept witnesses, tested against the target without and with the source."""
    sources, targets = np.nonzero(links)
    fits = regress_pairs(table, sources, targets)
    own = fits.places[:, 0] >= 0
    pair = np.repeat(np.arange(len(sources)), np.diff(fits.starts))[own]
    (x, y), r, freedom = fits.t[own].T, fits.r[pair], fits.freedom[pair]
    with_source, with_target = (t / np.sqrt(t**2 + freedom + 2) for t in (x, y))
    t_given = (y - r * x) / np.sqrt((1 - r**2) * (freedom + 2) / (1 - with_source**2))
    return Witnesses(
        sources[pair],
        targets[pair],
        pool.origin[table.variables[table.members[fits.places[own, 0]]]],
        z_pvalues(fisher_z(with_target, freedom + 1)),
        z_pvalues(fisher_z(t_given / np.sqrt(1 + t_given**2), freedom)),
    )


def _rules(claims: Bools, by_path: Bools) -> Array:
    rule, (sources, targets) = np.zeros(claims.shape, np.int8), np.nonzero(claims)
    codes = np.where(by_path[sources, targets], ancestry.TRANSITIVITY, ancestry.R1)
    rule[sources, targets] = rule[targets, sources] = codes
    return rule


def _votes(witnesses: Witnesses, size: int) -> Array:
    votes = np.zeros((size, size), np.int8)
    np.add.at(votes, (witnesses.source, witnesses.target), 1)
    return votes + votes.T


def _parents(pool: WitnessPool, blankets: list[Blanket]) -> Parents:
    return Parents(
        np.repeat(np.arange(len(blankets)), [len(blanket.members) for blanket in blankets]),
        pool.origin[np.concatenate([blanket.members for blanket in blankets])],
        np.concatenate([blanket.correlation for blanket in blankets]),
        z_pvalues(np.concatenate([blanket.z for blanket in blankets])),
    )
