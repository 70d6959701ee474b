"""Tables of a FAMT run. Importing `wording` registers how runs are summarised."""

from omistat_methods.famt.results import wording  # noqa: F401
from omistat_methods.famt.results.factors import (
    famt_associations,
    famt_factors,
    famt_top_loadings,
)
from omistat_methods.famt.results.features import famt_df, famt_rejections

__all__ = ["famt_associations", "famt_df", "famt_factors", "famt_rejections", "famt_top_loadings"]
