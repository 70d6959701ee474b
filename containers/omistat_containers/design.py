"""Build a design matrix from metadata columns or a formula."""

import ast
import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, check_size, counted, listing, unknown, warn
from omistat_containers.levels import are_sorted, control_level, respellings, warn_of_respellings
from omistat_containers.messages import Argument

Reference = Mapping[str, object] | None

_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
_LIMIT = re.compile(r"\s*[<>≤≥]")
_BACKTICKED = r"`([^`]*)`"
_QUOTED = re.compile(r"`[^`]*`|'[^']*'|\"[^\"]*\"")
_RANDOM_EFFECT = re.compile(r"(^|[+~])\s*\([^()|]*\|[^()]*\)")
_KEYWORD = re.compile(rf"(\w\()`?({'|'.join(filter(str.islower, keyword.kwlist))})`?(?=[,)])")
"""A column named like a word of Python's, as in `C(class)`, which backticks do not protect."""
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
        if _RANDOM_EFFECT.search(_QUOTED.sub("x", str(text))):
            raise InputError(
                f"Random effects such as {text!r} are not supported.",
                (
                    "CAFT, FAMT and the community test take repeated measures with ",
                    Argument("subject"),
                    ".",
                ),
                "The other methods assume independent samples.",
            )
    if formula is None:
        return list(dict.fromkeys(variables))
    parsed = _parse(formula)
    terms = {_term_name(term) for term in parsed}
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
    columns named in `reference` or `categorical`, and those outside `formula` with two values.
    """
    reference = dict(reference or {})
    if len(set(variables)) < len(variables):
        repeated = {name for name in variables if variables.count(name) > 1}
        raise InputError(f"The model names {listing(repeated)} twice.", "Name each column once.")
    used = design_columns(variables, formula)
    for name in reference.keys() - set(used):
        raise unknown("column for a reference level", name, used)
    in_formula = design_columns([], formula)
    grouping = {*categorical, *(n for n in used if n not in in_formula and _is_two_doses(obs[n]))}
    columns = {name: _variable(obs[name], reference.get(name), name in grouping) for name in used}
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
    """A column as categories named by text, all in use, with the default reference first.

    An order that the user gave is kept. Otherwise a control comes first, and the others sorted.
    """
    factor = pd.Categorical(values)  # its codes are worked on, as pandas' own steps are slow
    given = factor.categories.tolist()
    is_ordered = factor.ordered or not are_sorted(list(map(str, given)))
    names = {code: _level_name(given[code]) for code in np.unique(factor.codes) if code >= 0}
    if len(set(names.values())) < len(names):
        raise InputError(
            f"Column {values.name!r} mixes numbers and text.",
            "Give it one type.",
            column=str(values.name),
        )
    changes = _respellings(values)
    levels = [name for name in names.values() if name not in changes]
    control = None if is_ordered else control_level(levels)
    levels.sort(key=lambda level: level != control)
    places, recoded = {level: i for i, level in enumerate(levels)}, np.full(len(given) + 1, -1)
    recoded[list(names)] = [places.get(changes.get(name, name), -1) for name in names.values()]
    kind = pd.CategoricalDtype(pd.Index(levels, dtype=object), factor.ordered and not changes)
    coded = pd.Categorical.from_codes(recoded[factor.codes], dtype=kind)
    return pd.Series(coded, values.index, name=values.name)


def _respellings(values: pd.Series) -> dict[str, str]:
    return respellings(level for level in values.tolist() if isinstance(level, str))


def _is_two_doses(values: pd.Series) -> bool:
    """Whether numbers take two values, so far apart that a slope would not be their difference."""
    return values.dtype.kind in "iuf" and values.nunique() == 2 and 1 != np.ptp(values) < np.inf


def _level_name(level: object) -> str:
    return str(int(level)) if isinstance(level, float) and level.is_integer() else str(level)


def _variable(values: pd.Series, reference: object, force_levels: bool) -> pd.Series:
    """A column as floats, or as categories with the reference first."""
    name = str(values.name)
    if values.dtype.kind in "mM":
        raise _unusable(name, "holds dates or durations", "Convert it to numbers.")
    if values.dtype == object:
        values = values.infer_objects()
    is_numeric = values.dtype.kind in "iuf"
    as_numbers = is_numeric and reference is None and not force_levels
    coded = values.astype(float) if as_numbers else as_factor(values)
    if coded.nunique() < 2:
        fault = f"is constant ({listing(values[:1])}) in the samples used"
        raise _unusable(name, fault, "Remove it from the model.")
    if as_numbers:
        if (infinite := np.isinf(coded.to_numpy())).any():
            fault = f"is infinite for {listing(values.index[infinite])}"
            raise _unusable(name, fault, "Correct it.")
        return coded
    changes, levels = _respellings(values), list(coded.cat.categories)
    warn_of_respellings(name, changes)
    declared = isinstance(values.dtype, pd.CategoricalDtype) or is_numeric
    _check_levels(name, levels, len(values), declared)
    if reference is not None:
        first = find_level(name, changes.get(str(reference), reference), levels)
        levels.insert(0, levels.pop(first))
        return coded.cat.reorder_categories(levels)
    return coded


def _unusable(column: str, fault: str, *remedies: str) -> InputError:
    return InputError(f"Column {column!r} {fault}.", *remedies, column=column)


def _check_levels(name: str, levels: list[str], n_samples: int, declared: bool) -> None:
    words = [level for level in levels if not _NUMBER.fullmatch(level)]
    n_numbers = len(levels) - len(words)
    many = n_numbers > max(_MOST_NUMBERED_LEVELS, len(words))
    limits = n_numbers > 1 and any(_LIMIT.match(word) for word in words)
    if (many and bool(words)) if declared else (many or limits):
        fault = f"looks like numbers read as text, with values such as {listing(words or levels)}"
        raise _unusable(name, fault, "Make it numeric, or give its groups names.")
    if len(levels) == n_samples:
        fault = f"has a level per sample ({listing(levels)}), so it cannot be in a model"
        raise _unusable(name, fault, "Choose a column that groups the samples, or make it numeric.")
    check_size(f"The design for {name!r}", 8 * len(levels) * n_samples, "Use fewer levels.")


def _code(values: pd.Series) -> tuple[Term, Floats]:
    name = str(values.name)
    if values.dtype == float:
        numbers = values.to_numpy()
        return Term(name, (_slope_label(name, numbers),)), numbers[:, None]
    levels = tuple(values.cat.categories)
    labels = tuple(f"{name}: {level} vs {levels[0]}" for level in levels[1:])
    indicators = values.cat.codes.to_numpy()[:, None] == np.arange(1, len(levels))
    return Term(name, labels, levels), indicators.astype(float)


def _slope_label(name: str, numbers: Floats) -> str:
    """What a slope means. Numbers that may be codes for groups get a warning."""
    distinct = np.unique(numbers)
    low, high = distinct[[0, -1]]
    if len(distinct) == 2:
        return f"{name}: {high:g} vs {low:g}" if high - low == 1 else f"{name}, per unit"
    are_few = len(distinct) <= min(_MOST_NUMBERED_LEVELS, len(numbers) // 2)
    if are_few and np.isin(distinct, range(10)).all():
        codes = ", ".join(f"{code:g}" for code in distinct)
        warn(
            f"Column {name!r} holds only {codes}, and is fitted as a trend, per unit.",
            (
                "If these are codes for groups, compare the groups with ",
                Argument("reference", {name: int(low)}),
                ".",
            ),
        )
    return name


def _parse(formula: str) -> Any:
    import formulaic

    try:
        parsed = formulaic.Formula(_KEYWORD.sub(r"\1Q('\2')", formula))
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise _formula_error(formula, error) from error
    if not isinstance(parsed, formulaic.SimpleFormula) or "1" not in map(str, parsed):
        raise InputError(
            f"Formula {formula!r} must be a right-hand side that keeps the intercept.",
            'Write it like "group * sex + bs(age, df=3)".',
            argument="formula",
        )
    return parsed


def _term_name(term: Any) -> str:
    return ":".join(factor.expr for factor in term.factors)


def _formula_variables(parsed: Any) -> list[str]:
    """The columns that a formula names; formulaic's own list omits those inside splines."""
    names = []
    for factor in (factor for term in parsed for factor in term.factors):
        if factor.eval_method.value == "lookup":
            names.append(factor.expr)
        elif factor.eval_method.value == "python":
            names += re.findall(_BACKTICKED, factor.expr)
            names += _operands(ast.parse(re.sub(_BACKTICKED, "0", factor.expr)))
    return names


def _operands(node: ast.AST) -> list[str]:
    """The names that stand for values, as `type` does in `C(type)`, and not for functions."""
    match node:
        case ast.Name(name):
            return [name]
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
            return [name]
        case ast.Attribute(ast.Name("np" | "contr")):
            return []
        case ast.Call(ast.Name("C"), [column, *_]) | ast.Call(ast.Attribute(column, "astype")):
            return _operands(column)  # the other arguments name a coding or a type
        case ast.Call(ast.Name(), arguments, keywords):
            return [name for part in (*arguments, *keywords) for name in _operands(part)]
    return [name for part in ast.iter_child_nodes(node) for name in _operands(part)]


def _code_formula(formula: str, columns: pd.DataFrame) -> dict[str, tuple[Term, Floats]]:
    import formulaic

    try:
        model = _parse(formula).get_model_matrix(columns, na_action="raise", context={})
    except (formulaic.errors.FormulaicError, ValueError) as error:
        raise _formula_error(formula, error) from error
    coded = {}
    for term, positions in model.model_spec.term_indices.items():
        name, values = _term_name(term), model.iloc[:, positions]
        if name in columns:
            coded[name] = _code(columns[name])
        elif not np.isfinite(values.to_numpy(float)).all():
            raise InputError(f"Term {name!r} is infinite for some samples.", argument="formula")
        elif name != "1":
            coded[name] = Term(name, tuple(values.columns)), values.to_numpy(float)
    return coded


def _formula_error(formula: str, error: Exception) -> InputError:
    return InputError(
        f"Formula {formula!r} cannot be used: {str(error).splitlines()[0]}",
        "Column names with spaces or signs need `backticks`.",
        argument="formula",
    )


def _check_rank(design: Design) -> None:
    n, p = design.matrix.shape
    names = np.array([term.name for term in design.terms for _ in term.labels], object)
    if p and n < p + 2:
        raise InputError(
            f"Too few samples: {n} cannot fit the {counted(p, 'coefficient')} of "
            f"{listing(dict.fromkeys(names))}.",
            "Use fewer terms or levels.",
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
            "estimated.",
            "Remove a term from the model.",
        )
