"""What omistat tells users, as data that Python, the command line and the app each put in words.

Plain text must hold in every interface, so it never spells an argument or a function. A sentence
that does is a tuple of text and mentions:

>>> str(Message("Two samples have gaps.", (("Use ", Argument("missing", "drop"), "."),)))
'Two samples have gaps. Use missing="drop".'
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Argument:
    """An argument, with the value to give it unless that is left to the user."""

    name: str
    value: object = ...
    of: str | None = None
    """The public function that takes it, such as "io.read", if not the one that was called."""
    bare: bool = False
    """Whether it is the subject of the sentence, as in "fdr must be below 1"."""

    def __str__(self) -> str:
        if self.bare:
            return self.name
        value = "" if self.value is ... else repr(self.value)
        if isinstance(self.value, str):
            value = json.dumps(self.value, ensure_ascii=False)
        return f"om.{self.of}(..., {self.name}={value})" if self.of else f"{self.name}={value}"


@dataclass(frozen=True)
class Function:
    """A public function, such as "pp.log_cpm"."""

    name: str

    def __str__(self) -> str:
        return f"om.{self.name}"


@dataclass(frozen=True)
class Code:
    """Python that no command or form stands for."""

    text: str

    def __str__(self) -> str:
        return self.text


Mention: TypeAlias = Argument | Function | Code
Sentence: TypeAlias = str | tuple[str | Mention, ...]
Speller: TypeAlias = Callable[[Mention], str | None]
"""An interface's own words for a mention, or None if it offers no such thing."""


def worded(sentence: Sentence, spell: Speller = str) -> str:
    """A sentence as text. What the interface does not offer is spelled as in Python."""
    if isinstance(sentence, str):
        return sentence
    return "".join(p if isinstance(p, str) else spell(p) or str(p) for p in sentence)


def mentions(sentence: Sentence) -> list[Mention]:
    """The arguments, functions and code that a sentence names."""
    return [] if isinstance(sentence, str) else [p for p in sentence if not isinstance(p, str)]


def as_json(sentences: Iterable[Sentence]) -> str:
    """Sentences for storing."""
    return json.dumps(list(sentences), default=lambda m: {type(m).__name__: _given_fields(m)})


def from_json(text: str) -> list[Sentence]:
    """Stored sentences."""
    kinds: dict[str, Callable[..., Mention]] = {
        kind.__name__: kind for kind in (Argument, Function, Code)
    }

    def part(stored: str | dict[str, dict[str, Any]]) -> str | Mention:
        if isinstance(stored, str):
            return stored
        ((kind, fields),) = stored.items()
        return kinds[kind](**fields)

    return [s if isinstance(s, str) else tuple(map(part, s)) for s in json.loads(text)]


def _given_fields(mention: Mention) -> dict[str, object]:
    return {name: value for name, value in vars(mention).items() if value is not ...}


@dataclass(frozen=True)
class Message:
    """An error or a warning."""

    cause: Sentence
    remedies: tuple[Sentence, ...] = ()
    """Alternatives. Each is a whole sentence that reads well without the others."""
    argument: str | None = None
    """The argument at fault."""
    file: Path | None = None
    """The file at fault."""
    column: str | None = None
    """The metadata column at fault."""

    def __str__(self) -> str:
        return self.worded(str)

    def worded(self, spell: Speller) -> str:
        """The cause, and the remedies that can be followed in an interface."""
        offered = [remedy for remedy in self.remedies if all(map(spell, mentions(remedy)))]
        if self.remedies and not offered:
            offered = ["In Python:", *map(worded, self.remedies)]
        return " ".join(worded(sentence, spell) for sentence in (self.cause, *offered))
