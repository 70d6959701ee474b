"""The score test of Γβ = b, for independent or repeated samples."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.caft.gehan.model import GehanModel, HypothesisSplit
from omistat_methods.caft.gehan.scores import RankedTimes
from omistat_methods.caft.gehan.times import CensoredTimes

Score = Literal["rank", "cox", "martingale"]


@dataclass(frozen=True)
class ScoreOutcome:
    """A row per taxon; NaN where the variance is singular."""

    coef: Floats
    """The restricted coefficients."""
    z: Floats
    statistic: Floats
    pvalue: Floats
    residuals: Floats | None


@dataclass(frozen=True)
class GehanScoreTest:
    """One hypothesis, ready to be tested on any taxa."""

    model: GehanModel
    split: HypothesisSplit
    score: str
    subject: Ints | None

    def run(
        self, times: CensoredTimes, null: Floats, near: Floats, *, residuals: bool = False
    ) -> ScoreOutcome:
        """Test each taxon against its row of `null`; `near` is its unrestricted fit."""
        model, split = self.model, self.split
        coef = model.fit_restricted(times, split, null, near)
        ranked = RankedTimes(times, coef @ model.x.T)
        scores = ranked.rank_scores()
        u = (scores @ model.x + model.penalty * coef) @ split.tested
        compensated = None
        if residuals or self.score != "rank":
            sums, compensated = ranked.martingale_terms(model.x)
        if self.subject is not None:
            u = scores @ split.x_tested + 0 * u  # keeps NaN for taxa without a fit
            variances = _between_subjects(scores, split.x_tested, self.subject)
        elif self.score == "rank":
            variances = [_rank_variance(scores, split.x_tested)]
        else:
            # The original's names are crossed: its "Cox" score is the compensated one.
            terms = sums if compensated is None or self.score == "martingale" else compensated
            variances = [_empirical_variance(terms, split)]
        z = _standardise(u, variances, split.gamma)
        statistic = np.sum(z**2, axis=1)
        pvalue = self._pvalue(statistic)
        return ScoreOutcome(coef, z, statistic, pvalue, compensated if residuals else None)

    def _pvalue(self, statistic: Floats) -> Floats:
        d = self.split.x_tested.shape[1]
        if self.subject is not None:
            # Hotelling's F on (d, G − d) degrees of freedom, written as a beta tail.
            subjects = self.subject.max() + 1
            return scipy.special.betaincc(
                d / 2, (subjects - d) / 2, np.minimum(statistic / subjects, 1)
            )
        return scipy.special.chdtrc(d, statistic)


def _rank_variance(scores: Floats, tested: Floats) -> Floats:
    n = len(tested)
    return np.sum(scores**2, axis=1)[:, None, None] * (tested.T @ tested) * n / (n - 1) ** 2


def _empirical_variance(terms: Floats, split: HypothesisSplit) -> Floats:
    """The variance of the tested part of Σ terms, given the free part."""
    n = terms.shape[1]
    terms = terms - terms.mean(axis=1, keepdims=True)
    basis = np.linalg.qr(terms @ split.free)[0]
    tested = terms @ split.tested
    tested -= basis @ (basis.mT @ tested)
    return tested.mT @ tested * n / (n - 1)


def _between_subjects(scores: Floats, tested: Floats, subject: Ints) -> list[Floats]:
    """The sandwich variance of Σ s x̃, and the one from a random-intercept model of s."""
    n, sizes = len(subject), np.bincount(subject)
    order, starts = np.argsort(subject, kind="stable"), np.cumsum(sizes) - sizes

    def by_subject(values: Floats) -> Floats:
        return np.add.reduceat(values[:, order], starts, axis=1)

    parts = by_subject(scores[:, :, None] * tested)
    between = np.sum(by_subject(scores) ** 2 / sizes, axis=1)
    within = np.maximum(np.sum(scores**2, axis=1) - between, 0) / max(n - len(sizes), 1)
    typical_size = (n - np.sum(sizes**2) / n) / (len(sizes) - 1)
    shared = np.maximum(0, (between / (len(sizes) - 1) - within) / typical_size)
    totals = by_subject(tested[None])[0]
    modelled = within[:, None, None] * (tested.T @ tested)
    return [parts.mT @ parts, modelled + shared[:, None, None] * (totals.T @ totals)]


def _standardise(u: Floats, variances: list[Floats], gamma: Floats) -> Floats:
    """The shortest z over the variances, on the axes that the authors use for ΓU."""
    metric = gamma @ gamma.T
    gamma_u = (u @ metric)[:, :, None]
    candidates = []
    for variance in variances:
        values, vectors = np.linalg.eigh(metric @ variance @ metric)
        roots = np.sqrt(np.where(values > 0, values, np.nan))
        z = (vectors @ (vectors.mT @ gamma_u / roots[:, :, None]))[:, :, 0]
        candidates.append(np.where(_is_singular(variance)[:, None], np.nan, z))
    lengths = np.nan_to_num(np.sum(np.square(candidates), axis=2), nan=np.inf)
    return np.array(candidates)[lengths.argmin(axis=0), np.arange(len(u))]


def _is_singular(variance: Floats) -> Bools:
    sd = np.sqrt(np.diagonal(variance, axis1=1, axis2=2))
    sd = np.where(sd > 0, sd, np.inf)
    return np.linalg.eigvalsh(variance / sd[:, :, None] / sd[:, None, :])[:, 0] < 1e-12
