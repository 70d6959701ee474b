"""Plots of k-mer frequencies and of topic models."""
