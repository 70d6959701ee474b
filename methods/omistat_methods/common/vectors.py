"""Vector arithmetic for kernels, where a call to BLAS would cost more than the work."""

from omistat_containers.arrays import Floats
from omistat_methods.common.kernels import kernel


@kernel(reorder_sums=True)
def dot(first: Floats, second: Floats) -> float:
    """The inner product."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total
