"""Columns as the tests need them, and the one pass over the background."""
