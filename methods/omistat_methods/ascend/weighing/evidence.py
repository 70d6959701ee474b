"""Every chosen pair's likelihoods, kept from round to round, and what they add up to."""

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


@dataclass(frozen=True)
class _PairBlock:
    """A run of the chosen pairs, with what was last found of them."""

    first: Array
    second: Array
    stands_for: Floats
    likelihood: Floats
    has_cis: Bools
    """2 × pairs: whether a cis marker of the first, or the second, is among the witnesses."""


class PairEvidence:
    """The state of the rounds. `pvalue` starts as marginal, and is overwritten pair by pair."""

    def __init__(self, pool: WitnessPool, pairs: ChosenPairs, pvalue: Floats) -> None:
        self._pool, self._weights = pool, np.empty(0)
        self.pvalue, self.last_round = pvalue, np.zeros(pvalue.shape, np.int8)
        self.n_weighings = 0
        self._blocks = [
            _PairBlock(
                pairs.first[span],
                pairs.second[span],
                pairs.stands_for[span],
                np.empty((len(e.EXPLANATION), span.stop - span.start)),
                np.empty((2, span.stop - span.start), bool),
            )
            for span in spans(len(pairs.first), _PAIRS_PER_BLOCK)
        ]

    def update(
        self, table: WitnessTable, doubt: Floats, stale: Bools, number: int, runner: Runner
    ) -> None:
        """Weigh the pairs with a `stale` feature again, and refit the mixture.

        `doubt` gives, for each member of a blanket, the odds that it is no ancestor after all.
        """
        shared = (table, np.append(doubt, 0), stale, number)
        self.n_weighings += sum(
            runner.map(self._weigh, self._blocks, *shared, label="ASCEND pairs")
        )
        self._weights = fit_mixture(
            [block.likelihood for block in self._blocks],
            [block.stands_for for block in self._blocks],
        )

    def link_probabilities(self, neighbours: Bools) -> Floats:
        """[a, b]: the probability of the explanations in which a causes b."""
        direct = np.zeros(neighbours.shape)
        for block in self._blocks:
            chances = self._posterior(block)
            # A pair that other features explain may rank, but gets half, and so starts no path.
            credit = np.where(neighbours[block.first, block.second], 1, 0.5)
            for side, cells in enumerate(
                [(block.first, block.second), (block.second, block.first)]
            ):
                own = chances[side * e.REVERSE :]
                # Only a cis marker tells a noisily measured cause from a proxy.
                noisy = block.has_cis[side] * own[e.NOISY_CAUSE]
                direct[cells] = credit * np.minimum(
                    own[e.CAUSE] + own[e.CONFOUNDED_CAUSE] + noisy, 1
                )
        return direct

    def pairs_explained_by(self, explanations: list[int], least: float) -> Bools:
        """The pairs for which the explanations have at least this probability, in both cells."""
        found = np.full(self.pvalue.shape, e.INDEPENDENT in explanations)  # as skipped pairs are
        rows = np.isin(e.EXPLANATION, explanations).astype(float)
        for block in self._blocks:
            holds = rows @ self._posterior(block) >= least
            found[block.first, block.second] = found[block.second, block.first] = holds
        return found

    def _posterior(self, block: _PairBlock) -> Floats:
        chances = posterior(block.likelihood, self._weights)
        # Stand-ins are treated like the skipped pairs that they stand for.
        chances[:, block.stands_for > 1] = (e.EXPLANATION == e.INDEPENDENT)[:, None]
        return chances

    def _weigh(
        self, block: _PairBlock, table: WitnessTable, doubt: Floats, stale: Bools, number: int
    ) -> int:
        todo = np.flatnonzero(stale[block.first] | stale[block.second])
        first, second = block.first[todo], block.second[todo]
        fits = regress_pairs(table, first, second)
        pair = np.repeat(np.arange(len(todo)), np.diff(fits.starts))
        witness = table.variables[table.members[np.maximum(*fits.places.T)]]
        cis = np.column_stack([self._pool.cis[ends[pair], witness] for ends in (first, second)])
        odds = np.column_stack([doubt[fits.places], self._pool.pleiotropy[witness]])
        block.likelihood[:, todo] = e.weigh_explanations(
            fits.r, fits.freedom, fits.starts, fits.t, odds, cis
        )
        block.has_cis[:, todo] = [np.bincount(pair, marks, len(todo)) > 0 for marks in cis.T]
        pvalue = z_pvalues(fisher_z(fits.r, fits.freedom))
        for cells in ((first, second), (second, first)):
            self.pvalue[cells], self.last_round[cells] = pvalue, number
        return len(todo)
