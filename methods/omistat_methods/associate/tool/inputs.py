"""From two selections to what the screen needs: which is a composition, and the values of each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.counts import all_features, refuse_cells
from omistat_containers.design import Design
from omistat_containers.errors import InputError, counted, warn
from omistat_containers.messages import Argument
from omistat_containers.selection import Selection
from omistat_containers.taxonomy import rank_columns
from omistat_containers.units import COUNTS, RELATIVE_TOTALS, ValueSummary, units_of
from omistat_methods.associate.screening.adjustment import Stratum
from omistat_methods.associate.tool.options import PairOptions, Treatment
from omistat_methods.caft.detection.design import FEW_SUBJECTS
from omistat_methods.preprocessing.composition import read_composition
from omistat_methods.preprocessing.scale import choose_scale, recognise_scale

_FEWEST_SAMPLES = 8
_FEWEST_VALUES = 3
# Counts are taken for taxa from this share of zeros on or, with far fewer features than genes,
# from the smaller one.
_SPARSE, _SOME_ZEROS, _FEWER_THAN_GENES = 0.25, 0.01, 1000
_MANY_PARTS = 30  # fewer, mostly present, are such as fatty acids or cell types: none is typical
_SHARES = ("proportions", "percentages")
_LARGEST_GRADE = 20  # genotypes and scores stay below this
_EQUAL_DEPTHS = 0.01


@dataclass(frozen=True)
class PairTable:
    """The testable features of one modality."""

    treatment: Treatment
    tested: Bools
    values: Any
    """A `Composition`, or samples × features on the scale of a linear model."""
    log_depth: list[Floats]
    """A covariate for counts, whose zeros and noise depend on depth even after normalising."""


def read_tables(
    selections: tuple[Selection, Selection],
    given: tuple[Treatment | None, Treatment | None],
    options: PairOptions,
) -> tuple[PairTable, PairTable]:
    """Both tables. Of two compositions, the clearer is scored, and the other read as counts."""
    signs = [
        _signs_of_taxa(selection) if treatment is None else 9 * (treatment == "composition")
        for selection, treatment in zip(selections, given, strict=True)
    ]
    scored = int(np.argmax(signs)) if any(signs) else None
    first, second = (
        _taxa(selection, options)
        if side == scored
        else _other(selection, given[side], options, are_taxa=signs[side] > 1, ranked=any(signs))
        for side, selection in enumerate(selections)
    )
    return first, second


def subject_codes(obs: pd.DataFrame, subject: str | None, design: Design) -> Ints | None:
    """A number for each sample's subject, unless all differ. Checks that there are enough."""
    if len(obs) < max(_FEWEST_SAMPLES, Stratum.build(design.matrix).rank + _FEWEST_SAMPLES // 2):
        raise InputError(
            f"Only {counted(len(obs), 'sample')} can be used, which is too few to relate features.",
            "Check that the tables share their sample ids, or use fewer covariates.",
        )
    if subject is None or obs[subject].is_unique:
        return None
    codes, names = pd.factorize(obs[subject])
    if len(names) <= FEW_SUBJECTS:
        warn(
            f"With {counted(len(names), 'subject')}, the conclusions concern only them, and "
            "only changes within subjects are tested."
        )
    return codes


def _signs_of_taxa(selection: Selection) -> int:
    """0 for a table that is no composition; higher, the surer it is one."""
    matrix = all_features(selection).matrix
    summary = ValueSummary.of(matrix)
    units = units_of(selection.adata, selection.layer, summary)
    if (
        summary.has_gaps
        or summary.low < 0
        or units is None
        or "log" in units
        or matrix.shape[1] < 2
    ):
        return 0
    if not rank_columns(selection.adata).columns.empty:
        return 4
    n_present = sum(np.count_nonzero(block.dense()) for _, block in matrix.blocks())
    zeros = 1 - n_present / np.prod(matrix.shape)
    is_sparse = zeros >= (_SOME_ZEROS if matrix.shape[1] < _FEWER_THAN_GENES else _SPARSE)
    if units in RELATIVE_TOTALS:
        is_many = matrix.shape[1] >= _MANY_PARTS and (is_sparse or units in _SHARES)
        return 3 if is_many or zeros >= _SPARSE else 0
    if units != COUNTS or not is_sparse or summary.high <= _LARGEST_GRADE:
        return 0
    return int(recognise_scale(matrix) == "counts") + int(zeros >= _SPARSE)


def _taxa(selection: Selection, options: PairOptions) -> PairTable:
    table = read_composition(selection)
    tested = table.n_present > options.min_prevalence * len(selection.samples)
    _require_some(selection, tested, "min_prevalence")
    return PairTable("composition", tested, table.take_taxa(tested), [])


def _other(
    selection: Selection,
    given: Treatment | None,
    options: PairOptions,
    *,
    are_taxa: bool,
    ranked: bool,
) -> PairTable:
    scale = choose_scale(selection, "counts" if given == "composition" or are_taxa else given)
    refuse_cells(
        selection, np.isinf, fault="Values cannot be infinite", remedy="Correct the value."
    )
    raw = selection.matrix.dense()
    n_detected = np.count_nonzero(np.nan_to_num(raw), axis=0)
    tested = (n_detected > options.min_detected * len(raw)) & (n_detected >= _FEWEST_VALUES)
    tested &= np.fmax.reduce(raw, axis=0) > np.fmin.reduce(raw, axis=0)
    _require_some(selection, tested, "min_detected")
    raw, sizes = raw[:, tested], scale.size_factors
    if sizes is None:
        return PairTable(scale.name, tested, scale.apply(raw), [])
    log_depth = [np.log(sizes)] if np.ptp(np.log(sizes)) > _EQUAL_DEPTHS else []
    # Ranks need no logs, and without a prior count the zeros stay tied.
    values = raw / sizes[:, None] if ranked else scale.apply(raw)
    return PairTable(scale.name, tested, values, log_depth)


def _require_some(selection: Selection, tested: Bools, limit: str) -> None:
    if not tested.any():
        raise InputError(
            f"No feature of {selection.mod!r} varies, and is found in enough samples.",
            ("Lower ", Argument(limit, bare=True), "."),
            argument=limit,
        )
