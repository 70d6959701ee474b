"""Genomes as clusters of words, any of which a sample's own strain may lack.

`word_model` gives the probability of a word's counts, `clustering` finds the depth profiles that
words follow, `linking` joins those into genomes, and `genomes` gives their words and shares.
"""
