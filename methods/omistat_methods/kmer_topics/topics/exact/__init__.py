"""Genomes that are the same in every sample and evenly covered, however closely related."""
