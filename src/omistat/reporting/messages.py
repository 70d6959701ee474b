"""Put messages meant for Python users in the terms of a command or a form."""

import re
from collections.abc import Callable

_ARGUMENT = re.compile(
    r"""
    (?<![\w=]) '[^']*'  # the user's own text, which is matched only to be passed over
    | \b(?P<name>[a-z_]+)
      (?: = (?P<value> "[^"]*" | '[^']*' | True | False | \d+(?:\.\d+)? )? | (?=\ must\ be) )
    """,
    re.VERBOSE,
)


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
