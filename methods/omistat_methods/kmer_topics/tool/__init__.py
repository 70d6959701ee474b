"""The calls that users make: on read files, and on count tables."""
