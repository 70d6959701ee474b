"""Names for the array types used throughout, and the test of whole numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]


def all_whole(values: Array) -> bool:
    """Whether no value has a fraction or is NaN."""
    return bool((values == np.rint(values)).all())
