"""CAFT's stored runs, as tables and in words."""
