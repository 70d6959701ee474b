"""The counts that reads of known genomes are expected to give."""
