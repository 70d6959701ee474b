"""From a container and the model's arguments to the arrays that CAFT fits."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.counts import (
    all_features,
    counts_at_depth,
    depths_from,
    library_sizes,
    relative_total,
)
from omistat_containers.design import Design, Reference, build_design, design_columns
from omistat_containers.errors import InputError, check_number
from omistat_containers.hypothesis import Hypothesis
from omistat_containers.matrix import Matrix
from omistat_containers.runs import FEATURE, SAMPLE
from omistat_containers.selection import Container, Selection, as_columns, select
from omistat_methods.caft.analysis import Survey, survey
from omistat_methods.caft.model import Model, two_valued

TERM = "term"


@dataclass(frozen=True)
class Study:
    """Counts, design and depths of the selected samples."""

    selection: Selection
    counts: Matrix
    design: Design
    model: Model
    min_prevalence: float
    robust: bool

    @property
    def least_present(self) -> float:
        """A taxon is fitted if it is in more samples than this."""
        return len(self.model.x) * self.min_prevalence

    def survey(self, hypothesis: Hypothesis | None = None) -> tuple[Survey, Array]:
        """Where the taxa are seen, and their status, which is "tested" for those to fit."""
        groups = [] if hypothesis is None else [self._groups(row) for row in hypothesis.gamma]
        seen = survey(self.counts, groups)
        status = np.full(len(seen.n_present), "tested", object)
        if groups and self.robust:  # such taxa would pull the median towards zero
            status[seen.uninformative.all(axis=1)] = "absent_in_all_groups"
        status[seen.constant & self.robust] = "constant"
        status[seen.n_present <= self.least_present] = "low_prevalence"
        status[seen.n_present == 0] = "all_zero"
        if not (status == "tested").any():
            raise InputError(
                f"No taxon varies and is in more than {self.least_present:g} of the "
                f"{len(self.model.x)} samples. Lower min_prevalence, or agglomerate the taxa."
            )
        return seen, status

    def fit_variables(self, seen: Survey, coef: Floats) -> dict[str, Any]:
        """What both an estimate and a test store about the fit."""
        return {
            "n_present": (FEATURE, seen.n_present),
            "coef": ((FEATURE, TERM), coef / self.model.scale),
            "library_size": (SAMPLE, self.model.depth),
            TERM: (TERM, self.design.labels),
        }

    def fingerprint(self) -> str:
        """Changes when anything that the fit depends on does."""
        checksum = zlib.crc32(np.ascontiguousarray(self.design.matrix).data)
        checksum = zlib.crc32(np.ascontiguousarray(self.model.depth).data, checksum)
        for _, block in self.counts.blocks():
            checksum = zlib.crc32(np.ascontiguousarray(block.dense()).data, checksum)
        return f"{checksum:08x}"

    def _groups(self, contrast: Floats) -> list[Bools]:
        """The samples of each level that a row of Γ compares; none if it involves a number."""
        groups = []
        for term in self.design.terms:
            positions = self.design.positions(term.name)
            weights, columns = contrast[positions], self.design.matrix[:, positions]
            if not weights.any():
                continue
            if not (term.levels or (len(positions) == 1 and two_valued(columns).all())):
                return []
            members = columns == columns.max(axis=0)
            groups += list(members.T[weights != 0])
            if weights.sum():
                groups.append(~members.any(axis=1))
        return groups


def build_study(
    data: Container,
    variables: list[str],
    *,
    reference: Reference,
    formula: str | None,
    categorical: list[str],
    subject: str | None,
    library_size: str | None,
    min_prevalence: float,
    regularize: bool,
    mode: str,
    **where: Any,
) -> Study:
    """Check the model's arguments and read the data; `where` goes to `select`."""
    check_number("min_prevalence", min_prevalence, 0, 1)
    columns = [*design_columns(variables, formula), *as_columns(subject), *as_columns(library_size)]
    selection = select(data, columns=columns, **where)
    if library_size is not None and (total := relative_total(all_features(selection))):
        depth = depths_from(selection.obs[library_size])
        counts = Matrix.whole(counts_at_depth(selection.matrix, depth / total))
    else:
        depth, counts = library_sizes(selection, library_size), selection.matrix
    design = build_design(
        selection.obs, variables, reference=reference, formula=formula, categorical=categorical
    )
    if not design.terms:
        raise InputError("The model is empty. Name at least one obs column.")
    robust = mode == "robust"
    model = Model.build(design.matrix, np.array(depth), regularize=regularize, rescale=robust)
    return Study(selection, counts, design, model, min_prevalence, robust)


def spread_over(fitted: Bools, values: Array) -> Array:
    """Rows for the fitted taxa as rows for all, with NaN or 0 for the others."""
    full = np.full((len(fitted), *values.shape[1:]), np.nan if values.dtype == float else 0)
    full[fitted] = values
    return full
