"""Single inputs and notices. htmltools escapes all text."""

from collections.abc import Sequence
from typing import Any

from htmltools import Tag, TagChild, TagList, tags
from shiny import ui

from omistat.app.jobs import ProgressState
from omistat_methods.common.method import Field


def problem(message: str | None) -> TagChild:
    """An error, to sit beside its input."""
    return tags.div(message, class_="problem", role="alert") if message else None


def hint(text: str) -> Tag:
    """A quiet remark."""
    return tags.p(text, class_="hint")


def progress(state: ProgressState) -> TagList:
    """A bar, which only moves back and forth while the total is unknown."""
    label, done, total = state
    if not total:
        return TagList(tags.progress(), hint(f"{label}…"))
    return TagList(tags.progress(value=done, max=total), hint(f"{label}: {done / total:.0%}"))


def field_input(id: str, field: Field, value: Any = None) -> TagList:
    """The input for a field, and the place for its problem."""
    return TagList(_input(id, field, value), ui.output_ui(f"problem_{id}"))


def file_list(id: str, names: Sequence[str]) -> TagChild:
    """The files that an input holds, each with a button that removes it."""
    items = [
        tags.li(
            tags.span(name),
            tags.button(
                "Remove",
                type="button",
                aria_label=f"Remove {name}",
                data_event=f"remove_{id}",
                data_value=name,
            ),
        )
        for name in names
    ]
    return tags.ul(*items, class_="files") if items else None


def _input(id: str, field: Field, value: Any) -> TagChild:
    match field.kind:
        case "number":
            number = value if isinstance(value, int | float) else None
            return ui.input_numeric(id, field.label, number, step="any")  # type: ignore[arg-type]
        case "switch":
            return ui.input_checkbox(id, field.label, bool(value))
        case "ids":
            return ui.input_text_area(id, field.label, value or "")
        case "text":
            return ui.input_text(id, field.label, value or "", update_on="blur")
        case "columns" | "choices":
            selected = [value] if isinstance(value, str) else list(value or ())
            return ui.input_checkbox_group(id, field.label, dict(field.labels), selected=selected)
        case "file" | "files":
            picker = ui.input_file(id, field.label, multiple=field.kind == "files", placeholder="")
            too_large = tags.div(class_="problem too-large", hidden=True)
            return tags.div(picker, too_large, ui.output_ui(f"files_{id}"), class_="upload")
    return ui.input_select(id, field.label, dict(field.labels), selected=value)
