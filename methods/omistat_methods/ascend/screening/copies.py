"""Find the columns that are perfectly correlated, without comparing every pair."""

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.ascend.screening.columns import Centred
from omistat_methods.common.kernels import kernel

N_PROBES = 6

_COPY_DISTANCE = 1e-4  # between unit vectors: 1 - |r| of about 5e-9


def probes(n_samples: int) -> Floats:
    """Fixed random directions. Columns with equal projections on all of them are copies."""
    return np.random.default_rng(0).standard_normal((n_samples, N_PROBES))


def fingerprints(columns: Centred, directions: Floats) -> Floats:
    """Features × probes; the same for columns whose correlation is 1 or -1."""
    projections = columns.values.T @ directions.astype(columns.values.dtype)
    return np.abs(projections * columns.scale[:, None], dtype=np.float64)


def originals(prints: Floats) -> Ints:
    """For each column the first one with its fingerprint, or -1 if it is constant."""
    varying = np.flatnonzero(prints.any(axis=1))
    order = varying[np.argsort(prints[varying, 0])]
    groups = np.arange(len(order))
    _group_neighbours(prints[order], groups)
    first = np.full(len(order), len(prints))
    np.minimum.at(first, groups, order)
    result = np.full(len(prints), -1)
    result[order] = first[groups]
    return result


@kernel
def _group_neighbours(prints: Floats, groups: Ints) -> None:
    """Give equal rows the first one's group. They are sorted by their first entry."""
    for row in range(len(prints)):
        earlier = row - 1
        while earlier >= 0 and prints[row, 0] - prints[earlier, 0] < _COPY_DISTANCE:
            probe = 1
            while probe < N_PROBES and (
                abs(prints[row, probe] - prints[earlier, probe]) < _COPY_DISTANCE
            ):
                probe += 1
            if probe == N_PROBES:
                groups[row] = groups[earlier]
                break
            earlier -= 1
