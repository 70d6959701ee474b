"""`tl.ascend`."""

from omistat_methods.ascend.tool.run import ascend

__all__ = ["ascend"]
