"""Expression data with hidden factors, and the truth behind them."""

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError, check_number, check_size
from omistat_containers.messages import Argument
from omistat_methods.common.public import public
from omistat_methods.common.simulation import numbered
from omistat_methods.common.tasks import Rng, generator, spans


@public
def factor_expression(
    n_samples: int = 40,
    n_features: int = 2000,
    *,
    n_factors: int = 2,
    common_variance: float = 0.5,
    non_null: float = 0.1,
    effect: float | None = None,
    confounding: float = 0.0,
    rng: Rng = 0,
) -> AnnData:
    """Simulate log expression in two equal groups, with hidden factors.

    Features have normal loadings, normal noise and log-normal scales.

    Parameters
    ----------
    n_samples, n_features
        The size of the table.
    n_factors
        The number of hidden factors.
    common_variance
        The factors' share of the variance within groups, on average over features.
    non_null
        The share of features that differ between the groups, each up or down at random.
    effect
        Their difference, in standard deviations of the noise. By default 7/√`n_samples`.
    confounding
        The first factor's correlation with the group.

    Returns
    -------
    An AnnData with `obs["group"]` (`"control"`, `"treated"`) and the truth: `var["changed"]`,
    `var["true_effect"]`, `obsm["true_scores"]` and `varm["true_loadings"]`.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.factor_expression(20, 100)
    >>> int(adata.var["changed"].sum())
    10
    """
    check_number("n_samples", n_samples, 2, whole=True)
    check_number("n_features", n_features, 1, whole=True)
    check_number("n_factors", n_factors, 0, 1000, whole=True)
    check_number("common_variance", common_variance, 0, 0.999)
    check_number("non_null", non_null, 0, 1)
    check_number("confounding", confounding, -1, 1)
    n, m, q = int(n_samples), int(n_features), int(n_factors)
    check_size("The table", 8 * (n + q + 20) * (m + q + 20), "Simulate fewer samples or features.")
    effect = 7 / np.sqrt(n) if effect is None else effect
    check_number("effect", effect)
    if confounding and not q:
        raise InputError(
            "Confounding needs a factor.",
            ("Set ", Argument("n_factors", bare=True), " to 1 or more."),
            argument="confounding",
        )
    random = generator(rng)

    treated = (np.arange(n) >= n // 2).astype(int)
    scores = random.standard_normal((n, q))
    scores[:, :1] *= np.sqrt(1 - confounding**2)
    scores[:, :1] += confounding * (2 * treated[:, None] - 1)
    scale, baseline = random.lognormal(0, 0.4, m), random.normal(8, 2, m)
    strength = np.sqrt(common_variance / (1 - common_variance) / max(q, 1))
    loadings = random.normal(0, strength, (m, q)) * scale[:, None]
    changed = random.permutation(m) < round(non_null * m)
    effects = np.where(changed, random.choice([-1, 1], m) * effect * scale, 0)
    values = random.standard_normal((n, m))
    values *= scale
    causes = np.column_stack([np.ones(n), treated, scores])
    coefficients = np.vstack([baseline, effects, loadings.T])
    for rows in spans(n, 2**22 // m):
        values[rows] += causes[rows] @ coefficients

    group = pd.Categorical.from_codes(treated, pd.Index(["control", "treated"], dtype=object))
    return AnnData(
        values,
        obs=pd.DataFrame({"group": group}, index=numbered("sample", n)),
        var=pd.DataFrame(
            {"changed": effects != 0, "true_effect": effects}, index=numbered("gene", m)
        ),
        obsm={"true_scores": scores},
        varm={"true_loadings": loadings},
    )
