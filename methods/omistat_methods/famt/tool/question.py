"""From metadata to the linear model and the effects to report."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats, Ints
from omistat_containers.design import (
    Design,
    Reference,
    as_factor,
    build_design,
    design_columns,
    find_level,
)
from omistat_containers.errors import InputError
from omistat_containers.hypothesis import Contrast, build_hypothesis, contrast_columns
from omistat_methods.common.contrasts import pair_label
from omistat_methods.famt.model.linear import LinearModel
from omistat_methods.famt.model.subjects import SubjectRows, varies_within

_MOST_PAIRED_LEVELS = 12  # more would give too many pairs to store


@dataclass(frozen=True)
class ModelTerms:
    """The arguments of `tl.famt` that describe the model."""

    test: list[str]
    adjust: list[str]
    contrast: Contrast
    reference: Reference
    formula: str | None
    subject: str | None

    @property
    def compared(self) -> list[str]:
        """The tested columns."""
        return contrast_columns(self.contrast) or self.test

    @property
    def variables(self) -> list[str]:
        """The design's terms. The subjects have intercepts of their own."""
        named = [*self.test, *(name for name in self.adjust if name != self.subject)]
        return named + [name for name in contrast_columns(self.contrast) if name not in named]

    def columns(self, *more: str | None) -> list[str]:
        """The metadata columns to read."""
        others = [name for name in (self.subject, *more) if name is not None]
        return list(dict.fromkeys([*design_columns(self.variables, self.formula), *others]))


@dataclass(frozen=True)
class FamtQuestion:
    """A model of rows, which are the samples unless `rows` merges them by subject."""

    model: LinearModel
    text: str
    labels: list[str]
    n_main: int
    """The labels after these are of further pairs of levels."""
    tested_columns: Floats
    groups: pd.DataFrame
    """Rows × the levels that are compared: 1 for a member."""
    rows: SubjectRows | None
    n_subjects: int


def build_question(obs: pd.DataFrame, terms: ModelTerms) -> FamtQuestion:
    """What is asked of every feature."""
    if len(obs) < 2:
        raise InputError("Too few samples: a test needs at least 2.", "Check the table and masks.")
    design = build_design(
        obs,
        terms.variables,
        reference=terms.reference,
        formula=terms.formula,
        categorical=contrast_columns(terms.contrast),
    )
    if terms.test or terms.contrast is not None:
        hypothesis = build_hypothesis(design, terms.test, terms.contrast)
        gamma, labels, text = hypothesis.gamma, list(hypothesis.labels), hypothesis.question
        tested_columns = design.matrix[:, gamma.any(axis=0)]
    else:
        others = ", ".join(term.name for term in design.terms)
        gamma, labels, tested_columns = None, ["mean vs 0"], design.matrix[:, :0]
        text = labels[0] + (others and f", adjusted for {others}")
    model, groups = LinearModel.build(design.matrix, gamma), _groups(obs, design, terms)

    subjects, rows = _subjects(obs, terms), None
    if subjects is not None and gamma is not None and varies_within(model, subjects):
        model, text = LinearModel.build(design.matrix, gamma, subjects), f"{text}, within"
    elif subjects is not None:
        rows = SubjectRows(subjects)
        model, text = LinearModel.build(rows.mean(design.matrix), gamma), f"{text}, between"
        groups = pd.DataFrame(rows.total(groups.to_numpy()), columns=groups.columns)
        tested_columns = rows.mean(tested_columns)
    if subjects is not None:
        text += f" subjects ({terms.subject})"
        if model.residual_df < 1:
            raise InputError(
                f"Too few subjects: {subjects.max() + 1} leave nothing to estimate the noise from.",
                "Use fewer terms, or check the column that names the subjects.",
                argument="subject",
            )
    n_main, n_subjects = len(labels), 0 if subjects is None else int(subjects.max()) + 1
    if terms.contrast is None and len(terms.test) == 1:
        model, labels = _with_all_pairs(model, labels, terms.test[0], design)
    return FamtQuestion(model, text, labels, n_main, tested_columns, groups, rows, n_subjects)


def _subjects(obs: pd.DataFrame, terms: ModelTerms) -> Ints | None:
    """Codes from 0, or None if no subject has two samples."""
    if terms.subject is None:
        return None
    if terms.subject in terms.compared:
        raise InputError(
            f"Column {terms.subject!r} cannot both name the subjects and be tested.",
            argument="subject",
            column=terms.subject,
        )
    codes, names = pd.factorize(obs[terms.subject])
    return codes if len(names) < len(codes) else None


def _groups(obs: pd.DataFrame, design: Design, terms: ModelTerms) -> pd.DataFrame:
    """The members of each level of the tested column, if there is one and it has levels."""
    name = terms.compared[0] if len(terms.compared) == 1 else None
    if (
        name is None
        or name not in obs
        or not (design.term(name).levels or obs[name].nunique() == 2)
    ):
        return pd.DataFrame(np.empty((len(obs), 0)))
    levels = as_factor(obs[name]).cat
    members = levels.codes.to_numpy()[:, None] == np.arange(len(levels.categories))
    groups = pd.DataFrame(1.0 * members, columns=levels.categories)
    if terms.contrast is None or not contrast_columns(terms.contrast):
        return groups
    return groups.iloc[:, [find_level(name, x, list(groups)) for x in terms.contrast[1:]]]


def _with_all_pairs(
    model: LinearModel, labels: list[str], name: str, design: Design
) -> tuple[LinearModel, list[str]]:
    """Add the differences among the levels other than the reference."""
    levels, effects = design.term(name).levels[1:], model.to_effects
    if len(levels) >= _MOST_PAIRED_LEVELS:
        return model, labels
    pairs = list(combinations(range(len(levels)), 2))
    to_effects = np.vstack([effects, *(effects[j] - effects[i] for i, j in pairs)])
    more = [pair_label(name, levels[j], levels[i]) for i, j in pairs]
    return replace(model, to_effects=to_effects), labels + more
