"""The calls that users make."""

from omistat_methods.caft.tool.calls import caft, caft_estimate, caft_test

__all__ = ["caft", "caft_estimate", "caft_test"]
