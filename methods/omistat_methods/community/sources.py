"""Turn the `kernels` argument into checked distances between the samples of an analysis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, check_size, listing, unknown
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument, Code
from omistat_containers.phylogeny import branches
from omistat_containers.selection import Columns, Selection, as_columns, check_unique
from omistat_methods.community import distances

Kernels: TypeAlias = Columns | Mapping[str, Any]

DEFAULT_KERNELS = ("bray_curtis", "jaccard")
KERNEL_TITLES = {
    "bray_curtis": "Bray–Curtis",
    "jaccard": "Jaccard",
    "aitchison": "Aitchison",
    "unweighted_unifrac": "unweighted UniFrac",
    "weighted_unifrac": "weighted UniFrac",
}
"""The distances that are built in."""

_SQUARE_WORK_ARRAYS = 6


@dataclass(frozen=True)
class Community:
    """The abundances that built-in distances are taken from."""

    selection: Selection
    """Its samples are the rows, in order."""
    taxa: pd.Index
    abundances: Floats
    logs: Callable[[], Floats]
    """Gives log abundances after zero replacement, which only the Aitchison distance needs."""


def kernel_sources(kernels: Kernels) -> dict[str, Any]:
    """By name, a distance's name or the user's matrix."""
    if isinstance(kernels, Mapping):
        sources = {str(name): source for name, source in kernels.items()}
    elif len(getattr(kernels, "shape", ())) == 2:
        sources = {"distances": kernels}
    else:
        listed = enumerate(as_columns(kernels), 1)
        sources = {s if isinstance(s, str) else f"distances {k}": s for k, s in listed}
    if not sources:
        raise InputError(
            (Argument("kernels", bare=True), " is empty."),
            f"Choose from: {listing(KERNEL_TITLES)}.",
            argument="kernels",
        )
    return sources


def needs_abundances(sources: Mapping[str, Any]) -> bool:
    """Whether any of the distances is computed from the table."""
    return any(isinstance(source, str) and source in KERNEL_TITLES for source in sources.values())


def sample_distances(community: Community, sources: Mapping[str, Any]) -> list[Floats]:
    """A square matrix for each source."""
    n = len(community.selection.samples)
    n_bytes = 8 * n * n * (2 * len(sources) + _SQUARE_WORK_ARRAYS)
    check_size(f"A community test on {n:,} samples", n_bytes, "Use fewer samples or kernels.")
    return [_distances(community, name, source) for name, source in sources.items()]


def _distances(community: Community, name: str, source: Any) -> Floats:
    selection, abundances = community.selection, community.abundances
    if not isinstance(source, str):
        return _checked(name, _aligned(selection.samples, name, source))
    match source:
        case "bray_curtis":
            return distances.bray_curtis(abundances)
        case "jaccard":
            return distances.jaccard(abundances)
        case "aitchison":
            return distances.aitchison(community.logs())
        case "unweighted_unifrac":
            tree = branches(selection.adata, community.taxa)
            return distances.unweighted_unifrac(abundances, *tree)
        case "weighted_unifrac":
            tree = branches(selection.adata, community.taxa)
            return distances.weighted_unifrac(abundances, *tree)
    if source not in selection.adata.obsp:
        raise unknown("kernel", source, [*KERNEL_TITLES, *selection.adata.obsp])
    rows = selection.matrix.rows
    return _checked(name, Matrix(selection.adata.obsp[source], rows, rows).dense())


def _aligned(samples: pd.Index, name: str, source: Any) -> Floats:
    frame = source.to_data_frame() if hasattr(source, "to_data_frame") else source
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"The distances {name!r} have no sample ids, so their order is unknown.",
            "Pass a DataFrame labelled by sample.",
            ("Or put the matrix in ", Code("obsp"), " and pass its key."),
            argument="kernels",
        )
    frame = frame.rename(index=str, columns=str)
    for ids in (frame.index, frame.columns):
        check_unique(ids, "sample")
        if len(absent := samples.difference(ids)):
            raise InputError(
                f"The distances {name!r} lack {listing(absent)}.",
                "Add these samples.",
                ("Or leave them out with ", Argument("mask_obs"), "."),
                argument="kernels",
            )
    return frame.loc[samples, samples].apply(pd.to_numeric, errors="coerce").to_numpy(float)


def _checked(name: str, values: Floats) -> Floats:
    if not np.isfinite(values).all():
        fault = "have missing or infinite values"
    elif values.min() < -(slack := 1e-6 * np.abs(values).max()):
        fault = "have negative values"
    elif np.diag(values).max() > slack:
        fault = "are not zero on the diagonal, as if they were similarities"
    elif np.abs(values - values.T).max() > slack:
        fault = "are not symmetric"
    else:
        return values
    raise InputError(
        f"The distances {name!r} {fault}.", "Pass a full matrix of distances.", argument="kernels"
    )
