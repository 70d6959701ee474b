"""Build a design matrix from metadata columns or a formula."""

import ast
import builtins
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, check_size, counted, listing, unknown

Reference = Mapping[str, object] | None

_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
_LIMIT = re.compile(r"\s*[<>≤≥]")
_BACKTICKED = r"`([^`]*)`"
_MOST_NUMBERED_LEVELS = 5


@dataclass(frozen=True)
class Term:
    """One variable of a model and its columns in the design."""

    name: str
    labels: tuple[str, ...]
    """What each column's coefficient means, such as "diet: vegan vs mixed" or "age"."""
    levels: tuple[str, ...] = ()
    """A categorical variable's levels, the reference first."""


@dataclass(frozen=True)
class Design:
    """Samples × coefficients, uncentred and without an intercept; with one it has full rank."""

    matrix: Floats
    terms: tuple[Term, ...]

    @property
    def labels(self) -> list[str]:
        """A label per column."""
        return [label for term in self.terms for label in term.labels]

    def term(self, name: str) -> Term:
        """The term of that name."""
        for term in self.terms:
            if term.name == name:
                return term
        raise unknown("term", name, [term.name for term in self.terms])

    def positions(self, name: str) -> list[int]:
        """The columns of a term."""
        term = self.term(name)
        start = sum(len(other.labels) for other in self.terms[: self.terms.index(term)])
        return list(range(start, start + len(term.labels)))


def design_columns(variables: Sequence[str], formula: str | None = None) -> list[str]:
    """The metadata columns that `build_design` will read."""
    for text in [*variables, formula or ""]:
        if re.search(r"\(\s*\w+\s*\|.+\)", str(text)):
            raise InputError(
                f"Random effects such as {text!r} are not supported. For repeated measures CAFT "
                "takes subject=; the other methods assume independent samples."
            )
    if formula is None:
        return list(dict.fromkeys(variables))
    parsed = _parse(formula)
    terms = {str(term) for term in parsed}
    plain = [name for name in variables if name not in terms]
    return list(dict.fromkeys([*plain, *_formula_variables(parsed)]))


def build_design(
    obs: pd.DataFrame,
    variables: Sequence[str],
    *,
    reference: Reference = None,
    formula: str | None = None,
    categorical: Sequence[str] = (),
) -> Design:
    """Code `variables`, in order, and then the other terms of `formula`.

    Text, booleans and categories get a 0/1 column per level after the reference. So do numeric
    columns named in `reference` or `categorical`.
    """
    reference = dict(reference or {})
    if len(set(variables)) < len(variables):
        repeated = {name for name in variables if variables.count(name) > 1}
        raise InputError(f"The model names {listing(repeated)} twice. Name each column once.")
    used = design_columns(variables, formula)
    for name in reference.keys() - set(used):
        raise unknown("column in reference=", name, used)
    columns = {
        name: _variable(obs[name], reference.get(name), name in categorical) for name in used
    }
    coded = {} if formula is None else _code_formula(formula, pd.DataFrame(columns))
    parts = [coded.pop(name) if name in coded else _code(columns[name]) for name in variables]
    parts += coded.values()
    matrix = np.hstack([np.empty((len(obs), 0)), *(values for _, values in parts)])
    design = Design(matrix, tuple(term for term, _ in parts))
    _check_rank(design)
    return design


def find_level(column: str, level: object, levels: Sequence[str]) -> int:
    """The position of a level, which may be given as text or as the value itself."""
    name = _level_name(level)
    if name not in levels:
        raise unknown(f"level of {column!r}:", level, levels)
    return levels.index(name)


def as_factor(values: pd.Series) -> pd.Series:
    """A column as categories named by text, in their own order or else sorted, all in use."""
    factor = values.astype("category").cat.remove_unused_categories()
    names = pd.Index([_level_name(level) for level in factor.cat.categories], dtype=object)
    if not names.is_unique:
        raise InputError(f"Column {values.name!r} mixes numbers and text. Give it one type.")
    return factor.cat.rename_categories(names)


def _level_name(level: object) -> str:
    return str(int(level)) if isinstance(level, float) and level.is_integer() else str(level)


def _variable(values: pd.Series, reference: object, force_levels: bool) -> pd.Series:
    """A column as floats, or as categories with the reference first."""
    name = str(values.name)
    if values.nunique() < 2:
        raise InputError(
            f"Column {name!r} is constant ({listing(values[:1])}) in the samples used. "
            "Remove it from the model."
        )
    if values.dtype.kind in "mM":
        raise InputError(f"Column {name!r} holds dates or durations. Convert it to numbers.")
    if values.dtype == object:
        values = values.infer_objects()
    if values.dtype.kind in "iuf" and reference is None and not force_levels:
        if (infinite := np.isinf(values.to_numpy(float))).any():
            raise InputError(
                f"Column {name!r} is infinite for {listing(values.index[infinite])}. Correct it."
            )
        return values.astype(float)
    factor = as_factor(values)
    levels = list(factor.cat.categories)
    declared = isinstance(values.dtype, pd.CategoricalDtype) or values.dtype.kind in "iuf"
    _check_levels(name, levels, len(values), declared)
    if reference is not None:
        levels.insert(0, levels.pop(find_level(name, reference, levels)))
    return factor.cat.reorder_categories(levels)


def _check_levels(name: str, levels: list[str], n_samples: int, declared: bool) -> None:
    words = [level for level in levels if not _NUMBER.fullmatch(level)]
    n_numbers = len(levels) - len(words)
    many = n_numbers > max(_MOST_NUMBERED_LEVELS, len(words))
    limits = n_numbers > 1 and any(_LIMIT.match(word) for word in words)
    if (many and bool(words)) if declared else (many or limits):
        raise InputError(
            f"Column {name!r} looks like numbers read as text, with values such as "
            f"{listing(words or levels)}. Make it numeric, or give its groups names."
        )
    if len(levels) == n_samples:
        raise InputError(
            f"Column {name!r} has a level per sample ({listing(levels)}), so it cannot be "
            "in a model. Choose a column that groups the samples, or make it numeric."
        )
    check_size(f"The design for {name!r}", 8 * len(levels) * n_samples, "Use fewer levels.")


def _code(values: pd.Series) -> tuple[Term, Floats]:
    name = str(values.name)
    if values.dtype == float:
        numbers = values.to_numpy()
        low, high = numbers.min(), numbers.max()
        is_indicator = high - low == 1 and ((numbers == low) | (numbers == high)).all()
        label = f"{name}: {high:g} vs {low:g}" if is_indicator else name
        return Term(name, (label,)), numbers[:, None]
    levels = tuple(values.cat.categories)
    labels = tuple(f"{name}: {level} vs {levels[0]}" for level in levels[1:])
    indicators = values.cat.codes.to_numpy()[:, None] == np.arange(1, len(levels))
    return Term(name, labels, levels), indicators.astype(float)


def _parse(formula: str) -> Any:
    import formulaic

    try:
        parsed = formulaic.Formula(formula)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise _formula_error(formula, error) from error
    if not isinstance(parsed, formulaic.SimpleFormula) or "1" not in map(str, parsed):
        raise InputError(
            f"Formula {formula!r} must be a right-hand side that keeps the intercept, "
            'such as "group * sex + bs(age, df=3)".'
        )
    return parsed


def _formula_variables(parsed: Any) -> list[str]:
    """The columns that a formula names; formulaic's own list omits those inside splines."""
    from formulaic.transforms import TRANSFORMS

    names = []
    for factor in (factor for term in parsed for factor in term.factors):
        if factor.eval_method.value == "lookup":
            names.append(factor.expr)
        elif factor.eval_method.value == "python":
            names += re.findall(_BACKTICKED, factor.expr)
            nodes = ast.walk(ast.parse(re.sub(_BACKTICKED, "0", factor.expr)))
            words = [node.id for node in nodes if isinstance(node, ast.Name)]
            names += [w for w in words if w not in TRANSFORMS and not hasattr(builtins, w)]
    return names


def _code_formula(formula: str, columns: pd.DataFrame) -> dict[str, tuple[Term, Floats]]:
    import formulaic

    try:
        model = _parse(formula).get_model_matrix(columns, na_action="raise", context={})
    except (formulaic.errors.FormulaicError, ValueError) as error:
        raise _formula_error(formula, error) from error
    coded = {}
    for term, positions in model.model_spec.term_indices.items():
        name, values = str(term), model.iloc[:, positions]
        if name in columns:
            coded[name] = _code(columns[name])
        elif not np.isfinite(values.to_numpy(float)).all():
            raise InputError(f"Term {name!r} of the formula is infinite for some samples.")
        elif name != "1":
            coded[name] = Term(name, tuple(values.columns)), values.to_numpy(float)
    return coded


def _formula_error(formula: str, error: Exception) -> InputError:
    return InputError(
        f"Formula {formula!r} cannot be used: {str(error).splitlines()[0]} "
        "Column names with spaces or signs need `backticks`."
    )


def _check_rank(design: Design) -> None:
    n, p = design.matrix.shape
    names = np.array([term.name for term in design.terms for _ in term.labels], object)
    if p and n < p + 2:
        raise InputError(
            f"Too few samples: {n} cannot fit the {counted(p, 'coefficient')} of "
            f"{listing(dict.fromkeys(names))}. Use fewer terms or levels."
        )
    centred = design.matrix - design.matrix.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    triangle = np.asarray(np.linalg.qr(centred / np.where(lengths > 0, lengths, 1), mode="r"))
    for column in np.flatnonzero(np.abs(np.diag(triangle)) < 1e-7):
        weights = np.linalg.solve(triangle[:column, :column], triangle[:column, column])
        others = dict.fromkeys(names[:column][np.abs(weights) > 1e-6])
        fault = f"confounded with {listing(others)}" if others else "constant"
        raise InputError(
            f"Term {names[column]!r} is {fault} in the samples used, so its effect cannot be "
            "estimated. Remove a term from the model."
        )
