"""The famt method."""
