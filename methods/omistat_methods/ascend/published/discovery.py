"""From the screened tiers to the published procedure's verdicts and their evidence."""

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.ascend.ancestry import Ancestry, Parents, ScreenedTiers
from omistat_methods.ascend.published.partial import SweepVariables, gather, precision, z_statistic
from omistat_methods.ascend.published.search import Sweeps
from omistat_methods.ascend.published.settings import SweepSettings
from omistat_methods.ascend.screening.columns import centre
from omistat_methods.ascend.screening.correlations import UNDERFLOW_Z, z_pvalues
from omistat_methods.ascend.screening.prescreen import LEAST_POOL, count_passing, read_candidates
from omistat_methods.common.tasks import Runner


def discover(tiers: ScreenedTiers, runner: Runner, *, settings: SweepSettings) -> Ancestry:
    """Sweep until the verdicts settle."""
    foreground = centre(tiers.foreground, tiers.transform)
    read = read_candidates(tiers.candidates, foreground, tiers.transform, published=True)
    variables = gather(read.values, read.present, tiers.transform.n_covariates)
    pools = [len(read.z) + _pool(z, tiers.n_hypotheses, tiers.prescreen) for z in read.z]
    search = Sweeps(variables, pools, tiers.n_hypotheses, settings, runner)
    search.run()
    return Ancestry(
        *search.verdicts,
        confounded=search.confounded(),
        parents=_parents(variables, search.blankets),
        witnesses=search.witnesses(),
        statistics=_test_statistics(search.tests),
        converged=search.converged,
        n_sweeps=search.n_sweeps,
    )


def _pool(z: Floats, n_hypotheses: int, level: float) -> Ints:
    """Ties within a blanket search go to the earliest member, so the order matters."""
    order = np.argsort(-np.round(np.minimum(z, UNDERFLOW_Z), 10), kind="stable")
    n_passing = count_passing(z[order], n_hypotheses, level)
    if n_passing < min(LEAST_POOL, n_hypotheses):
        return order[:LEAST_POOL]
    return np.sort(order[:n_passing])


def _parents(variables: SweepVariables, blankets: list[Ints]) -> Parents:
    """The partial correlation of each foreground feature with each member of its blanket."""
    correlations, z = [], []
    for child, blanket in enumerate(blankets):
        k, freedom = precision(variables, np.append(child, blanket))
        correlations.append(-k[0, 1:] / np.sqrt(np.abs(k[0, 0] * k.diagonal()[1:])))
        z += [z_statistic(k[0, w], k[0, 0], k[w, w], freedom) for w in range(1, len(k))]
    children = np.repeat(np.arange(len(blankets)), [len(blanket) for blanket in blankets])
    return Parents(
        children, np.concatenate(blankets), np.concatenate(correlations), z_pvalues(np.array(z))
    )


def _test_statistics(by_kind: dict[str, Ints]) -> dict[str, float]:
    """From the numbers of tests by the size of their conditioning set."""
    every = np.sum(list(by_kind.values()), axis=0)
    statistics: dict[str, float] = {f"n_{k}_tests": tests.sum() for k, tests in by_kind.items()}
    statistics["n_tests"] = every.sum()
    for prefix, tests in (("", every), ("pair_", by_kind["pair"])):
        statistics[f"mean_{prefix}condition_size"] = tests @ np.arange(len(tests)) / tests.sum()
        statistics[f"max_{prefix}condition_size"] = np.flatnonzero(tests).max()
    return statistics
