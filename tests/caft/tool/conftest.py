import numpy as np
import pytest

import omistat as om


@pytest.fixture(params=["counts", "profiles"])
def adata(request):
    """Sixty samples at unequal depths. The profiles report nothing below thirty reads."""
    is_profile = request.param == "profiles"
    depth = 100_000 if is_profile else 800
    data = om.sim.microbiome(60, 40, depth=depth, depth_ratio=3, fold_change=10, rng=1)
    if is_profile:
        data.X = np.where(data.X < 30, 0, data.X)
    data.obs["body-site"] = np.resize(["gut", "CD/UC", "$x^$"], 60)
    return data
