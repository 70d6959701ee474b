"""Tables and words from the stored runs of FAMT."""

from omistat_methods.famt.results.factors import (
    famt_associations,
    famt_factors,
    famt_top_loadings,
)
from omistat_methods.famt.results.features import famt_df, famt_rejections

__all__ = ["famt_associations", "famt_df", "famt_factors", "famt_rejections", "famt_top_loadings"]
