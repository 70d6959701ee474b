"""The `tl` functions of SurvBal and MiRKAT-S."""

from omistat_methods.survbal.tool.balance import survbal
from omistat_methods.survbal.tool.community import mirkats
from omistat_methods.survbal.tool.scoring import score_balance

__all__ = ["mirkats", "score_balance", "survbal"]
