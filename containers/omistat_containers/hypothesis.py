"""Turn `test` and `contrast` into a linear hypothesis about a design's coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from omistat_containers.arrays import Array, Floats
from omistat_containers.design import Design, find_level
from omistat_containers.errors import InputError, listing
from omistat_containers.messages import Argument

Contrast: TypeAlias = tuple[str, object, object] | Sequence[Any] | Array | None

_CONTRAST = Argument("contrast", bare=True)


@dataclass(frozen=True)
class Hypothesis:
    """The combinations Γβ of coefficients to test."""

    gamma: Floats
    labels: tuple[str, ...]
    """What each row of Γ compares."""
    question: str
    """The whole hypothesis in words, with what it is adjusted for."""


def contrast_columns(contrast: Contrast) -> list[str]:
    """The column whose levels a contrast compares, which the design must treat as categorical."""
    if isinstance(contrast, tuple | list) and contrast and isinstance(contrast[0], str):
        return [contrast[0]]
    return []


def build_hypothesis(design: Design, test: Sequence[str], contrast: Contrast = None) -> Hypothesis:
    """Test all coefficients of the `test` terms, or the contrast if there is one.

    A matrix has a column for each coefficient of the design, or for each one of the `test` terms.
    """
    identity = np.eye(design.matrix.shape[1])
    tested = [position for name in test for position in design.positions(name)]
    if contrast is None:
        if not tested:
            raise InputError(
                "Nothing to test.",
                "Name a metadata column to test, or give a contrast.",
                argument="test",
            )
        gamma, labels = identity[tested], tuple(design.labels[i] for i in tested)
    elif contrast_columns(contrast):
        gamma, labels = _between_levels(design, list(contrast))
    else:
        gamma = _as_gamma(design, tested, contrast)
        labels = tuple(_describe(row, design.labels) for row in gamma)
    others = [t.name for t in design.terms if not gamma[:, design.positions(t.name)].any()]
    adjusted = f", adjusted for {', '.join(others)}" if others else ""
    return Hypothesis(gamma, labels, "; ".join(labels) + adjusted)


def _between_levels(design: Design, contrast: list[Any]) -> tuple[Floats, tuple[str]]:
    if len(contrast) != 3:
        raise InputError(
            (_CONTRAST, f" must be (column, level, level) or a matrix, not {contrast!r}.")
        )
    name, *pair = contrast
    levels = design.term(name).levels
    if not levels:
        raise InputError(
            f"{name!r} was fitted as a number.",
            "Make it categorical to compare levels.",
            column=name,
        )
    first, second = (find_level(name, level, levels) for level in pair)
    if first == second:
        raise InputError(
            (_CONTRAST, f" compares {levels[first]!r} with itself."), "Name two levels."
        )
    coding = np.zeros((len(levels), design.matrix.shape[1]))
    coding[np.arange(1, len(levels)), design.positions(name)] = 1
    return coding[[first]] - coding[[second]], (f"{name}: {levels[first]} vs {levels[second]}",)


def _as_gamma(design: Design, tested: list[int], contrast: Contrast) -> Floats:
    n_columns = design.matrix.shape[1]
    wrong_shape = InputError(
        (
            _CONTRAST,
            " must be (column, level, level), or a matrix of finite numbers with a column "
            f"for each of: {listing(design.labels, 30)}.",
        )
    )
    try:
        given = np.atleast_2d(np.asarray(contrast, float))
    except (TypeError, ValueError) as error:
        raise wrong_shape from error
    fits = given.ndim == 2 and given.size and given.shape[1] in (n_columns, len(tested))
    if not fits or not np.isfinite(given).all():
        raise wrong_shape
    gamma = np.zeros((len(given), n_columns))
    gamma[:, slice(None) if given.shape[1] == n_columns else tested] = given
    if np.linalg.matrix_rank(gamma) < len(gamma):
        raise InputError(
            ("The rows of ", _CONTRAST, " are linearly dependent."), "Remove the redundant ones."
        )
    return gamma


def _describe(weights: Floats, labels: Sequence[str]) -> str:
    used = [(weight, label) for weight, label in zip(weights, labels, strict=True) if weight]
    if len(used) == 1 and used[0][0] == 1:
        return used[0][1]
    return " ".join(f"{weight:+g} × ({label})" for weight, label in used)
