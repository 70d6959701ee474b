"""Small studies for ASCEND's tests, and plain formulas to check it against."""

import anndata as ad
import mudata as md
import numpy as np

import omistat as om

STRONG = {"r2": 0.7, "p_cross": 0.2, "effect": 0.9}


def tiers(n=600, dz=20, dx=10, **options):
    sim = om.sim.two_tier(n, dz, dx, **(STRONG | {"sparsity": 0.75} | options))
    return sim["background"].to_df(), sim["foreground"].to_df()


def combined(z, x, **obs):
    mdata = md.MuData({"z": ad.AnnData(z), "x": ad.AnnData(x)})
    for name, values in obs.items():
        mdata.obs[name] = values
    return mdata


def fit(z, x, obs=None, **options):
    return om.tl.ascend(combined(z, x, **(obs or {})), "z", "x", copy=True, **options)


def assert_same(first, second, values=None):
    weighed = "probability" in om.get.ascend_df(first)
    for name in values or ("ancestral", "votes", "pvalue", *["probability"] * weighed):
        expected = om.get.ancestral_matrix(first, values=name)
        actual = om.get.ancestral_matrix(second, values=name).loc[expected.index, expected.index]
        np.testing.assert_allclose(
            actual, expected, rtol=1e-6, atol=1e-8 * (name == "probability") + 1e-290
        )
    assert (om.get.ancestral_matrix(first) > 0).any(axis=None)


def with_gaps(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def slow_z(values, a, b, given):
    rows = values[np.isfinite(values[:, [a, b, *given]]).all(axis=1)]
    design = np.column_stack([np.ones(len(rows)), rows[:, list(given)]])
    residuals = rows[:, [a, b]] - design @ np.linalg.lstsq(design, rows[:, [a, b]])[0]
    return np.sqrt(len(rows) - len(given) - 3) * np.arctanh(abs(np.corrcoef(residuals.T)[0, 1]))
