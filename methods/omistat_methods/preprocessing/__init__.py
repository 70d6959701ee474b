"""Filters and transforms."""
