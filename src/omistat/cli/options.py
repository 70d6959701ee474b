"""Command-line options made from a function's signature and docstring."""

import argparse
import inspect
import json
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from mudata import MuData

from omistat.reporting.preparation import as_argument
from omistat_containers.arguments import members as alternatives
from omistat_containers.messages import Function, Mention, Speller
from omistat_containers.selection import Mask
from omistat_methods.common.docstrings import parameter_help

AnyFunction = Callable[..., Any]

_PYTHON_ONLY = ("copy", "executor")
_SCALARS = {int: "a whole number", float: "a number", str: "text"}
_METAVARS = {int: "N", float: "X", str: "NAME"}
# Help for the arguments that are spelled differently here, in place of the docstring's.
_HELP = {
    "reference": "Reference levels. By default the first category, or the first in sort order.",
    "contrast": "Compare two levels, as COLUMN LEVEL BASELINE; or give a matrix as '[[1, -1]]'.",
    "mask_obs": "Samples to use: a true/false metadata column, several ids, or @FILE with an id "
    "per line.",
    "mask_var": "Features to use: a true/false feature annotation, several ids, or @FILE with an "
    "id per line.",
    "genomes": "One FASTA file with a record for each genome, a file for each, or their folder.",
    "rng": "The random seed.",
    "row_ids": "With --no-row-ids a plain table has no column of ids: its rows are samples, which "
    "pair with those of a second table by position.",
}
_COMMANDS = {"io.count_kmers": "omistat kmers", "io.quantify_genomes": "omistat quantify"}


def flag(name: str) -> str:
    """A keyword as an option."""
    return "--" + name.replace("_", "-")


def add_options(
    group: argparse._ActionsContainer, function: AnyFunction, *, without: Collection[str] = ()
) -> None:
    """Add an option for each parameter after the first. Those not given stay unset."""
    texts = parameter_help(function) | _HELP
    _, *parameters = inspect.signature(function).parameters.values()
    for parameter in parameters:
        if parameter.name not in (*_PYTHON_ONLY, *without):
            group.add_argument(
                flag(parameter.name),
                default=argparse.SUPPRESS,
                required=parameter.default is parameter.empty,
                help=_help(texts.get(parameter.name, ""), parameter.default),
                **_syntax(parameter),
            )


def keywords(function: AnyFunction, options: Mapping[str, Any]) -> dict[str, Any]:
    """The given options that `function` takes."""
    _, *names = inspect.signature(function).parameters
    return {name: options[name] for name in names if name in options}


def speller(flags: Collection[str]) -> Speller:
    """Words `missing="drop"` as `--missing drop`, in a command that has that option."""

    def spell(mention: Mention) -> str | None:
        if (argument := as_argument(mention)) is None:
            return _COMMANDS.get(mention.name) if isinstance(mention, Function) else None
        value = argument.value
        option = flag(f"no_{argument.name}" if value is False else argument.name)
        if option not in flags:
            return None
        if value is ... or isinstance(value, bool):
            return option
        if isinstance(value, Mapping):
            value = [f"{name}={item}" for name, item in value.items()]
        words = value if isinstance(value, list | tuple) else ["none" if value is None else value]
        return shlex.join([option, *map(str, words)])

    return spell


def _help(text: str, default: object) -> str:
    text = " ".join(text.split("\n\n")[0].replace("`", "").split())
    if not any(default is unstated for unstated in (None, False, inspect.Parameter.empty)):
        shown = " ".join(map(str, default)) if isinstance(default, tuple) else default
        text += f" (default: {'on' if default is True else shown})"
    return text.replace("%", "%%")


def _syntax(parameter: inspect.Parameter) -> dict[str, Any]:
    """How argparse should read a parameter's values."""
    members = list(alternatives(parameter.annotation))
    origins = {get_origin(member): member for member in members}
    if parameter.name == "contrast":
        return _several("WORD", _contrast)
    if set(alternatives(Mask)) <= set(members):
        return _several("ID", _mask)
    if bool in members:
        is_off = parameter.default is False
        return {"action": "store_true" if is_off else argparse.BooleanOptionalAction}
    if Path in members and Sequence in origins:
        return _several(
            "FILE", lambda words: Path(*words) if len(words) == 1 else [*map(Path, words)]
        )
    if Path in members or PathLike in origins or MuData in members:
        return {"type": Path, "metavar": "FILE"}
    if Mapping in origins and Sequence not in origins:
        metavar = "COLUMN=LEVEL" if parameter.name == "reference" else "NAME=VALUE"
        return _several(metavar, lambda words: _pairs(words, plain=str in members))
    if Sequence in origins:
        items = _Value([*alternatives(get_args(origins[Sequence])[0])])
        alone = any(member in _SCALARS for member in members)
        return _several(
            items.metavar,
            lambda words: items(words[0]) if alone and len(words) == 1 else list(map(items, words)),
        )
    if parameter.default is None or parameter.name == "rng":
        members = [member for member in members if member is not type(None)]
    value = _Value(members)
    return {"type": value, "metavar": value.metavar}


class _Value:
    """Reads one word as the first of a union's types that fits it."""

    def __init__(self, members: Sequence[Any]) -> None:
        literals = [member for member in members if get_origin(member) is Literal]
        self._words = {str(word): word for literal in literals for word in get_args(literal)}
        self._types = [kind for kind in _SCALARS if kind in members]
        if not self._words and not self._types:
            self._types = [str]
        if str in self._types:  # text such as 007 must stay as typed
            self._types = [str]
        elif type(None) in members:
            self._words["none"] = None
        names = [*(_METAVARS[kind] for kind in self._types[-1:]), *self._words]
        self.metavar = names[0] if len(names) == 1 else "{" + "|".join(names) + "}"

    def __call__(self, word: str) -> Any:
        if word in self._words:
            return self._words[word]
        for kind in self._types:
            try:
                return kind(word)
            except ValueError:
                continue
        allowed = [*(_SCALARS[kind] for kind in self._types[-1:]), *self._words]
        raise argparse.ArgumentTypeError(f"expected {' or '.join(allowed)}, not {word!r}")


def _several(metavar: str, convert: Callable[[list[str]], Any]) -> dict[str, Any]:
    """An option with one or more words; repeating the option adds to them."""

    class Gather(argparse.Action):
        def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
            words = vars(namespace).setdefault(f"_{self.dest}_words", [])
            words += values
            try:
                setattr(namespace, self.dest, convert(words))
            except (argparse.ArgumentTypeError, OSError, ValueError) as error:
                raise argparse.ArgumentError(self, str(error)) from error

    return {"nargs": "+", "metavar": metavar, "action": Gather}


def _pairs(words: list[str], *, plain: bool) -> dict[str, str] | str:
    if plain and len(words) == 1 and "=" not in words[0]:
        return words[0]
    if lacking := [word for word in words if "=" not in word]:
        raise ValueError(f"expected NAME=VALUE, not {lacking[0]!r}")
    return {name: value for name, _, value in (word.partition("=") for word in words)}


def _contrast(words: list[str]) -> Any:
    if len(words) == 3:
        return tuple(words)
    if len(words) == 1 and words[0].lstrip().startswith("["):
        return json.loads(words[0])
    raise ValueError("expected COLUMN LEVEL BASELINE, or a matrix such as '[[1, -1]]'")


def _mask(words: list[str]) -> str | list[str]:
    if len(words) > 1:
        return list(words)
    if words[0].startswith("@"):
        lines = Path(words[0][1:]).expanduser().read_text(encoding="utf-8-sig").splitlines()
        return list(filter(None, map(str.strip, lines)))
    return words[0]
