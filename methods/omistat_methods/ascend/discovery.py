"""From the two tiers' values to verdicts, their evidence and their stability."""

from dataclasses import dataclass, replace

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.matrix import Matrix
from omistat_methods.ascend.columns import Centred, Transform, centre
from omistat_methods.ascend.options import Options
from omistat_methods.ascend.partial import Variables, precision, z_pvalues, z_statistic
from omistat_methods.ascend.prescreen import read_pools
from omistat_methods.ascend.search import Search
from omistat_methods.common.tasks import Runner

LEAST_CONFOUNDED = 2
"""So many confounded pairs are taken as evidence of hidden causes; one arises by chance."""

_WIDESPREAD = 0.2  # once this share of the features is in such pairs, all are suspect


@dataclass(frozen=True)
class Problem:
    """All that a search needs, once the background has been screened."""

    candidates: Matrix
    foreground: Matrix
    n_hypotheses: int
    transform: Transform
    options: Options


@dataclass(frozen=True)
class Parents:
    """The members of every final blanket, each given the other members."""

    child: Ints
    parent: Ints
    correlation: Floats
    pvalue: Floats


@dataclass(frozen=True)
class Discovery:
    """A finished search."""

    search: Search
    confounded: Bools
    """Pairs that showed signs of a hidden common cause in the first search."""
    parents: Parents
    has_gaps: bool


def discover(problem: Problem, foreground: Centred, runner: Runner) -> Discovery:
    """Search, and search again more warily if hidden causes show. `foreground` is the problem's."""
    variables, pools = _read(problem, foreground)
    search = _search(problem, variables, pools, np.zeros(len(pools), bool), runner)
    confounded = search.confounded()
    n_pairs = confounded.sum() // 2
    if problem.options.guard_confounding and n_pairs >= LEAST_CONFOUNDED:
        wary = np.asarray(confounded.any(axis=0))
        wary |= wary.mean() >= _WIDESPREAD
        search = _search(problem, variables, pools, wary, runner)
    parents = _parents(variables, search.blankets)
    return Discovery(search, confounded, parents, bool(variables.has_gaps.any()))


def _read(problem: Problem, foreground: Centred) -> tuple[Variables, list[Ints]]:
    return read_pools(
        problem.candidates, foreground, problem.n_hypotheses, problem.transform, problem.options
    )


def _search(
    problem: Problem, variables: Variables, pools: list[Ints], wary: Bools, runner: Runner
) -> Search:
    search = Search(variables, pools, problem.n_hypotheses, wary, problem.options, runner)
    search.run()
    return search


def _parents(variables: Variables, blankets: list[Ints]) -> Parents:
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


def stability(
    problem: Problem, wary: Bools, seeds: list[np.random.SeedSequence], runner: Runner
) -> Floats:
    """[a, b]: the share of resamples that claim a → b."""
    in_memory = replace(
        problem, candidates=_loaded(problem.candidates), foreground=_loaded(problem.foreground)
    )
    counts = np.zeros((problem.foreground.shape[1],) * 2)
    for claims in runner.stream(
        _resampled_claims, seeds, in_memory, wary, label="ASCEND bootstrap"
    ):
        counts += claims
    return counts / len(seeds)


def _loaded(matrix: Matrix) -> Matrix:
    """Only the chosen values, so that workers are sent no file and no other feature."""
    return Matrix.whole(
        matrix.stored() if matrix.shape[1] else np.empty(matrix.shape), matrix.missing_value
    )


def _resampled_claims(seed: np.random.SeedSequence, problem: Problem, wary: Bools) -> Bools:
    n_samples = problem.foreground.shape[0]
    # Repeated samples would inflate every test, so each one drawn counts once.
    rows = np.unique(np.random.default_rng(seed).integers(n_samples, size=n_samples))
    transform = problem.transform
    if transform.basis is not None:
        vectors, lengths, _ = np.linalg.svd(transform.basis[rows], full_matrices=False)
        transform = replace(transform, basis=vectors[:, lengths > 1e-8])
    resample = replace(
        problem,
        candidates=replace(problem.candidates, rows=rows),
        foreground=replace(problem.foreground, rows=rows),
        transform=transform,
    )
    variables, pools = _read(resample, centre(resample.foreground, transform))
    return _search(resample, variables, pools, wary, Runner(n_jobs=1)).verdicts.ancestral > 0
