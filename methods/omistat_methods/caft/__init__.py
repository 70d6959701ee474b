"""The caft method."""
