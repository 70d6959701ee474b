"""omistat's own analysis: a Bayesian log-contrast of all taxa, and a test of any association."""
