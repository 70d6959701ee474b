"""CAFT: differential abundance by rank regression, with zeros as censored values."""
