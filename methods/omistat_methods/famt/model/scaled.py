"""The values that the linear model sees: on their scale, and merged by subject if need be."""

from functools import partial

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.famt.model.blocks import FeatureBlocks
from omistat_methods.famt.model.subjects import SubjectRows
from omistat_methods.preprocessing.scale import Scale


def on_scale(
    table: FeatureBlocks, scale: Scale, rows: SubjectRows | None = None, *, zeros: bool = False
) -> FeatureBlocks:
    """A subject's counts are summed, and other values averaged as logs.

    Zero intensities are gaps, or with `zeros` lie below the smallest value.
    """
    if rows is not None and scale.size_factors is not None:
        summed = Scale(scale.name, rows.total(scale.size_factors))
        return table.then(rows.total, rows.count).then(summed.apply)
    if scale.name != "as_is":
        table = table.then(scale.apply if zeros else partial(logs_with_gaps, scale))
    return table if rows is None else table.then(rows.mean, rows.count)


def logs_with_gaps(scale: Scale, values: Floats) -> Floats:
    """Values on their scale, with zero intensities as gaps."""
    return scale.apply(np.where(values == 0, np.nan, values) if scale.name == "log" else values)
