"""Turn a hypothesis into the single columns that the default mode tests."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.design import Design, Term
from omistat_containers.errors import InputError, warn
from omistat_containers.hypothesis import Hypothesis
from omistat_containers.messages import Argument
from omistat_methods.caft.tool.inputs import level_members
from omistat_methods.common.contrasts import pair_label

_MOST_PAIRED_LEVELS = 16  # 120 pairs; of more levels, only those with the reference are stored


@dataclass(frozen=True, eq=False)
class TestedColumn:
    """A column and its adjustments, on all samples or some."""

    x: Floats
    adjust: Floats
    samples: Bools | None = None

    def within(self, samples: Bools) -> Self:
        """On those of its samples that are also these."""
        return replace(self, samples=samples if self.samples is None else samples & self.samples)


@dataclass(frozen=True)
class PlannedContrast:
    """An effect to report: that of `column`, less that of `baseline` if it is an interaction."""

    label: str
    column: TestedColumn
    baseline: TestedColumn | None = None
    is_main: bool = True


@dataclass(frozen=True)
class ComparisonPlan:
    """The effects to report, the main ones first, and what the joint test of main effects spans."""

    contrasts: list[PlannedContrast]
    directions: list[TestedColumn]


def plan_comparisons(
    design: Design, hypothesis: Hypothesis, subject: Ints | None
) -> ComparisonPlan:
    """Plan by whole terms if Γ picks them, so that their coding cannot matter; else row by row."""
    gamma = hypothesis.gamma
    owners = [term for term in design.terms for _ in term.labels]
    terms = list(dict.fromkeys(owners[position] for position in np.nonzero(gamma)[1]))
    positions = [position for term in terms for position in design.positions(term.name)]
    if np.array_equal(gamma, np.eye(len(owners))[positions]):
        plans = [_of_term(design, term, subject) for term in terms]
    else:
        rows = zip(gamma, hypothesis.labels, strict=True)
        plans = [_of_row(design, row, label, owners) for row, label in rows]
    contrasts = [contrast for plan in plans for contrast in plan.contrasts]
    contrasts.sort(key=lambda contrast: not contrast.is_main)
    return ComparisonPlan(contrasts, [column for plan in plans for column in plan.directions])


def along_row(design: Design, row: Floats) -> TestedColumn:
    """The column whose coefficient is row · β, adjusted for all else that the design holds."""
    pivot = np.argmax(np.abs(row))
    others = design.matrix - np.outer(design.matrix[:, pivot], row / row[pivot])
    return TestedColumn(design.matrix @ row / (row @ row), np.delete(others, pivot, axis=1))


def _of_term(design: Design, term: Term, subject: Ints | None) -> ComparisonPlan:
    if parts := _crossed_with_factor(design, term):
        return ComparisonPlan(_interactions(design, term, parts, subject), [])
    if _is_product(design, term):
        warn(
            f"{term.name!r} is tested as a product column, which can mistake curved main effects "
            "for an interaction.",
            "Cut one of its variables into groups for a safer test.",
        )
    adjust = _without(design, [term])
    contrasts = _effects_of(design, term, adjust)
    if len(term.levels) <= 2:
        return ComparisonPlan(contrasts, [contrast.column for contrast in contrasts])
    against_rest = [TestedColumn(x.astype(float), adjust) for x in level_members(design, term.name)]
    return ComparisonPlan(contrasts, against_rest)


def _of_row(design: Design, row: Floats, label: str, owners: list[Term]) -> ComparisonPlan:
    term, *others = dict.fromkeys(owners[position] for position in np.flatnonzero(row))
    if all(_crossed_with_factor(design, each) for each in (term, *others)):
        raise InputError(
            f"A contrast cannot test a part of the interaction {term.name!r}.",
            ("Test all of it with ", Argument("test", term.name), ", which reports every part."),
            argument="contrast",
        )
    column = direction = along_row(design, row)
    by_level = np.append(-row.sum(), row[design.positions(term.name)])
    if term.levels and not others and sorted(by_level[by_level != 0]) == [-1, 1]:
        members = level_members(design, term.name)
        first, second = members[by_level.argmax()], members[by_level.argmin()]
        column = _pair(first, second, _without(design, [term]))
    return ComparisonPlan([PlannedContrast(label, column)], [direction])


def _effects_of(design: Design, term: Term, adjust: Floats) -> list[PlannedContrast]:
    """Each pair of a factor's levels, or else each of the term's columns."""
    if term.levels:
        members = level_members(design, term.name)
        return [
            PlannedContrast(label, _pair(members[i], members[j], adjust), is_main=j == 0)
            for label, i, j in _level_pairs(term)
        ]
    own = design.matrix[:, design.positions(term.name)]
    return [
        PlannedContrast(label, TestedColumn(own[:, k], np.hstack([adjust, np.delete(own, k, 1)])))
        for k, label in enumerate(term.labels)
    ]


def _interactions(
    design: Design, term: Term, parts: list[Term], subject: Ints | None
) -> list[PlannedContrast]:
    """The effects of one part within the levels of the other, compared between those levels."""

    def unsuitability(part: Term) -> tuple[bool, bool, str]:
        """Levels should hold different subjects, which makes their effects independent."""
        if not part.levels:
            return True, True, part.name
        members = level_members(design, part.name)
        shared = subject is not None and (
            sum(len(np.unique(subject[level])) for level in members) > len(np.unique(subject))
        )
        return False, shared, part.name

    outer, inner = sorted(parts, key=unsuitability)
    members, contrasts = level_members(design, outer.name), []
    for effect in _effects_of(design, inner, _without(design, [*parts, term])):
        by_level = [effect.column.within(level) for level in members]
        for label, i, j in _level_pairs(outer):
            names = (label, effect.label) if outer == parts[0] else (effect.label, label)
            is_main = effect.is_main and j == 0
            product = "({}) × ({})".format(*names)
            contrasts.append(PlannedContrast(product, by_level[i], by_level[j], is_main))
    return contrasts


def _level_pairs(term: Term) -> list[tuple[str, int, int]]:
    levels = term.levels
    return [
        (pair_label(term.name, levels[i], levels[j]), i, j)
        for j, i in itertools.combinations(range(len(levels)), 2)
        if j == 0 or len(levels) <= _MOST_PAIRED_LEVELS
    ]


def _pair(first: Bools, second: Bools, adjust: Floats) -> TestedColumn:
    """Two levels on their own samples: a third can neither thin them nor lend its variance."""
    both = first | second
    return TestedColumn(first.astype(float), adjust, None if both.all() else both)


def _without(design: Design, terms: Sequence[Term]) -> Floats:
    return np.delete(design.matrix, [i for t in terms for i in design.positions(t.name)], axis=1)


def _is_product(design: Design, term: Term) -> bool:
    """Whether the term is a formula's product, and not a column with a colon in its name."""
    others = (other.name for other in design.terms if other.name != term.name)
    return not term.levels and any(f":{name}:" in f":{term.name}:" for name in others)


def _crossed_with_factor(design: Design, term: Term) -> list[Term]:
    """The two terms of an interaction, if both are in the model and one has levels."""
    by_name = {other.name: other for other in design.terms}
    pieces = term.name.split(":")  # a part may be "modality:name"
    for cut in range(1, len(pieces)):
        names = ":".join(pieces[:cut]), ":".join(pieces[cut:])
        if all(name in by_name and not _is_product(design, by_name[name]) for name in names):
            parts = [_with_levels(design, by_name[name]) for name in names]
            return parts if any(part.levels for part in parts) else []
    return []


def _with_levels(design: Design, term: Term) -> Term:
    """A column of 0 and 1 as the factor that it is."""
    values = design.matrix[:, design.positions(term.name)]
    is_indicator = not term.levels and values.shape[1] == 1 and np.isin(values, (0, 1)).all()
    return replace(term, levels=("0", "1")) if is_indicator else term
