"""The survbal method."""
