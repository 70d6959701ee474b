"""Check FAMT's matrix and lists of features."""

import numpy as np
import pandas as pd

from omistat_containers.arrays import Bools
from omistat_containers.counts import refuse_cells, warn_of_raw_counts
from omistat_containers.errors import InputError
from omistat_containers.selection import Mask, Selection, select
from omistat_methods.famt.linear_model import LARGEST_VALUE, Survey

_STATUSES = ("tested", "constant", "no_residual_variation")


def refuse_gaps(selection: Selection) -> None:
    """Locate the first value that is missing or infinite, if there is one."""
    refuse_cells(
        selection,
        lambda values: np.abs(values) >= LARGEST_VALUE,
        fault="Values cannot be infinite or astronomically large",
        remedy="If this is the log of 0, use om.pp.log_cpm, or set it to NaN and impute it.",
    )
    refuse_cells(
        selection,
        np.isnan,
        fault="FAMT cannot use missing values",
        remedy="Impute them first with om.pp.impute_knn, or leave such features out (mask_var=).",
    )


def feature_status(selection: Selection, found: Survey) -> pd.Categorical:
    """Whether each feature is "tested", or why it cannot be tested. Refuses an unusable matrix."""
    if found.invalid.any():
        refuse_gaps(selection)
    codes = np.where(found.constant, 1, 2 * found.explained(len(selection.samples)))
    if codes.all():
        raise InputError(
            "Every feature is constant, or fitted exactly by the model, so none can be tested. "
            "Check the table, layer= and the masks."
        )
    if found.counts.all():
        warn_of_raw_counts("FAMT")
    return pd.Categorical.from_codes(codes, pd.Index(_STATUSES, dtype=object))


def named_features(
    selection: Selection, features: Mask, argument: str, tested: Bools
) -> Bools | None:
    """Which of the tested features an argument names, in any of the ways that `mask_var` can."""
    if features is None:
        return None
    try:
        named = select(
            selection.container, mod=selection.mod, layer=selection.layer, mask_var=features
        )
    except InputError as error:
        raise InputError(f"{argument} is read as mask_var is. {error}") from error
    return np.isin(selection.matrix.columns[tested], named.matrix.columns)
