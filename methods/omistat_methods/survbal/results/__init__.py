"""Tables and words from the stored runs of SurvBal and MiRKAT-S."""

from omistat_methods.survbal.results.tables import (
    mirkats_df,
    survbal_curves,
    survbal_df,
    survbal_model,
    survbal_path,
    survbal_predictions,
)

__all__ = [
    "mirkats_df",
    "survbal_curves",
    "survbal_df",
    "survbal_model",
    "survbal_path",
    "survbal_predictions",
]
