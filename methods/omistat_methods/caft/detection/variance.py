"""The statistic of each score, and its variance. Dense arrays are samples × (scores × taxa)."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.caft.detection.design import ColumnDesign, Subjects
from omistat_methods.caft.detection.scores import BlockScores
from omistat_methods.caft.detection.typical import TypicalTrend

_MEDIAN_INEFFICIENCY = 2  # a trimmed median's variance, over that of the best weighted mean
_LEAST_VARIANCE = 1e-12  # a score that is constant but for rounding has no evidence


@dataclass(frozen=True)
class ScoreSums:
    """A value for each score and taxon."""

    statistic: Floats
    variance: Floats
    """From the samples' scatter."""
    extra_variance: Floats
    """From estimating the typical taxon, and from thinning the samples unequally."""


def adjust_scores(
    dense: Floats, scores: BlockScores, trends: list[TypicalTrend | None], design: ColumnDesign
) -> Floats:
    """Remove the adjustments, and what all taxa of a sample share."""
    fitted = [(t.shared, s.ravel()) for t, s in zip(trends, scores.sensitivities, strict=True) if t]
    dense = design.within.deviations(dense) if design.within else dense
    columns = np.column_stack([design.basis, *(shared for shared, _ in fitted)])
    loadings = np.vstack([design.basis.T @ dense, *(sensitivity for _, sensitivity in fitted)])
    explained = (loadings.T @ columns.T).T  # in the memory order of `dense`
    return np.subtract(dense, explained, out=explained)


def score_sums(
    adjusted: Floats,
    scores: BlockScores,
    trends: list[TypicalTrend | None],
    kept: Floats,
    design: ColumnDesign,
) -> ScoreSums:
    """Sum the adjusted scores of samples that keep the share `kept` of their depth."""
    # Thinned samples' scores are smoother. That matters if the others are the influential few.
    extra = scores.thinning_noise * max(0, (kept - kept.mean()) @ design.tested**2)
    for trend, sensitivity in zip(trends, scores.sensitivities, strict=True):
        if trend:
            extra = extra + _MEDIAN_INEFFICIENCY * trend.variance * (sensitivity * design.ss) ** 2
    shape, squares = extra.shape, adjusted**2
    pooled, weighted = (_noise_weights(design) @ squares).reshape(2, *shape) + _LEAST_VARIANCE
    if design.between:
        variance = _between_subjects(adjusted, design.between, design).reshape(shape)
        variance, extra = variance + _LEAST_VARIANCE, variance * extra / pooled
    else:
        variance = np.maximum(pooled, weighted)
    return ScoreSums((design.weights @ adjusted).reshape(shape), variance, extra)


def disagreement(mid: Floats, subjects: Subjects, design: ColumnDesign) -> Floats:
    """2 × taxa: how much a few subjects disagree on the effect, and how much they would by chance.

    They are too few to tell for one taxon, so the caller sums both over the taxa.
    """
    totals = subjects.totals(mid * design.tested[:, None])
    leverage = subjects.totals(design.tested**2) / np.maximum(subjects.visits - 1, 1)
    expected = subjects.totals(mid**2) * leverage[:, None] + 1e-9
    share = expected / expected.sum(axis=0)
    observed = np.sum((totals - share * totals.sum(axis=0)) ** 2, axis=0) / expected.sum(axis=0)
    return np.array([observed, 1 - np.sum(share**2, axis=0)])


def _noise_weights(design: ColumnDesign) -> Floats:
    """Two ways to sum squares into a variance: evenly, and by the batches in which x varies."""
    influence = design.tested**2 / np.maximum(design.free, 1e-8)
    matters = np.maximum(influence - design.residual(influence), 0)
    return design.ss * np.array(
        [np.full(design.n, 1 / design.df), matters / (matters @ design.free)]
    )


def _between_subjects(adjusted: Floats, subjects: Subjects, design: ColumnDesign) -> Floats:
    df = max(len(subjects.visits) - design.basis.shape[1], 1)
    scatter = np.sum(subjects.centred_means(adjusted) ** 2, axis=0) / df
    tested = subjects.centred_means(design.tested)
    return scatter * (tested @ tested) * subjects.visits.mean() ** 2
