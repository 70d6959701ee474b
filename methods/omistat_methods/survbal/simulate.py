"""Simulate a cohort whose hazard depends on a known balance."""

import numpy as np
import pandas as pd
import scipy
from anndata import AnnData

from omistat_containers.errors import check_number, check_size
from omistat_methods.common.public import public
from omistat_methods.common.simulation import numbered
from omistat_methods.common.tasks import Rng, generator
from omistat_methods.survbal.balance.step import balance_weights

_WEIBULL_SHAPE, _TYPICAL_TIME = 1.5, 365.0


@public
def survival(
    n_samples: int = 150,
    n_taxa: int = 40,
    *,
    n_signal: int = 6,
    effect: float = 0.8,
    censoring: float = 0.3,
    covariate_effect: float = 0.4,
    confounding: float = 0.0,
    competing: float = 0.0,
    depth: int = 10_000,
    rng: Rng = 0,
) -> AnnData:
    """Counts and follow-up times, with Weibull hazards that depend on a balance.

    Parameters
    ----------
    n_samples, n_taxa
        The table's shape.
    n_signal
        Taxa in the true balance, drawn from the more abundant half and split between its sides.
    effect
        The log hazard ratio per standard deviation of the balance; 0 gives a null data set.
    censoring
        The expected share of censored samples.
    covariate_effect
        The log hazard ratio per standard deviation of `age`, and of `sex` (male against female).
    confounding
        How much age shifts the taxa: the spread of their log changes per standard deviation.
    competing
        The hazard of a competing event, relative to the event's baseline hazard.
    depth
        The median number of reads per sample.

    Returns
    -------
    Counts in `X`. `obs` has `time` (days), `event` (0 censored, 1 event, 2 competing), `age`,
    `sex` and `true_balance`. `var["true_side"]` is 1 for higher risk, -1 for lower, else 0.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.survival(50, 12, n_signal=4)
    >>> int(adata.var["true_side"].abs().sum())
    4
    """
    check_number("n_samples", n_samples, 2, whole=True)
    check_number("n_taxa", n_taxa, 2, whole=True)
    check_number("n_signal", n_signal, 0, n_taxa, whole=True)
    check_number("censoring", censoring, 0, 0.99)
    check_number("competing", competing, 0, 1000)
    check_number("depth", depth, 1, 10**12, whole=True)
    check_number("effect", effect, -20, 20)
    check_number("covariate_effect", covariate_effect, -20, 20)
    check_number("confounding", confounding, 0, 20)
    check_size("The simulation", 32 * n_samples * n_taxa, "Use fewer samples or taxa.")
    random = generator(rng)

    age, male = random.normal(size=n_samples), random.random(n_samples) < 0.5
    typical = random.normal(0, 2, n_taxa)
    logs = typical + random.normal(0, 1.5, (n_samples, n_taxa))
    logs += confounding * np.outer(age, random.normal(size=n_taxa))
    reads = np.ceil(depth * random.lognormal(0, 0.4, n_samples)).astype(np.int64)
    counts = random.multinomial(reads, scipy.special.softmax(logs, axis=1))

    side, abundant = np.zeros(n_taxa, np.int64), np.argsort(-typical)
    members = random.choice(abundant[: max(n_signal, n_taxa // 2)], n_signal, replace=False)
    side[members] = np.resize([1, -1], n_signal)
    balance = logs @ balance_weights(side)
    standard = (balance - balance.mean()) / (balance.std() or 1)
    hazard = np.exp(effect * standard + covariate_effect * (age + male - 0.5))
    total = hazard + competing
    time = _TYPICAL_TIME * (random.exponential(size=n_samples) / total) ** (1 / _WEIBULL_SHAPE)
    status = np.where(random.random(n_samples) * total <= hazard, 1, 2)
    if censoring:
        log_time = np.log(time)
        log_rate = scipy.optimize.brentq(
            lambda rate: np.mean(-np.expm1(-np.exp(rate + log_time))) - censoring, -300, 300
        )
        lost = random.exponential(size=n_samples) / np.exp(log_rate)
        time, status = np.minimum(time, lost), np.where(lost < time, 0, status)

    obs = {
        "time": time,
        "event": status,
        "age": 55 + 10 * age,
        "sex": pd.Categorical(np.where(male, "male", "female")),
        "true_balance": balance,
    }
    return AnnData(
        counts,
        obs=pd.DataFrame(obs, index=numbered("sample", n_samples)),
        var=pd.DataFrame({"true_side": side * (-1 if effect < 0 else effect > 0)}).set_index(
            numbered("taxon", n_taxa)
        ),
    )
