"""The tests of all pairs, on arrays. Results are partners × features."""
