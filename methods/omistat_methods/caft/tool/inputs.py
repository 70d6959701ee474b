"""From a container to the samples, the design and the table that CAFT analyses."""

from dataclasses import replace
from typing import Any

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_containers.counts import (
    all_features,
    counts_at_depth,
    depths_from,
    library_sizes,
    recorded_depths,
    refuse_empty,
    relative_total,
)
from omistat_containers.design import Design, build_design, design_columns
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.hypothesis import contrast_columns
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument, Function
from omistat_containers.selection import Container, Selection, select
from omistat_methods.caft.tool.options import CaftModel, CaftQuestion
from omistat_methods.preprocessing.composition import Composition, as_composition, read_composition

LEAST_GROUP = 3  # samples; a smaller group has no spread to speak of


class UntestableError(InputError):
    """These samples cannot answer the question, although other pairs or cohorts might."""


def select_samples(data: Container, model: CaftModel, *more: str | None, **where: Any) -> Selection:
    """The samples that have the model's columns, and `more`; `where` goes to `select`."""
    named = [name for name in (model.library_size, *more) if name is not None]
    return select(data, columns=[*design_columns(model.variables, model.formula), *named], **where)


def model_design(selection: Selection, model: CaftModel, categorical: list[str]) -> Design:
    """The design, with the `categorical` columns as levels even if they hold numbers."""
    design = build_design(
        selection.obs,
        model.variables,
        reference=model.reference,
        formula=model.formula,
        categorical=categorical,
    )
    if not design.terms:
        raise InputError("The model is empty.", "Name a metadata column to test.", argument="test")
    return design


def without_small_levels(
    selection: Selection, model: CaftModel, question: CaftQuestion
) -> tuple[Selection, Design]:
    """The samples and their design, less the tested levels that are too small to compare."""
    design = model_design(selection, model, contrast_columns(question.contrast))
    tested = {*question.test, *(part for name in question.test for part in name.split(":"))}
    for term in design.terms if question.contrast is None else ():
        if term.name not in tested or not term.levels:
            continue
        members = level_members(design, term.name)
        is_small = members.sum(axis=1) < LEAST_GROUP
        if not is_small.any():
            continue
        small = [level for level, drop in zip(term.levels, is_small, strict=True) if drop]
        fault = f"of {term.name!r} with fewer than {LEAST_GROUP} samples: {listing(small)}."
        if len(term.levels) - len(small) < 2:
            raise UntestableError(
                f"There is nothing to compare without the levels {fault}",
                "Merge small levels, or test another column.",
                column=term.name,
            )
        warn(f"Left out {counted(len(small), 'level')} {fault}")
        reference = {**(model.reference or {}), term.name: term.levels[np.argmin(is_small)]}
        rest = selection.take_samples(members[~is_small].any(axis=0))
        return without_small_levels(rest, replace(model, reference=reference), question)
    return selection, design


def level_members(design: Design, name: str) -> Bools:
    """Levels × samples: who is in each level of a categorical term, the reference first."""
    others = design.matrix[:, design.positions(name)].T == 1
    return np.vstack([~others.any(axis=0), others])


def read_table(selection: Selection, library_size: str | None) -> Composition:
    """Counts or profiles. The totals of counts are the reads from before any filter."""
    if library_size is None:
        table = read_composition(selection)
        if table.kind == "counts":
            table = replace(table, totals=recorded_depths(selection, table.totals))
        return table
    reads, depth = read_counts(all_features(selection), library_size)
    values = reads.csc()
    refuse_empty(selection.samples[values.sum(axis=1) == 0])
    table = as_composition(values).take_taxa(selection.matrix.columns)
    if table.kind == "counts":
        table = replace(table, totals=table.totals * depth / values.sum(axis=1))
    return table


def read_counts(selection: Selection, library_size: str | None) -> tuple[Matrix, Floats]:
    """Reads and depths. With `library_size`, the table may hold relative abundances."""
    if library_size is not None and (total := relative_total(all_features(selection))):
        depth = depths_from(selection.obs[library_size])
        return Matrix.whole(counts_at_depth(selection.matrix, depth / total)), depth
    return selection.matrix, np.array(library_sizes(selection, library_size))


def too_few_taxa(n_taxa: int, needed: int, least_present: float) -> UntestableError:
    """The error for a table whose taxa are too rare, or too few to have a median."""
    median = ", and their median needs" if needed > 1 else ", and the test needs"
    return UntestableError(
        f"Only {counted(n_taxa, 'taxon is', 'taxa are')} in more than {least_present:g} samples"
        f"{median} at least {needed}.",
        ("Lower ", Argument("min_prevalence", bare=True), "."),
        ("Or merge rare taxa with ", Function("pp.agglomerate"), "."),
        *[("Or compare with a fixed value, ", Argument("null"), ".")] * (n_taxa > 0),
    )
