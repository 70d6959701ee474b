"""Collect messages meant for Python users, and put them in the terms of a command or a form."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from anndata import AnnData

from omistat_containers.errors import AnalysisWarning
from omistat_containers.notes import get_note

_ARGUMENT = re.compile(
    r"""
    (?<![\w=]) '[^']*'  # the user's own text, which is matched only to be passed over
    | \b(?P<name>[a-z_]+)
      (?: = (?P<value> "[^"]*" | '[^']*' | True | False | \d+(?:\.\d+)? )? | (?=\ must\ be) )
    """,
    re.VERBOSE,
)


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Silence all warnings; afterwards the list holds omistat's. For a process's only analysis."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AnalysisWarning)
        yield messages
    messages += [str(entry.message) for entry in caught if entry.category is AnalysisWarning]


def reading_warnings(adata: AnnData) -> list[str]:
    """What `io.read` found doubtful about a table."""
    stored = get_note(adata, "warnings")
    return [] if stored is None else list(map(str, stored))


def respell(message: str, spell: Callable[[str, str | None], str | None]) -> str:
    """Replace each mention of an argument, such as `missing="drop"`, by `spell(name, value)`.

    Where that gives None, the mention stays.
    """

    def replace(match: re.Match[str]) -> str:
        name, value = match["name"], match["value"]
        return (name and spell(name, value and value.strip("\"'"))) or match[0]

    return _ARGUMENT.sub(replace, message)


def mentioned(message: str) -> list[str]:
    """The arguments that a message names."""
    return [match["name"] for match in _ARGUMENT.finditer(message) if match["name"]]
