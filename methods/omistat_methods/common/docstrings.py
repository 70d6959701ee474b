"""Help for the parameters that many functions share, written once."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

_F = TypeVar("_F", bound=Callable[..., Any])

SHARED_PARAMETERS = {
    "data": "An AnnData with samples in rows, or a MuData.",
    "adjust": "Metadata (`obs`) columns to adjust for.",
    "reference": "Reference levels, as `{column: level}`. By default the first category, or the "
    "first level in sort order.",
    "formula": 'Further terms in formulaic\'s notation, such as `"sex * age"` or '
    '`"bs(age, df=3)"`. A formula runs as Python code: never pass untrusted text.',
    "cohort": "A metadata column that says which study or site each sample is from. Each cohort "
    "is then analysed apart, and the effects are pooled with random effects.",
    "mode": '`"robust"` is calibrated. `"published"` follows the authors, to reproduce their '
    "numbers.",
    "fdr": "A feature is significant if its adjusted p-value is at most this.",
    "mod": "The modality of a MuData.",
    "layer": "The layer to read instead of `X`.",
    "mask_obs": "Samples to use: a boolean `obs` column's name, a boolean array or a list of ids.",
    "mask_var": "Features to use: a boolean `var` column's name, a boolean array or a list of ids.",
    "missing": 'Whether samples with missing metadata `"raise"` an error or `"drop"` out.',
    "key_added": "The key to store the run under. By default the method's name.",
    "key": "The key of the run. Needed only to choose among several.",
    "copy": "Return a changed copy instead of changing `data`.",
    "rng": "A seed or a NumPy Generator.",
    "n_jobs": "Threads to use; all cores by default. They change results by rounding at most.",
    "executor": "A `concurrent.futures.Executor` or a Dask client to use instead of threads.",
    "label": "A `var` column to name features by. By default their taxonomy, or else their ids.",
    "ax": "The axes to draw on. By default a new figure.",
}

_WRAPPED = {name: textwrap.fill(text, 88) for name, text in SHARED_PARAMETERS.items()}
_SECTION = re.compile(r"\n\n(?=\w[\w ]*\n-{3,}\n)")
_HEADING = "Parameters\n----------\n"


def shared_parameters(function: _F) -> _F:
    """Complete a NumPy-style Parameters section, in the order of the signature."""
    return _complete(function, _WRAPPED)


def parameters_of(source: Callable[..., Any]) -> Callable[[_F], _F]:
    """Like `shared_parameters`, but with the help that another function gives."""
    return lambda function: _complete(function, parameter_help(source))


def _complete(function: _F, shared: dict[str, str]) -> _F:
    summary, *sections = _SECTION.split(inspect.getdoc(function) or "")
    own = parameter_help(function)
    entries = [
        f"{name}\n{textwrap.indent(text, '    ')}"
        for name in inspect.signature(function).parameters
        if (text := own.get(name) or shared.get(name))
    ]
    others = [section for section in sections if not section.startswith(_HEADING)]
    function.__doc__ = "\n\n".join([summary, _HEADING + "\n".join(entries), *others])
    return function


def parameter_help(function: Callable[..., Any]) -> dict[str, str]:
    """The text under each name in a docstring's Parameters section."""
    sections = _SECTION.split(inspect.getdoc(function) or "")
    body = "".join(s.removeprefix(_HEADING) for s in sections if s.startswith(_HEADING))
    entries = re.findall(r"^(\w[\w, ]*)\n((?:    .*\n?|\n)+)", body, re.MULTILINE)
    return {
        name: textwrap.dedent(text).strip() for names, text in entries for name in names.split(", ")
    }
