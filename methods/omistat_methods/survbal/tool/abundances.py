"""Read a table of taxa in any units, and take its logarithms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.counts import all_features
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.messages import Argument
from omistat_containers.selection import Selection
from omistat_containers.units import COUNTS, ValueSummary
from omistat_methods.preprocessing.composition import Composition, TableKind, read_composition
from omistat_methods.preprocessing.zeros import ZeroPrior, Zeros, with_pseudocount

# This sets how far below a profile's detection limit its zeros are put. MetaPhlAn's limit is a few
# hundred reads, and with ten a held-out C-index on such a table was 0.01 lower.
_READS_AT_LIMIT = 100
_COARSEST_LIMIT = 0.1  # a profile whose rare taxa are this common looks like ten reads
_HANDFUL = 100  # with fewer reads, even a taxon at 1% is as likely missed as seen
_FAR_SHALLOWER = 10  # times fewer reads than the median sample: its library failed

# Twelve values of one sample do not all come close to whole numbers by chance.
_WITNESSES, _LEAST_WITNESSES = 12, 6
_MOST_IN_SMALLEST = 2**15  # reads; beyond, single precision no longer shows whole numbers
_PRECISION, _MOST_ROUNDING = 4e-7, 0.05
# Sequencing depths differ by more than this. Closer totals come from printing so many digits.
_SPREAD_OF_DEPTHS = 1.5


@dataclass(frozen=True)
class TaxonTable:
    """The selected samples and taxa."""

    selection: Selection
    composition: Composition
    totals: Floats | None
    """Each sample's reads over all features, if the table is whole numbers or shares of them."""
    is_whole: bool

    @property
    def depth(self) -> Floats:
        """Each sample's reads, or failing those as many as its rarest taxa imply."""
        if self.totals is not None:
            low, high = np.quantile(self.totals, [0.1, 0.9])
            if high > _SPREAD_OF_DEPTHS * low:
                return self.totals
        return self.composition.totals / self._one_read(self.composition.kind)

    def _one_read(self, kind: TableKind) -> Floats:
        limits = self.composition.limits
        if kind == "profiles":
            return limits / _READS_AT_LIMIT
        return np.ones(len(limits)) if self.composition.kind == "counts" else limits

    def as_given(self, taxa: Ints) -> Floats:
        """The whole numbers, which is how the authors take them. Without any, `unit_free`."""
        if self.is_whole:
            return self.selection.matrix.take(taxa).dense()
        if self.totals is None:
            return self.unit_free(taxa, self.composition.kind)
        scale = self.totals / self.composition.totals
        return np.rint(self.composition.values[:, taxa].toarray() * scale[:, None])

    def unit_free(self, taxa: Ints, kind: TableKind) -> Floats:
        """The reads that the values imply, whatever their units.

        `kind` is that of the training data.
        """
        if kind != self.composition.kind == "profiles" and self.totals is not None:
            return self.as_given(taxa)  # a few new samples may happen to lack single reads
        return self.composition.values[:, taxa].toarray() / self._one_read(kind)[:, None]


def read_taxa(selection: Selection, *, keep_shallow: bool = False) -> TaxonTable:
    """Check the values, and leave out samples too shallow to show their community."""
    whole = all_features(selection)
    composition, summary = read_composition(whole), ValueSummary.of(whole.matrix)
    totals: Floats | None = summary.totals
    if not (is_whole := summary.units == COUNTS):
        totals = composition.totals if composition.kind == "counts" else _totals_behind(composition)
    if whole is not selection:
        composition = composition.take_taxa(selection.matrix.columns)
    table = TaxonTable(selection, composition, totals, is_whole)

    reads, limits = table.depth if totals is None else totals, composition.limits
    if composition.kind == "counts" and not is_whole:
        reads = _least_reads(composition)
    shallow, is_far = reads < _HANDFUL, reads * _FAR_SHALLOWER < np.median(reads)
    if composition.kind == "profiles" and not is_whole:
        shallow |= limits > _COARSEST_LIMIT
        is_far |= limits > _FAR_SHALLOWER * np.median(limits)
    failed = shallow & is_far & (not keep_shallow)
    _warn_of_shallow(selection.samples[failed], selection.samples[shallow & ~failed])
    # The rest is read afresh, so that the failed samples leave no trace in it.
    return read_taxa(selection.take_samples(~failed)) if failed.any() else table


def _least_reads(counts: Composition) -> Floats:
    """Shares with one or two distinct values are read at the usual depth, but may be a handful."""
    reads, least = counts.totals.copy(), counts.totals / counts.limits
    by_sample = counts.values.tocsr()
    for i in np.flatnonzero(least < _HANDFUL):
        if len(np.unique(by_sample.data[by_sample.indptr[i] : by_sample.indptr[i + 1]])) < 3:
            reads[i] = least[i]
    return reads


def _warn_of_shallow(left_out: pd.Index, kept: pd.Index) -> None:
    fault = f"no rare taxa or under {_HANDFUL} reads"
    if len(left_out):
        warn(f"Left out {counted(len(left_out), 'sample')} with {fault}: {listing(left_out)}.")
    elif len(kept):
        warn(
            f"Found {counted(len(kept), 'sample')} with {fault}: {listing(kept)}. Their log "
            "abundances are mostly guesswork.",
            ("Leave shallow samples out with ", Argument("min_reads", _HANDFUL, of="io.read"), "."),
            ("Or choose the samples with ", Argument("mask_obs"), "."),
        )


def _totals_behind(profiles: Composition) -> Floats | None:
    """The least totals that make every sample's shares whole numbers, if there are such."""
    by_sample, totals, n_distinct = profiles.values.tocsr(), [], []
    for shares in np.split(by_sample.data, by_sample.indptr[1:-1]):
        distinct = np.unique(shares)
        if not (in_smallest := _reads_in_smallest(distinct / distinct[0])):
            return profiles.depths  # denoised reads show even through rounded shares
        totals.append(np.rint(shares * (in_smallest / distinct[0])).sum())
        n_distinct.append(len(distinct))
    return np.array(totals) if np.median(n_distinct) >= _LEAST_WITNESSES else None


def _reads_in_smallest(ratios: Floats) -> float:
    """The least number that makes a sample's sorted ratios to its smallest value whole, or 0."""
    candidates = np.arange(1.0, _MOST_IN_SMALLEST)
    for ratio in ratios[1:_WITNESSES]:
        reads = candidates * ratio
        allowed = np.minimum(_PRECISION * reads, _MOST_ROUNDING)
        candidates = candidates[np.abs(reads - np.rint(reads)) <= allowed]
    # The small values may share a factor that the large ones lack.
    for candidate in candidates:
        reads = candidate * ratios
        if np.all(np.abs(reads - np.rint(reads)) <= _PRECISION * reads):
            return float(candidate)
    return 0.0


@dataclass(frozen=True)
class KeptReads:
    """Samples × kept taxa, none of the samples empty."""

    values: Floats
    zeros: Zeros

    @cached_property
    def prior(self) -> ZeroPrior:
        """What GBM replacement learns from them."""
        return ZeroPrior.learn(self.values)

    @cached_property
    def logs(self) -> Floats:
        """Log proportions, after zero replacement."""
        return self.logs_under(self.prior, True)

    def logs_under(self, prior: ZeroPrior, learnt_from: Bools | bool) -> Floats:
        """The same under the prior of other samples."""
        if self.zeros == "gbm":
            return np.log(prior.replace(self.values, learnt_from))
        return np.log(with_pseudocount(self.values))


def refuse_empty_samples(selection: Selection, values: Floats, taxa: str) -> None:
    """Refuse samples that have none of these taxa."""
    if (empty := ~values.any(axis=1)).any():
        raise InputError(
            f"These samples are empty in {taxa}: {listing(selection.samples[empty])}.",
            "Leave them out of the table.",
            ("Or choose the samples with ", Argument("mask_obs"), "."),
        )
