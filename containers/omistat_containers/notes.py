"""What omistat notes about a table itself, such as its units, in `uns["omistat"]`."""

from typing import Any

from anndata import AnnData

NOTES_KEY = "omistat"


def get_note(adata: AnnData, name: str) -> Any:
    """A note, or None. `units` describes `X`; `missing_value` is its integer code for NaN."""
    return adata.uns.get(NOTES_KEY, {}).get(name)


def set_notes(adata: AnnData, **notes: object) -> None:
    """Add notes, or remove those given as None."""
    # A whole entry is assigned: editing it in place would reach through a view to its parent.
    merged = {**adata.uns.get(NOTES_KEY, {}), **notes}
    adata.uns[NOTES_KEY] = {name: value for name, value in merged.items() if value is not None}
