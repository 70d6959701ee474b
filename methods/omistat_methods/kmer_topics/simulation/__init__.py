"""Evolve genomes, and draw reads from them."""
