"""The variance that a variable explains in each kernel, and how often chance explains as much."""

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.common.shuffling import Batch, batches
from omistat_methods.common.tasks import Rng, Runner
from omistat_methods.community.kernel_tests import permutation_pvalues
from omistat_methods.mirkat.permutation.schemes import Relabelling

_CELLS_PER_TASK = 2**17  # of relabelled columns: enough for BLAS, and quick to interrupt


def variance_shares(
    kernels: list[Floats], tested: Floats, covariates: Floats
) -> tuple[Floats, Floats]:
    """PERMANOVA's R² and pseudo-F of the last term, given orthonormal bases. 0 if none varies."""
    total = np.array([np.trace(kernel) for kernel in kernels])
    explained, known = (_explained(basis[None], kernels)[:, 0] for basis in (tested, covariates))
    df = len(tested) - tested.shape[1] - covariates.shape[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        pseudo_f = explained / tested.shape[1] / ((total - known - explained) / df)
        return np.where(total > 0, explained / total, 0), np.where(total > 0, pseudo_f, 0)


def permutation_test(
    kernels: list[Floats], scheme: Relabelling, n_permutations: int, rng: Rng, runner: Runner
) -> tuple[Floats, float]:
    """Each kernel's p-value, and the omnibus over them."""
    if (means := scheme.averaging) is not None:
        kernels = [means @ (means @ kernel).T for kernel in kernels]
    tasks = batches(n_permutations, _CELLS_PER_TASK // scheme.tested.size, rng)
    permuted = runner.map(_permuted, tasks, kernels, scheme, label="Community permutations")
    return permutation_pvalues(_explained(scheme.tested[None], kernels)[:, 0], np.hstack(permuted))


def _permuted(batch: Batch, kernels: list[Floats], scheme: Relabelling) -> Floats:
    return _explained(scheme.draw(batch), kernels)


def _explained(bases: Floats, kernels: list[Floats]) -> Floats:
    """Kernels × replicates: the trace of UᵀKU for each basis U."""
    rows = bases.transpose(0, 2, 1).reshape(-1, bases.shape[1])
    return np.array([(rows @ k * rows).reshape(len(bases), -1).sum(axis=1) for k in kernels])
