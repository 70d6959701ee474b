"""From sequence files to a table of k-mer counts."""
