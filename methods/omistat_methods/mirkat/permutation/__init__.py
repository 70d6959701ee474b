"""The permutation test, on arrays."""
