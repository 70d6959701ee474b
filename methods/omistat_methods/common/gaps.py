"""Where a matrix's values are missing, in a form for kernels."""

import numpy as np

from omistat_containers.arrays import Bools, Ints


def list_gaps(present: Bools) -> tuple[Ints, Ints]:
    """The columns that each row lacks, end to end, and the bounds of the rows' lists."""
    rows, gaps = np.divmod(np.flatnonzero(~present), present.shape[1])
    return gaps, np.searchsorted(rows, np.arange(len(present) + 1))
