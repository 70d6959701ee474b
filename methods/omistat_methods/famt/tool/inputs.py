"""From a selection to the features that can be tested, on the right scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.counts import refuse_cells
from omistat_containers.errors import InputError, warn
from omistat_containers.messages import Argument, Function
from omistat_containers.selection import Mask, Selection, select
from omistat_methods.common.feature_tests import status_column
from omistat_methods.common.tasks import Runner
from omistat_methods.famt.model.blocks import FeatureBlocks
from omistat_methods.famt.model.scaled import on_scale
from omistat_methods.famt.model.survey import LARGEST_VALUE, PlainFit, survey
from omistat_methods.famt.model.weights import enough_reads, smallest_group
from omistat_methods.famt.tool.question import FamtQuestion
from omistat_methods.famt.tool.variables import FamtStatus
from omistat_methods.preprocessing.scale import Scale, recognise_scale


@dataclass(frozen=True)
class FamtInputs:
    """The `candidates` among the selected features are worth a fit."""

    selection: Selection
    question: FamtQuestion
    scale: Scale
    stored: FeatureBlocks
    """All the selected features, as the user holds them."""
    table: FeatureBlocks
    """The candidates, as the model sees them."""
    plain: PlainFit
    sizes: Floats | None
    """The size factors of the model's rows."""
    candidates: Bools
    marks: dict[FamtStatus, Bools]
    """Why the other features are not."""
    absent: Bools
    """Groups × features: where a feature that is seen elsewhere is missing throughout."""

    @property
    def has_gaps(self) -> bool:
        """Whether any candidate lacks a value."""
        return bool((self.plain.n_values < self.table.shape[0]).any())

    def status(self, pvalues: Floats) -> pd.Categorical:
        """Each feature's status, given the candidates' p-values."""
        failed = np.zeros_like(self.candidates)
        failed[self.candidates] = np.isnan(pvalues)
        marks = {
            FamtStatus.ABSENT_FROM_GROUP: self.absent.any(axis=0) & (failed | ~self.candidates)
        }
        marks |= self.marks
        marks[FamtStatus.TOO_FEW_VALUES] = marks[FamtStatus.TOO_FEW_VALUES] | failed
        return status_column(len(failed), FamtStatus.TESTED, marks)

    def absent_from(self) -> Array:
        """For each feature, the groups that lack it, or ""."""
        patterns, places = np.unique(self.absent, axis=1, return_inverse=True)
        names = [", ".join(self.question.groups.columns[lacking]) for lacking in patterns.T]
        return np.array(names, object)[places]

    def named(self, features: Mask, argument: str) -> Bools | None:
        """Which candidates an argument names, in any of the ways that `mask_var` can."""
        if features is None:
            return None
        own = self.selection
        try:
            named = select(own.container, mod=own.mod, layer=own.layer, mask_var=features)
        except InputError as error:
            cause = error.message.cause
            raise InputError(
                (
                    Argument(argument, bare=True),
                    " must name features. ",
                    *([cause] if isinstance(cause, str) else cause),
                ),
                *error.message.remedies,
                argument=argument,
            ) from error
        return np.isin(own.matrix.columns[self.candidates], named.matrix.columns)


def read_inputs(
    selection: Selection, question: FamtQuestion, scale: Scale, runner: Runner
) -> FamtInputs:
    """Read the matrix once. Refuses one that cannot be used."""
    stored, sizes = FeatureBlocks(selection.matrix, runner), scale.size_factors
    if sizes is not None and question.rows is not None:
        sizes = question.rows.total(sizes)
    if sizes is not None and question.model.tests_mean:
        warn(
            "The values were taken as read counts, so the test of the mean only asks whether a "
            "feature has more than one read.",
            ("Name a variable with ", Argument("test"), "."),
        )
    table = on_scale(stored, scale, question.rows).held()
    floors = None if sizes is None else enough_reads(sizes)
    found = survey(table, question.model, question.groups.to_numpy().T, floors)
    if found.invalid.any():
        refuse_infinite(selection)
    needed = 0 if sizes is None else smallest_group(question.tested_columns)
    absent = found.absent & (found.fit.n_values > 1) & ~found.absent.all(axis=0)
    marks = {
        FamtStatus.TOO_FEW_COUNTS: found.n_above_floor < needed,
        FamtStatus.TOO_FEW_VALUES: found.fit.n_values < 2,
        FamtStatus.CONSTANT: found.constant,
        FamtStatus.NO_RESIDUAL_VARIATION: found.fit.exact(table.shape[0]),
    }
    candidates = ~np.logical_or.reduce(list(marks.values()))
    if marks[FamtStatus.TOO_FEW_COUNTS].all():
        raise InputError(
            "The values were taken as read counts, but no feature has enough reads to be tested.",
            ("If they are not counts, choose ", Argument("scale", "as_is"), "."),
            ("For sparse microbiome counts use ", Function("tl.caft"), "."),
        )
    if not candidates.any():
        raise InputError(
            "Every feature is constant, missing or fitted exactly by the model, so none can be "
            "tested.",
            "Check the table, the layer and the masks.",
        )
    table, plain = table.take(candidates), found.fit.take(candidates)
    return FamtInputs(
        selection, question, scale, stored, table, plain, sizes, candidates, marks, absent
    )


def refuse_infinite(selection: Selection) -> None:
    """Locate the first value that is infinite, if there is one."""
    refuse_cells(
        selection,
        lambda values: np.abs(values) >= LARGEST_VALUE,
        fault="Values cannot be infinite or astronomically large",
        remedy="If this is the log of 0, give the values before the log, or mark it as missing.",
    )


def check_for_published(inputs: FamtInputs) -> None:
    """The authors' procedure takes complete values, as they are."""
    if inputs.has_gaps or not inputs.candidates.all():
        refuse_cells(
            inputs.selection,
            np.isnan,
            fault="The published procedure cannot use missing values",
            remedy=("Use the default mode, or impute them with ", Function("pp.impute_knn"), "."),
        )
    if recognise_scale(inputs.selection.matrix) != "as_is":
        warn(
            "The values look like raw counts or intensities, but the published procedure takes "
            "them as they are, and assumes that they are roughly normal.",
            "Use the default mode, or take logs first.",
        )
