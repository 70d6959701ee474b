"""What omistat notes about a table itself, such as its units, in `uns["omistat"]`."""

from typing import Any

from anndata import AnnData

NOTES_KEY = "omistat"


def get_note(adata: AnnData, name: str) -> Any:
    """A note, or None. The units may be stale: ask `units.units_of` for them."""
    return adata.uns.get(NOTES_KEY, {}).get(name)


def steps_so_far(adata: AnnData) -> list[str]:
    """What omistat did to the table, from reading it on, as a methods section would say it."""
    return [str(step) for step in adata.uns.get(NOTES_KEY, {}).get("steps", ())]


def note_step(adata: AnnData, sentence: str) -> None:
    """Add to `steps_so_far`. Runs keep them for their methods paragraph."""
    set_notes(adata, steps=[*steps_so_far(adata), sentence])


def set_notes(adata: AnnData, **notes: object) -> None:
    """Add notes, or remove those given as None."""
    # A whole entry is assigned: editing it in place would reach through a view to its parent.
    merged = {**adata.uns.get(NOTES_KEY, {}), **notes}
    adata.uns[NOTES_KEY] = {name: value for name, value in merged.items() if value is not None}
