"""k-mer counts from reads, topic models of them, and the shares of known genomes."""
