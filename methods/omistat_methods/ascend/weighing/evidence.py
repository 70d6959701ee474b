"""The pairs' likelihoods, kept from round to round, and what they add up to."""

import itertools
from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats
from omistat_methods.ascend.screening.correlations import fisher_z, z_pvalues
from omistat_methods.ascend.weighing import explanations as e
from omistat_methods.ascend.weighing.mixture import fit_mixture, posterior
from omistat_methods.ascend.weighing.pool import ChosenPairs, WitnessPool
from omistat_methods.ascend.weighing.regression import WitnessTable, regress_pairs
from omistat_methods.common.tasks import Runner, spans

_PAIRS_PER_BLOCK = 4096  # their likelihoods fit the processor's cache
_HIDDEN = np.isin(e.EXPLANATION, [e.WEAK_HIDDEN, e.STRONG_HIDDEN, e.SHARED]).astype(float)
_BLURRED = np.isin(e.EXPLANATION, [e.NOISY_CAUSE, e.PROXY]).astype(float)
_SURELY_HIDDEN = 0.9  # `confounded` is a positive statement, so it takes as much as a claim


@dataclass(frozen=True)
class Round:
    """The witnesses as they stand."""

    number: int
    table: WitnessTable
    doubt: Floats
    """For each member of a blanket, the odds that it is no ancestor after all."""


@dataclass(frozen=True)
class Explained:
    """Features × features: what the explanations add up to."""

    direct: Floats
    """[a, b]: the probability of those in which a causes b."""
    hidden: Bools
    independent: Bools
    blurred: Bools
    """Probably a noisily measured cause, or a proxy."""


@dataclass(frozen=True)
class _PairBlock:
    """A run of pairs, with what was last found of them."""

    first: Array
    second: Array
    likelihood: Floats
    has_cis: Bools
    """2 × pairs: whether a cis marker of the first, or the second, is among the witnesses."""


class PairEvidence:
    """The state of the rounds. `pvalue` starts as marginal, and is overwritten pair by pair."""

    def __init__(
        self, pool: WitnessPool, pairs: ChosenPairs, neighbours: Bools, pvalue: Floats
    ) -> None:
        self._pool, self._pairs, self._neighbours = pool, pairs, neighbours
        self._spans = spans(len(pairs.stands_for), _PAIRS_PER_BLOCK)
        self._blocks = [_unweighed(*pairs.tracked[:, span]) for span in self._spans]
        self._weights = np.empty(0)
        self.pvalue, self.last_round = pvalue, np.zeros(pvalue.shape, np.int8)
        self.n_weighings = pairs.deferred.shape[1]

    def update(self, current: Round, stale: Bools, runner: Runner) -> Floats:
        """Weigh the tracked pairs with a `stale` feature again; give the links' probabilities."""
        runner.map(self._weigh, self._blocks, current, stale, label="ASCEND pairs")
        self.n_weighings += int(stale[self._pairs.tracked].any(axis=0).sum())
        self._weights = fit_mixture(
            [block.likelihood for block in self._blocks],
            [self._pairs.stands_for[span] for span in self._spans],
        )
        direct = np.zeros(self.pvalue.shape)
        for block in self._blocks:
            self._credit(direct, block, posterior(block.likelihood, self._weights))
        return direct

    def conclude(self, last: Round, runner: Runner) -> Explained:
        """Weigh the deferred pairs too, and add up the explanations of all."""
        deferred, skipped = self._pairs.deferred, self._pairs.skipped
        parts = spans(deferred.shape[1], _PAIRS_PER_BLOCK)
        blocks = (_unweighed(*deferred[:, span]) for span in parts)
        shared = (last, np.ones(len(skipped), bool))
        late = runner.stream(self._weigh, blocks, *shared, label="ASCEND pairs", total=len(parts))
        direct, (hidden, independent, blurred) = (
            np.zeros(skipped.shape),
            np.zeros((3, *skipped.shape), bool),
        )
        for block in itertools.chain(self._blocks, late):
            chances, cells = posterior(block.likelihood, self._weights), (block.first, block.second)
            self._credit(direct, block, chances)
            hidden[cells] = _HIDDEN @ chances >= _SURELY_HIDDEN
            independent[cells] = chances[e.INDEPENDENT] > 0.5
            blurred[cells] = _BLURRED @ chances > 0.5
        # Quiet pairs that stood in for others are treated like those.
        verdicts = (hidden & ~skipped, independent | skipped, blurred & ~skipped)
        return Explained(direct, *(upper | upper.T for upper in verdicts))

    def _credit(self, direct: Floats, block: _PairBlock, chances: Floats) -> None:
        """Enter the probabilities of the explanations in which one causes the other."""
        cells = (block.first, block.second)
        # A pair that other features explain may rank, but gets half, and so starts no path.
        share = np.where(self._neighbours[cells], 1, 0.5) * ~self._pairs.skipped[cells]
        for side, ends in enumerate([cells, cells[::-1]]):
            own = chances[side * e.REVERSE :]
            # Only a cis marker tells a noisily measured cause from a proxy.
            noisy = block.has_cis[side] * own[e.NOISY_CAUSE]
            direct[ends] = share * np.minimum(own[e.CAUSE] + own[e.CONFOUNDED_CAUSE] + noisy, 1)

    def _weigh(self, block: _PairBlock, current: Round, stale: Bools) -> _PairBlock:
        todo, table = np.flatnonzero(stale[block.first] | stale[block.second]), current.table
        first, second = block.first[todo], block.second[todo]
        fits = regress_pairs(table, first, second)
        pair = np.repeat(np.arange(len(todo)), np.diff(fits.starts))
        witness = table.variables[table.members[np.maximum(*fits.places.T)]]
        cis = np.column_stack([self._pool.cis[ends[pair], witness] for ends in (first, second)])
        doubt = np.where(fits.places < 0, 0, current.doubt[fits.places])
        odds = np.column_stack([doubt, self._pool.pleiotropy[witness]])
        block.likelihood[:, todo] = e.weigh_explanations(
            fits.r, fits.freedom, fits.starts, fits.t, odds, cis
        )
        block.has_cis[:, todo] = [np.bincount(pair, marks, len(todo)) > 0 for marks in cis.T]
        pvalue = z_pvalues(fisher_z(fits.r, fits.freedom))
        for cells in ((first, second), (second, first)):
            self.pvalue[cells], self.last_round[cells] = pvalue, current.number
        return block


def _unweighed(first: Array, second: Array) -> _PairBlock:
    size = len(first)
    return _PairBlock(
        first, second, np.empty((len(e.EXPLANATION), size)), np.empty((2, size), bool)
    )
