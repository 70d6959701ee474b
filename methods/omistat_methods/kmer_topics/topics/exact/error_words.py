"""Find sequencing errors of deep genomes, which recur often enough to pass a count filter."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Bools, Floats
from omistat_methods.common.tasks import spans

_N_PARENTS = 256
_LEAST_RATIO = 100  # a given substitution arises in under 1 in 100 copies of a word


@dataclass(frozen=True)
class ErrorWords:
    """Which words look like errors, and the Poisson log-likelihood of those as such."""

    found: Bools
    log_likelihoods: Floats


def error_words(counts: sparse.csr_array) -> ErrorWords:
    """The words, of words × samples counts, that look like faint copies of much commoner ones.

    An error follows its parent word across the samples, while a rare genome's words go their own
    way. Left in, errors can outweigh a rare genome and take over its topic. So can a few that
    slip through, being the oddest, so the test is generous.
    """
    totals = counts.sum(axis=1)
    order = np.argsort(totals, kind="stable")
    stands_for = totals.sum() / _N_PARENTS  # parents are drawn as errors are: by their counts
    draws = stands_for * (np.arange(_N_PARENTS) + 0.5)
    parents = order[np.searchsorted(np.cumsum(totals[order]), draws)]
    profiles = (counts[parents].toarray() + 0.5 / counts.shape[1]) / (totals[parents, None] + 0.5)
    logs = np.ascontiguousarray(np.log(profiles).T)

    suspects = np.flatnonzero(_LEAST_RATIO * totals <= totals[parents[-1]])
    parent_of, load = np.full(len(totals), -1), np.zeros(_N_PARENTS)
    log_likelihoods = np.zeros(len(totals))
    for run in spans(len(suspects), 256):
        words = suspects[run]
        observed, total = counts[words].toarray(), totals[words, None]
        scores = np.where(_LEAST_RATIO * total <= totals[parents], observed @ logs, -np.inf)
        best = scores.argmax(axis=1)
        expected = total * profiles[best]
        deviance = 2 * (observed * np.log(np.maximum(observed, 1) / expected)).sum(axis=1)
        # Close to the mean deviance of Poisson counts, which falls below 1 where they are rare.
        by_chance = np.minimum(1.1, 1.5 * np.sqrt(expected)).sum(axis=1)
        follows = deviance < by_chance + 5 * np.sqrt(2 * by_chance)
        parent_of[words[follows]] = best[follows]
        log_likelihoods[words] = (observed * np.log(expected) - expected).sum(axis=1)
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -50))
        load += (follows * totals[words] / odds.sum(axis=1)) @ odds
    # Followers that outweigh their parent are no errors: it is a repeat in their own genome.
    found = (parent_of >= 0) & (load[parent_of] < stands_for)
    return ErrorWords(found, log_likelihoods[found])
