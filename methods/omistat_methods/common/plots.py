"""Plots that serve several methods."""

__all__: list[str] = []
