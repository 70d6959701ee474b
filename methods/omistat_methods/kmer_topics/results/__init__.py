"""Getters for k-mer tables and topic models."""
