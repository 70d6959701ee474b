"""Sweep over the foreground pairs until verdicts and blankets stop changing."""

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_methods.ascend.ancestry import NON_DESCENDANT, R1, R2, R3_FINAL, SYMMETRY, Witnesses
from omistat_methods.ascend.published.blankets import find_blankets
from omistat_methods.ascend.published.pairs import R2_FORWARD, VOTE, Conditions, evaluate_pairs
from omistat_methods.ascend.published.partial import SweepVariables, narrowed
from omistat_methods.ascend.published.settings import SweepSettings
from omistat_methods.ascend.published.verdicts import (
    Verdicts,
    close,
    decide,
    overwrite,
    tally,
    undecided,
)
from omistat_methods.ascend.screening.correlations import critical_z, z_pvalues
from omistat_methods.common.multiple_testing import adjust_pvalues
from omistat_methods.common.tasks import Runner, spans

_PAIRS_PER_TASK = 1000
_CANDIDATES_PER_TASK = 20_000


class Sweeps:
    """One run. SweepVariables are numbered as in `SweepVariables`: the foreground comes first."""

    def __init__(
        self,
        variables: SweepVariables,
        pools: list[Ints],
        n_hypotheses: int,
        options: SweepSettings,
        runner: Runner,
    ) -> None:
        self._variables, self._pools = variables, pools
        self._options, self._runner = options, runner
        self._blanket_level = options.alpha_blanket
        if options.correct_blankets:
            self._blanket_level /= max(1, n_hypotheses)
        self._ballots: list[tuple[int, Ints, Array]] = []
        self.verdicts: Verdicts = undecided(len(pools))
        self.blankets = [np.empty(0, np.int64)] * len(pools)
        self.n_sweeps, self.converged = 0, False
        # Numbers of tests by the size of their conditioning set.
        self.tests = {
            kind: np.zeros(variables.values.shape[1] + 1, np.int64)
            for kind in ("pair", "witness", "blanket")
        }
        self.tests["blanket"][0] = n_hypotheses * len(pools)

    def run(self) -> None:
        """Fill in the verdicts and the blankets."""
        self._update_blankets(np.arange(len(self._pools)))
        while self.n_sweeps < self._options.max_iter and not self.converged:
            self.n_sweeps += 1
            self.converged = not self._sweep()
        pairs = self._pairs(np.isnan(self.verdicts.ancestral))
        p, _, _ = self._test_and_record(pairs)
        sources, targets = pairs[p > self._options.alpha].T
        overwrite(self.verdicts, sources, targets, 0, R3_FINAL, self.n_sweeps)

    def confounded(self) -> Bools:
        """Pairs that stay dependent given the final blankets, though neither causes the other."""
        pairs = self._pairs(self.verdicts.rule == SYMMETRY)
        _, symmetric = tally(self._test(pairs)[2], len(pairs))
        confounded = np.zeros(self.verdicts.rule.shape, bool)
        confounded[pairs[:, 0], pairs[:, 1]] = symmetric
        return confounded | confounded.T

    def witnesses(self) -> Witnesses:
        """The votes that decided the claims which still stand."""
        ends, standing = [np.empty((0, 2), np.int64)], [np.empty(0, VOTE)]
        for sweep, pairs, votes in self._ballots:
            cells = (pairs[:, 0], pairs[:, 1])
            rule = np.where(votes["kind"] < R2_FORWARD, R1, R2)
            stands = (self.verdicts.sweep[cells] == sweep) & (self.verdicts.rule[cells] == rule)
            ends.append(np.where(votes["kind"][:, None] % 2, pairs[:, ::-1], pairs)[stands])
            standing.append(votes[stands])
        (source, target), votes = np.concatenate(ends).T, np.concatenate(standing)
        without, given = z_pvalues(votes["z_without"]), z_pvalues(votes["z_with"])
        return Witnesses(source, target, votes["witness"], without, given)

    def _sweep(self) -> bool:
        """Whether anything changed."""
        options, verdicts, sweep = self._options, self.verdicts, self.n_sweeps
        before = verdicts.ancestral.copy()
        pairs = self._pairs(np.isnan(before) | (before + before.T == NON_DESCENDANT))
        p, sizes, votes = self._test_and_record(pairs)
        adjusted = adjust_pvalues(p) if options.correct_pairs else p
        witnessed = sizes[(adjusted <= options.alpha) & (sizes > 0)]
        np.add.at(self.tests["witness"], witnessed, 2 * witnessed)
        np.add.at(self.tests["witness"], witnessed - 1, 2 * witnessed)

        counts, symmetric = tally(votes, len(pairs))
        order = np.flatnonzero(~np.isnan(p))
        independent = adjusted > options.alpha
        kinds = decide(
            verdicts, pairs, order, independent, symmetric, counts, options.min_votes, sweep
        )
        deciding = votes[votes["kind"] == kinds[votes["pair"]]]
        self._ballots.append((sweep, pairs[deciding["pair"]], deciding))
        close(verdicts, sweep)

        new_claimants = ((verdicts.ancestral > 0) != (before > 0)).any(axis=0)
        moved = self._update_blankets(np.flatnonzero(new_claimants))
        return bool(moved or (verdicts.sweep == sweep).any() or np.isnan(p).any())

    @staticmethod
    def _pairs(chosen: Array) -> Ints:
        return np.ascontiguousarray(np.argwhere(np.tril(chosen, -1)))

    def _test(self, pairs: Ints) -> tuple[Floats, Ints, Array]:
        """Statistics, sizes of the conditioning sets, and votes."""
        options, ancestral = self._options, self.verdicts.ancestral
        members = np.concatenate(self.blankets)
        used = np.union1d(np.arange(len(ancestral)), members)
        n_lookups = 2 * len(pairs) * (len(members) / len(ancestral)) ** 2
        variables = narrowed(self._variables, used, n_lookups)
        if variables is None:
            variables, used = self._variables, np.arange(len(self._variables.values))
        conditions = Conditions(
            np.searchsorted(used, members),
            np.cumsum([0, *map(len, self.blankets)]),
            np.ascontiguousarray(ancestral > 0),
        )
        tasks = [(s.start, pairs[s]) for s in spans(max(1, len(pairs)), _PAIRS_PER_TASK)]
        shared = (variables, conditions, critical_z(options.alpha))
        parts = self._runner.map(evaluate_pairs, tasks, *shared, label="ASCEND pairs")
        z, sizes, votes = map(np.concatenate, zip(*parts, strict=True))
        votes["witness"] = used[votes["witness"]]
        return z, sizes, votes

    def _test_and_record(self, pairs: Ints) -> tuple[Floats, Ints, Array]:
        z, sizes, votes = self._test(pairs)
        np.add.at(self.tests["pair"], sizes, 1)
        p = z_pvalues(z)
        first, second = pairs[~np.isnan(p)].T
        self.verdicts.pvalue[first, second] = self.verdicts.pvalue[second, first] = p[~np.isnan(p)]
        return p, sizes, votes

    def _update_blankets(self, targets: Ints) -> bool:
        """Search afresh among each target's pool and claimants. Whether any set changed."""
        claims = self.verdicts.ancestral > 0
        searches = [
            (x, np.concatenate([self._pools[x], np.flatnonzero(claims[:, x])]))
            for x in targets.tolist()
        ]
        widest = max((len(pool) for _, pool in searches), default=0)
        size = _CANDIDATES_PER_TASK if len(self._variables.table) else _CANDIDATES_PER_TASK // 20
        tasks = [searches[span] for span in spans(len(searches), size // max(1, widest))]
        shared = (self._variables, critical_z(self._blanket_level))
        found = []
        for blankets, tests in self._runner.map(
            find_blankets, tasks, *shared, label="ASCEND blankets"
        ):
            found += blankets
            self.tests["blanket"][: len(tests)] += tests
        changed = False
        for x, blanket in zip(targets, found, strict=True):
            changed |= set(blanket.tolist()) != set(self.blankets[x].tolist())
            self.blankets[x] = blanket
        return changed
