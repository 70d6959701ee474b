"""A closer look at the pairs that the screen would report, whose normal tails may be too thin."""

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.associate.screening.adjustment import Strata
from omistat_methods.associate.screening.correlations import PairSide
from omistat_methods.caft.detection import tails
from omistat_methods.caft.detection.column import analyse_column
from omistat_methods.caft.detection.design import FEW_SUBJECTS, ColumnDesign
from omistat_methods.preprocessing.composition import Composition

_NOT_NORMAL = 6.0  # Jarque and Bera's statistic at the 5% level


def retest_taxa(
    partners: Floats, table: Composition, covariates: Floats, subject: Ints | None
) -> Floats:
    """CAFT's own test of every taxon, for each of partners × samples."""
    pvalues = np.full((len(partners), table.values.shape[1]), np.nan)
    for row, x in zip(pvalues, partners, strict=True):
        seen = ~np.isnan(x)
        part = table if seen.all() else table.take_samples(seen)
        design = ColumnDesign.build(
            x[seen], covariates[seen], None if subject is None else subject[seen]
        )
        if design.is_estimable and (present := part.n_present > 0).any():
            row[:] = analyse_column(part, design, present, estimate=False).pvalue
    return pvalues


def retest_pairs(task: tuple[Floats, Ints], features: PairSide, strata: Strata) -> Floats:
    """Floors under the p-values of one partner, given by sample, with some features.

    The linear model is exact if either of a pair is normal. Otherwise the floor is the tail of the
    permutation distribution. Within subjects it is also the p-value of flipping their signs, which
    holds when visits close in time are alike.
    """
    values, chosen = task
    partner, floors = PairSide.of(values[:, None], strata), np.zeros(len(chosen))
    is_within = partner.varies_within[0] & features.varies_within[chosen]
    for level, stratum in enumerate(strata.used):
        here = np.flatnonzero(is_within == (stratum is strata.used[-1]))
        x = partner.by_stratum[level].values
        y = features.by_stratum[level].values[:, chosen[here]]
        if len(here) and not _look_normal(x)[0] and (odd := ~_look_normal(y)).any():
            z = x[:, 0] @ y[:, odd] * np.sqrt(len(x) - stratum.rank)
            atoms = tails.score_atoms(y[:, odd].T, np.ones_like(y[:, odd].T))
            floors[here[odd]] = tails.permutation_p(z, atoms, x[:, 0])
        if stratum.within and len(stratum.within.visits) > FEW_SUBJECTS:
            floors[here] = np.maximum(floors[here], tails.sign_flip_p(stratum.within.totals(x * y)))
    return floors


def _look_normal(columns: Floats) -> Bools:
    """Of centred columns with unit length."""
    n, squares = len(columns), columns**2
    skewness = np.sqrt(n) * (squares * columns).sum(axis=0)
    excess = n * (squares**2).sum(axis=0) - 3
    return n * (skewness**2 / 6 + excess**2 / 24) < _NOT_NORMAL
