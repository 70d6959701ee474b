import numpy as np
import pytest

import omistat as om


@pytest.fixture(params=["counts", "denoised", "profiles"])
def adata(request):
    """Sixty samples at unequal depths, with the values below a limit deleted."""
    depth, limit = {"counts": (800, 1), "denoised": (800, 2), "profiles": (100_000, 30)}[
        request.param
    ]
    data = om.sim.microbiome(60, 40, depth=depth, depth_ratio=3, fold_change=10, rng=1)
    data.X = np.where(limit > data.X, 0, data.X)
    data.obs["body-site"] = np.resize(["gut", "CD/UC", "$x^$"], 60)
    return data
