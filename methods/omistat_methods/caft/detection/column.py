"""Test every taxon against one column, and estimate its fold change."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_methods.caft.detection import tails
from omistat_methods.caft.detection.cells import WORTH_THREADS, log_sizes, split_cells
from omistat_methods.caft.detection.combining import combine_scores
from omistat_methods.caft.detection.counts import thin_counts
from omistat_methods.caft.detection.design import ColumnDesign, SubjectLayout
from omistat_methods.caft.detection.effects import solve_effects
from omistat_methods.caft.detection.profiles import thin_profiles
from omistat_methods.caft.detection.scores import (
    MID,
    PRESENCE,
    SCORE_NAMES,
    Scorer,
    reliability,
    strongest_score,
)
from omistat_methods.caft.detection.typical import TypicalTrend
from omistat_methods.caft.detection.variance import (
    ScoreSums,
    adjust_scores,
    disagreement,
    score_sums,
)
from omistat_methods.common.tasks import Runner
from omistat_methods.preprocessing.composition import Composition

_SOME_EVIDENCE = 0.05  # below this p-value, opposite signs are more than noise
_NO_SCATTER = 1e-6


@dataclass(frozen=True)
class ColumnResult:
    """Taxa are along the last axis. What was not tested or estimated is NaN."""

    pvalue: Floats
    z: Floats
    """Scores × taxa: the normal deviates that have each score's p-value."""
    weight: Floats
    """The taxon's claim on the false discovery rate, from 0 to 1."""
    log2fc: Floats
    se: Floats
    typical_log2fc: float = math.nan
    """The typical taxon's change in relative abundance, which `log2fc` is measured from."""

    @classmethod
    def untested(cls, n_taxa: int) -> "ColumnResult":
        """NaN throughout."""
        pvalue, weight, log2fc, se = np.full((4, n_taxa), np.nan)
        return cls(pvalue, np.full((len(SCORE_NAMES), n_taxa), np.nan), weight, log2fc, se)

    @property
    def is_mixed(self) -> Bools:
        """Whether the strongest score has evidence, and opposes the fold change."""
        strongest = np.choose(strongest_score(self.z), self.z)
        return (strongest * self.log2fc < 0) & (self.pvalue < _SOME_EVIDENCE)


@dataclass(frozen=True)
class _BlockResult:
    sums: ScoreSums
    presence: Floats
    in_tail: Bools
    atoms: Floats
    """Of the scores in the tail, taxon by taxon."""
    flip_p: Floats
    disagreement: Floats
    effects: Floats
    """The log fold change, and its change per unit of mid's statistic."""


def analyse_column(
    table: Composition,
    design: ColumnDesign,
    chosen: Bools,
    *,
    estimate: bool = True,
    null: Floats | None = None,
    has_typical: bool = True,
    runner: Runner | None = None,
) -> ColumnResult:
    """Analyse the `chosen` taxa.

    `null` is a log relative abundance per sample that unchanged taxa follow. Without it they
    follow the typical taxon, or if the table `has_typical` none, keep their relative abundance.
    """
    runner, table = runner or Runner(1), table.from_floor()
    chosen = chosen & (table.n_present > 0)
    if table.n_present[chosen].sum() < WORTH_THREADS:
        runner = replace(runner, n_jobs=1)
    scorers, trends, kept, shift = _thin(
        table, design, chosen, null, has_typical, Runner(runner.n_jobs)
    )
    parts = runner.map(
        _analyse_block, scorers, trends, kept, design, estimate, label="Testing taxa"
    )
    weight = reliability(np.concatenate([part.presence for part in parts]))
    statistic, variance, extra = (
        np.hstack(each) for each in zip(*(vars(part.sums).values() for part in parts), strict=True)
    )
    observed, expected = np.hstack([part.disagreement for part in parts]) @ weight
    sd = np.sqrt(variance * max(1, observed / (expected + 1e-12)) + extra)
    z = statistic / sd
    result, to_log2fc = ColumnResult.untested(len(chosen)), 1 / math.log(2) / design.unit
    change, gain = np.hstack([part.effects for part in parts]) * to_log2fc
    result.weight[chosen], result.log2fc[chosen] = weight, change
    if design.is_testable:
        p = _score_pvalues(z, parts, design)
        # Its subjects or batches may explain a taxon entirely, which leaves nothing to go by.
        unknown = np.where(sd[MID] ** 2 < _NO_SCATTER * design.ss, np.nan, 0)
        result.pvalue[chosen] = combine_scores(p) + unknown
        result.log2fc[chosen] += unknown
        exact = tails.normal_deviate(p) + unknown
        result.z[:, chosen] = np.sign(z) * exact
        # Rescaled so that the limits exclude 0 just when mid's p-value is below 0.05.
        result.se[chosen] = gain * sd[MID] * (np.abs(z[MID]) + 1e-9) / (exact[MID] + 1e-9)
    return replace(result, typical_log2fc=shift * to_log2fc)


def _thin(
    table: Composition,
    design: ColumnDesign,
    chosen: Bools,
    null: Floats | None,
    has_typical: bool,
    threads: Runner,
) -> tuple[Sequence[Scorer], list[TypicalTrend | None], Floats, float]:
    """The scorers, the trends, each sample's kept depth, and the trend in relative abundance."""
    blocks = split_cells(table.values if chosen.all() else table.values[:, chosen])
    if null is None and not has_typical:
        null = np.zeros(design.n)
    log_totals, fixed = np.log(table.totals), null is not None
    sizes = log_sizes(blocks, table.totals) if null is None else log_totals + null
    sizes = sizes - sizes.mean()
    if table.kind == "counts":
        counts, trends = thin_counts(blocks, sizes, table.floor, design, threads, fixed=fixed)
        slope = counts[0].slope
        return counts, trends, design.kept(slope), slope - design.slope(log_totals)
    profiles, trends = thin_profiles(
        blocks,
        sizes,
        table.lowest_limits(),
        design,
        threads,
        fixed=fixed,
        fixed_depth=not has_typical,
    )
    return profiles, trends, design.kept(profiles[0].depth), profiles[0].slope


def _analyse_block(
    scorer: Scorer,
    trends: list[TypicalTrend | None],
    kept: Floats,
    design: ColumnDesign,
    estimate: bool,
) -> _BlockResult:
    cells, scores = scorer.cells, scorer.scores()
    n_taxa, dense = len(cells.carriers), cells.matrix(scores.values)
    adjusted = adjust_scores(dense, scores, trends, design)
    sums = score_sums(adjusted, scores, trends, kept, design)
    in_tail = sums.statistic**2 > tails.NORMAL_WITHIN**2 * (sums.variance + sums.extra_variance)
    flip_p, discord = np.zeros(in_tail.shape), np.zeros((2, n_taxa))
    if design.within and design.layout == SubjectLayout.WITHIN_FEW:
        discord = disagreement(adjusted[:, MID * n_taxa :][:, :n_taxa], design.within, design)
    elif design.within:
        totals = design.within.totals(adjusted * design.tested[:, None])
        flip_p = tails.sign_flip_p(totals).reshape(in_tail.shape)
    effects = np.full((2, n_taxa), np.nan)
    if estimate:
        statistic = cells.total(scores.values[MID] * design.weights[cells.sample])
        sensitivity = np.sum(scores.sensitivities, axis=0)[MID]
        effects[:] = solve_effects(scorer, statistic, sensitivity, design)
    presence, atoms = cells.total(scores.values[PRESENCE]), _tail_atoms(dense, in_tail, design)
    return _BlockResult(sums, presence, in_tail, atoms, flip_p, discord, effects)


def _tail_atoms(dense: Floats, in_tail: Bools, design: ColumnDesign) -> Floats:
    taxon, score = np.nonzero(in_tail.T)
    n_taxa = in_tail.shape[1]
    values, presence = dense.T[score * n_taxa + taxon], dense.T[PRESENCE * n_taxa + taxon]
    if subjects := design.between:  # a subject's mean is 0 only if no visit shows the taxon
        never_seen = subjects.totals(np.log1p(-np.minimum(presence.T, 1 - 1e-9)))
        values, presence = subjects.means(values.T).T, -np.expm1(never_seen).T
    return tails.score_atoms(values, presence)


def _score_pvalues(z: Floats, parts: list[_BlockResult], design: ColumnDesign) -> Floats:
    x = design.between.centred_means(design.tested) if design.between else design.tested
    in_tail = np.hstack([part.in_tail for part in parts]).T
    atoms = np.concatenate([part.atoms for part in parts], axis=1)
    still = np.abs(z.T) > tails.NORMAL_WITHIN  # subjects' disagreement can only lower |z|
    p = tails.normal_p(z)
    p.T[in_tail & still] = tails.permutation_p(z.T[in_tail & still], atoms[:, still[in_tail]], x)
    return np.maximum(p, np.hstack([part.flip_p for part in parts]))
