"""Read a table of taxa in any units, and take its logarithms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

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


@dataclass(frozen=True)
class TaxonTable:
    """The selected samples and taxa."""

    selection: Selection
    composition: Composition
    totals: Floats | None
    """Each sample's reads over all features, if the table gives them as whole numbers."""

    @property
    def depth(self) -> Floats:
        """Each sample's reads, as far as they are known."""
        return self.implied_depth if self.totals is None else self.totals

    @property
    def implied_depth(self) -> Floats:
        """As many reads as a sample's rarest taxa imply, whatever the units."""
        return self.composition.totals / self._one_read(self.composition.kind)

    def _one_read(self, kind: TableKind) -> Floats:
        limits = self.composition.limits
        if kind == "profiles":
            return limits / _READS_AT_LIMIT
        return np.ones(len(limits)) if self.composition.kind == "counts" else limits

    def as_given(self, taxa: Ints) -> Floats:
        """Whole counts as they are, which is how the authors take them. Otherwise `unit_free`."""
        if self.totals is None:
            return self.unit_free(taxa, self.composition.kind)
        return self.selection.matrix.take(taxa).dense()

    def unit_free(self, taxa: Ints, kind: TableKind) -> Floats:
        """The reads that the values imply, whatever their units.

        `kind` is that of the training data.
        """
        if kind != self.composition.kind == "profiles" and self.totals is not None:
            return self.as_given(taxa)  # a few new samples may happen to lack single reads
        return self.composition.values[:, taxa].toarray() / self._one_read(kind)[:, None]


def read_taxa(selection: Selection) -> TaxonTable:
    """Check the values, and warn of samples too shallow to show their community."""
    composition = read_composition(selection)
    summary = ValueSummary.of(all_features(selection).matrix)
    table = TaxonTable(selection, composition, summary.totals if summary.units == COUNTS else None)
    shallow, fault = table.depth < _HANDFUL, f"under {_HANDFUL} reads"
    if table.totals is None and composition.kind == "profiles":
        shallow, fault = composition.limits > _COARSEST_LIMIT, "no rare taxa, as from a few reads"
    if shallow.any():
        warn(
            f"Found {counted(shallow.sum(), 'sample')} with {fault}: "
            f"{listing(selection.samples[shallow])}. Their log abundances are mostly guesswork.",
            ("Leave shallow samples out with ", Argument("min_reads", _HANDFUL, of="io.read"), "."),
            ("Or choose the samples with ", Argument("mask_obs"), "."),
        )
    return table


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
