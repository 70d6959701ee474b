"""The plot of a run."""
