"""Code new samples by a stored formula, with the knots and centres of the training data.

A formula is Python, and a stored run may come from anyone. So only arithmetic on columns and the
functions named here are ever run again.
"""

import ast
import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from omistat_containers.errors import InputError, listing

_TRANSFORMS = {"bs", "cc", "cr", "cs", "poly", "center", "scale", "standardize", "C", "I", "Q"}
_ELEMENTWISE = {"abs", "exp", "log", "log1p", "log2", "log10", "maximum", "minimum", "sqrt"}
_FUNCTIONS = {*_TRANSFORMS, *_ELEMENTWISE, *(f"np.{name}" for name in _ELEMENTWISE)}
_PLAIN = (
    *(ast.Module, ast.Expr, ast.Load, ast.List, ast.Tuple, ast.keyword),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
)
_BACKTICKED = re.compile(r"`([^`]*)`")
# formulaic pastes a transform's source between double quotes and runs that, so text that holds a
# quote could end them. Where backticks meet quotes, it might take for code what is a name here.
_ESCAPES = re.compile(r"""["\\]|`.*'|'.*`""", re.DOTALL)


def _expressions(formula: str) -> list[str]:
    import formulaic

    factors = (factor for term in formulaic.Formula(formula) for factor in term.factors)
    return [factor.expr for factor in factors if factor.eval_method.value == "python"]


def _nodes(formula: str) -> Iterator[ast.AST]:
    """Those of the formula's Python parts. A name in backticks becomes text."""
    for expression in _expressions(formula):
        yield from ast.walk(ast.parse(_BACKTICKED.sub(lambda name: repr(name[1]), expression)))


def is_rerunnable(formula: str, columns: Collection[str]) -> bool:
    """Whether it does nothing but compute with these columns."""

    def is_known(node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return node.id in {*columns, *_FUNCTIONS, "np"}
        if isinstance(node, ast.Constant):
            return not {"'", '"'} & set(str(node.value))
        named = node.func if isinstance(node, ast.Call) else node
        return isinstance(node, _PLAIN) or ast.unparse(named) in _FUNCTIONS

    expressions = _expressions(formula)
    backticked = {name for text in expressions for name in _BACKTICKED.findall(text)}
    is_plain = backticked <= {*columns} and not any(map(_ESCAPES.search, expressions))
    return is_plain and all(map(is_known, _nodes(formula)))


def arguments_of(function: str, formula: str) -> set[str]:
    """The columns that the formula passes straight to a function."""
    calls = [node for node in _nodes(formula) if isinstance(node, ast.Call) and node.args]
    firsts = [call.args[0] for call in calls if ast.unparse(call.func) == function]
    return {str(getattr(first, "id", getattr(first, "value", ""))) for first in firsts}


def coded_like(formula: str, training: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The formula's columns for new samples. A B-spline stays level beyond its training range."""
    import formulaic

    splined = list(arguments_of("bs", formula) & set(training))
    new = new.assign(**{c: new[c].clip(training[c].min(), training[c].max()) for c in splined})
    try:
        matrix = formulaic.Formula(formula).get_model_matrix(training, context={})
        with np.errstate(all="ignore"):
            coded = matrix.model_spec.get_model_matrix(new, na_action="ignore", context={})
    except (formulaic.errors.FormulaicError, ValueError) as error:
        fault = str(error).splitlines()[0]
    else:
        if not (bad := ~np.isfinite(coded.to_numpy(float)).all(axis=1)).any():
            return coded
        fault = f"it is not finite for {listing(new.index[bad])}."
    raise InputError(
        f"The model's formula {formula!r} cannot be applied here: {fault}",
        "Check the values of its columns.",
    )
