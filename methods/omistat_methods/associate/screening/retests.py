"""A closer look at the pairs that the screen would report, whose normal tails may be too thin."""

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.associate.screening.adjustment import Adjusted, Stratum
from omistat_methods.associate.screening.correlations import in_stratum, over_strata
from omistat_methods.caft.detection import tails
from omistat_methods.caft.detection.column import analyse_column
from omistat_methods.caft.detection.combining import cauchy
from omistat_methods.caft.detection.design import FEW_SUBJECTS, ColumnDesign, Subjects
from omistat_methods.preprocessing.composition import Composition

_NEGLIGIBLE = 1e-8
_NOT_NORMAL = 6.0  # Jarque and Bera's statistic at the 5% level


def retest_taxa(
    partners: Floats, table: Composition, covariates: Floats, subject: Ints | None
) -> list[Floats]:
    """CAFT's own test of every taxon, for each of partners × samples."""
    pvalues = []
    for values in partners:
        seen = ~np.isnan(values)
        part, x = table if seen.all() else table.take_samples(seen), values[seen]
        codes, columns = None, [x]
        if subject is not None:
            within = Subjects.of(codes := subject[seen]).deviations(x)
            columns = [c for c in (x - within, within) if c.std() > _NEGLIGIBLE * x.std()]
        designs = [ColumnDesign.build(column, covariates[seen], codes) for column in columns]
        pvalues.append(over_strata([_caft_pvalues(part, design) for design in designs]))
    return pvalues


def _caft_pvalues(table: Composition, design: ColumnDesign) -> Floats:
    present = table.n_present > 0
    if not (design.is_estimable and present.any()):
        return np.full(len(present), np.nan)
    return analyse_column(table, design, present, estimate=False).pvalue


def retest_pairs(
    task: tuple[Floats, Ints], features: list[Adjusted], strata: list[Stratum]
) -> Floats:
    """The p-values of one partner, given by sample, with some scores × features of columns.

    The linear model is exact if either of a pair is normal. Otherwise its p-value is raised to the
    tail of the permutation distribution. Within subjects it is also raised to that of flipping
    their signs, which holds when visits close in time are alike.
    """
    values, chosen = task
    pvalues = []
    for stratum, adjusted in zip(strata, features, strict=True):
        partner, others = stratum.adjusted(values[:, None]), adjusted.take(chosen.ravel())
        p, x, y = in_stratum(partner, others, stratum, 1)[1, 0], partner.values, others.values
        if not _look_normal(x)[0] and (odd := ~_look_normal(y) & ~np.isnan(p)).any():
            z = x[:, 0] @ y[:, odd] * np.sqrt(len(x) - stratum.rank)
            atoms = tails.score_atoms(y[:, odd].T, np.ones_like(y[:, odd].T))
            p[odd] = np.maximum(p[odd], tails.permutation_p(z, atoms, x[:, 0]))
        if stratum.within and len(stratum.within.visits) > FEW_SUBJECTS:
            p = np.maximum(p, tails.sign_flip_p(stratum.within.totals(x * y)))
        p = p.reshape(chosen.shape)
        pvalues.append(p[0] if len(p) == 1 else cauchy(p, np.ones((len(p), 1))))
    return over_strata(pvalues)


def _look_normal(columns: Floats) -> Bools:
    """Of centred columns with unit length."""
    n, squares = len(columns), columns**2
    skewness = np.sqrt(n) * (squares * columns).sum(axis=0)
    excess = n * (squares**2).sum(axis=0) - 3
    return n * (skewness**2 / 6 + excess**2 / 24) < _NOT_NORMAL
