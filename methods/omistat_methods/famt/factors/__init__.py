"""Hidden factors: found in the residuals, placed along the tested variable, and removed."""
