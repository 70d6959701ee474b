"""CAFT's own plot. The volcano, effects and p-value plots are in `common.plots`."""
