"""From a selection to the model and the kernels of the community test."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.counts import refuse_empty
from omistat_containers.design import build_design
from omistat_containers.errors import InputError, counted, warn
from omistat_containers.hypothesis import build_hypothesis
from omistat_containers.messages import Argument
from omistat_containers.selection import Selection
from omistat_methods.community.kernel_tests import gower_centred
from omistat_methods.community.sources import Community, sample_distances
from omistat_methods.mirkat.permutation.schemes import (
    Exchange,
    Relabelling,
    model_bases,
    relabelling,
)
from omistat_methods.preprocessing.composition import Composition
from omistat_methods.preprocessing.scale import Scale
from omistat_methods.preprocessing.zeros import PSEUDOCOUNT


@dataclass(frozen=True)
class CommunityModel:
    """The tested variable and its covariates."""

    tested: Floats
    covariates: Floats
    """With `tested`, orthonormal bases over the samples."""
    scheme: Relabelling
    n_subjects: int
    question: str


def community_model(
    obs: pd.DataFrame, test: str, adjust: list[str], formula: str | None, subject: str | None
) -> CommunityModel:
    """Code the columns, and choose what to permute."""
    design = build_design(obs, [test, *adjust], formula=formula)
    is_tested = build_hypothesis(design, [test]).gamma.any(axis=0)
    tested, covariates = design.matrix[:, is_tested], design.matrix[:, ~is_tested]
    subjects = None if subject is None else pd.factorize(obs[subject])[0]
    scheme = relabelling(tested, covariates, subjects)
    n_subjects = len(obs) if subjects is None else int(subjects.max()) + 1
    n_units, n_tested = scheme.tested.shape
    if not 0 < n_tested < n_units - scheme.covariates.shape[1]:
        raise InputError(
            f"The {counted(n_subjects, 'subject')} of {subject!r} are too few to test {test!r}.",
            "Use fewer covariates.",
            ("Check that ", Argument("subject", bare=True), " names who was sampled."),
            argument="subject",
        )
    if scheme.exchange == Exchange.VISITS:
        warn(
            f"{test!r} varies within few subjects, so the conclusion concerns only them, and takes "
            "their visits to be independent."
        )
    others = ", ".join(term.name for term in design.terms if term.name != test)
    question = f"community and {test}" + (f", adjusted for {others}" if others else "")
    return CommunityModel(*model_bases(tested, covariates), scheme, n_subjects, question)


def centred_kernels(
    selection: Selection,
    sources: Mapping[str, Any],
    table: Composition | None,
    values: Floats | None = None,
) -> list[Floats]:
    """A kernel for each source. Those built in come from the table or its thinned `values`."""
    if table is None:
        values = np.empty((0, len(selection.features)))
    elif values is None:
        # In the table's units, but without the rounding by which it recovers reads.
        values = selection.matrix.dense()
        refuse_empty(selection.samples[~values.any(axis=1)])
        values = values * (table.values.sum(axis=1) / values.sum(axis=1))[:, None]
    present = values.any(axis=0)
    values = values[:, present]

    def logs() -> Floats:
        if table is not None and table.kind == "counts":
            return np.log(values + PSEUDOCOUNT)
        return Scale("log").apply(values / values.sum(axis=1, keepdims=True)) * np.log(2)

    community = Community(selection, selection.features[present], values, logs)
    return list(map(gower_centred, sample_distances(community, sources)))
