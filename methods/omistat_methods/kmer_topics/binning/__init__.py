"""From genomes' words to their reads.

`records` streams fragments, `labels` gives each its bin, and `bin_files` writes them.
"""
