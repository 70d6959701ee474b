"""The kmer_topics method."""
