"""From reads and reference genomes to the share of each genome."""
