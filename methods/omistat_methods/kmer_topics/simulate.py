"""Public names of this module."""

__all__: list[str] = []
