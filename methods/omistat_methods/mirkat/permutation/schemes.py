"""Relabellings of the tested variable under which nothing changes if it has no effect."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.shuffling import Batch, shuffles

FEWEST_TO_FLIP = 8
"""Subjects whose signs give p-values down to 2⁻⁷."""

_STRATUM_SIZE = 10  # enough orders to permute among, yet alike in their covariates
_NEGLIGIBLE = 1e-8


class Exchange(StrEnum):
    """What is exchanged."""

    SAMPLES = "samples"
    SUBJECTS = "subjects"
    SIGNS = "signs"
    VISITS = "visits"


@dataclass(frozen=True)
class Relabelling:
    """A model on the units that are exchanged, which are samples or subjects."""

    exchange: Exchange
    tested: Floats
    """An orthonormal basis of what the covariates leave of the tested columns."""
    covariates: Floats
    """An orthonormal basis."""
    groups: Ints
    """The strata to permute within, or the subjects whose signs to flip."""
    averaging: sparse.csr_array | None = None
    """Subjects × samples, if the units are subjects."""

    def draw(self, batch: Batch) -> Floats:
        """Replicates × units × columns: bases like `tested`, for the relabelled variable."""
        if self.exchange == Exchange.SIGNS:
            seed, count = batch
            signs = np.random.default_rng(seed).choice([-1, 1], (count, self.groups.max() + 1))
            drawn = signs[:, self.groups, None] * self.tested
        else:
            drawn = self.tested[shuffles(self.groups, batch)]
        bases, lengths, _ = np.linalg.svd(leftover(drawn, self.covariates), full_matrices=False)
        return bases * (lengths > _NEGLIGIBLE)[:, None]


def relabelling(tested: Floats, covariates: Floats, subject: Ints | None = None) -> Relabelling:
    """The scheme for a design. A variable that varies mostly between subjects is tested there."""
    if subject is None:
        return _among_units(Exchange.SAMPLES, tested, covariates)
    n = len(subject)
    averaging = sparse.csr_array((1 / np.bincount(subject)[subject], (subject, np.arange(n))))
    adjusted, basis = model_bases(tested, covariates)
    within = adjusted - (averaging @ adjusted)[subject]
    if (within**2).sum() < adjusted.shape[1] / 2:
        means = averaging @ tested, averaging @ covariates
        return _among_units(Exchange.SUBJECTS, *means, averaging)
    basis = _span(basis - (averaging @ basis)[subject])
    within = _span(leftover(within, basis))
    n_varying = np.count_nonzero(np.bincount(subject, (within**2).sum(axis=1)) > _NEGLIGIBLE)
    # Flipping whole subjects stays valid when visits close in time resemble each other.
    exchange = Exchange.SIGNS if n_varying >= FEWEST_TO_FLIP else Exchange.VISITS
    return Relabelling(exchange, within, basis, subject)


def model_bases(tested: Floats, covariates: Floats) -> tuple[Floats, Floats]:
    """Orthonormal bases of the adjusted tested columns, and of the intercept and covariates."""
    n = len(tested)
    basis = np.column_stack([np.full(n, n**-0.5), _span(_standardised(covariates))])
    return _span(leftover(_standardised(tested), basis)), basis


def leftover(columns: Floats, basis: Floats) -> Floats:
    """Residuals on an orthonormal basis."""
    return columns - basis @ (basis.T @ columns)


def _among_units(
    exchange: Exchange,
    tested: Floats,
    covariates: Floats,
    averaging: sparse.csr_array | None = None,
) -> Relabelling:
    adjusted, basis = model_bases(tested, covariates)
    return Relabelling(exchange, adjusted, basis, _strata(tested, covariates, basis), averaging)


def _strata(tested: Floats, covariates: Floats, basis: Floats) -> Ints:
    """Units alike in their categories, and then in the tested value that covariates predict.

    Adjusting removes a confounder's effect on the means, but not that on the spread of either the
    variable or the community. Permuting within strata keeps both.
    """
    is_category = np.isclose(covariates, np.rint(covariates)).all(axis=0)
    is_category &= np.ptp(covariates, axis=0) < 1.5
    _, cells, sizes = np.unique(
        np.rint(covariates[:, is_category]), axis=0, return_inverse=True, return_counts=True
    )
    cells = np.where(sizes[cells] < _STRATUM_SIZE, 0, cells + 1)
    predicted = basis @ (basis.T @ _span(_standardised(tested)))
    score = np.linalg.svd(predicted, full_matrices=False)[0][:, 0] if predicted.size else cells
    score = np.round(score * np.sign(score[0]), 10)  # the same for any coding of the variable
    strata = np.zeros(len(cells), np.int64)
    for cell in np.unique(cells):
        members = np.flatnonzero(cells == cell)
        n_bins = max(1, len(members) // _STRATUM_SIZE)
        below = np.searchsorted(np.sort(score[members]), score[members])
        strata[members] = strata.max() + 1 + below * n_bins // len(members)
    return strata


def _standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    varies = lengths > 1e-12 * np.linalg.norm(columns, axis=0)
    return centred[:, varies] / lengths[varies]


def _span(columns: Floats) -> Floats:
    """An orthonormal basis of columns that had unit length before they were adjusted."""
    basis, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, lengths > _NEGLIGIBLE]
