"""Test features under hidden factors, and remove the factors from new samples."""

from omistat_methods.famt.tool.new_samples import remove_factors
from omistat_methods.famt.tool.testing import famt

__all__ = ["famt", "remove_factors"]
