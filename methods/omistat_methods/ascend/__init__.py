"""ASCEND: which foreground features are causal ancestors of which, given a background tier."""
