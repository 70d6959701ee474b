"""The table of a run, and its words."""
