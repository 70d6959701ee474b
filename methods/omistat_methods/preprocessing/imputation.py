"""Fill a matrix's gaps from the nearest features (Troyanskaya et al. 2001)."""

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.counts import refuse_cells
from omistat_containers.errors import InputError, check_number, counted, listing, warn
from omistat_containers.messages import Argument
from omistat_containers.notes import note_step
from omistat_containers.selection import Container, refuse_backed, select
from omistat_containers.subsetting import detached
from omistat_methods.common.public import public
from omistat_methods.common.tasks import AnyExecutor, Runner, spans
from omistat_methods.preprocessing.neighbours import Features, nearest, prepare

_TARGETS_PER_TASK = 256
_MOST_COMPARISONS = 2e13


@public
def impute_knn(
    data: Container,
    *,
    k: int = 10,
    max_feature_missing: float = 0.5,
    max_sample_missing: float = 0.8,
    mod: str | None = None,
    layer: str | None = None,
    copy: bool = False,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Fill each missing value (NaN) with the mean, in that sample, of the nearest features.

    The distance between two features is their mean squared difference over the samples that have
    both, and the search is exact: of equally near features, the first wins. Use logs. It suits
    values that are missing at random, not those below a detection limit.

    Parameters
    ----------
    k
        The number of neighbours. If none has a value in a sample, the sample's mean is used.
    max_feature_missing
        A feature with a larger share missing is no neighbour, and gets the samples' means.
    max_sample_missing
        A sample with a larger share missing is an error.

    Returns
    -------
    None, or a copy if `copy`. Replaces `X`, or the layer, with the complete matrix.

    Examples
    --------
    >>> import anndata, numpy as np, omistat as om
    >>> adata = anndata.AnnData(np.array([[1, 1.1, 9], [2, 2.1, 9], [np.nan, 3.1, 9]]))
    >>> om.pp.impute_knn(adata, k=1)
    >>> float(adata.X[2, 0])
    3.1
    """
    check_number("k", k, 1, 1000, whole=True)
    check_number("max_feature_missing", max_feature_missing, 0, 1)
    check_number("max_sample_missing", max_sample_missing, 0, 1)
    runner = Runner(n_jobs, executor)
    selection = select(data, mod=mod, layer=layer)
    refuse_backed(selection, copy)
    refuse_cells(
        selection,
        lambda x: np.abs(x) > 1e100,
        fault="Values cannot be infinite or astronomically large",
        remedy="Set the value to NaN to have it imputed.",
    )
    values = np.array(selection.matrix.dense(), order="C")
    gaps = np.isnan(values)
    if (sparse := (gaps.mean(axis=1) > max_sample_missing) | gaps.all(axis=1)).any():
        raise InputError(
            f"Found {counted(int(sparse.sum()), 'sample')} with too many missing values: "
            f"{listing(selection.samples[sparse])}.",
            "Leave them out.",
            ("Or raise ", Argument("max_sample_missing", bare=True), "."),
        )
    usable = (gaps.mean(axis=0) <= max_feature_missing) & ~gaps.all(axis=0)
    n_targets = int(np.sum(usable & gaps.any(axis=0)))
    if n_targets * int(usable.sum()) * len(values) > _MOST_COMPARISONS:
        raise InputError(
            f"Finding the neighbours of {n_targets:,} incomplete features would take hours: the "
            f"limit is {_MOST_COMPARISONS:.0e} pairs × samples.",
            "Impute in parts, such as by chromosome.",
        )
    if not usable.all():
        warn(
            f"Filled {counted(int(np.sum(~usable)), 'feature')} with the samples' means, for "
            f"having too many missing values: {listing(selection.features[~usable])}.",
            "Consider leaving them out.",
        )
    _fill(values, gaps, usable, k, runner)
    data, adata = detached(selection, copy=copy)
    if gaps.any() and layer is None:
        adata.X = values
    elif gaps.any():
        adata.layers[layer] = values
    if gaps.any():
        filled = f"Missing values ({gaps.sum():,} of {gaps.size:,}) were filled"
        note_step(adata, f"{filled} from the {k} nearest features (Troyanskaya et al. 2001).")
    return data if copy else None


def _fill(values: Floats, gaps: Bools, usable: Bools, k: int, runner: Runner) -> None:
    means = np.mean(values, axis=1, where=~gaps)
    donors = np.random.default_rng(0).permutation(np.flatnonzero(usable))
    seen, centred = np.ascontiguousarray(~gaps.T[donors]), np.ascontiguousarray(values.T[donors])
    centred -= means  # a shift of each sample changes no distance, and keeps the squares small
    centred[~seen] = 0
    np.copyto(values, means[:, None], where=gaps)
    targets = np.flatnonzero(~seen.all(axis=1))
    targets = targets[np.argsort(seen[targets].argmin(axis=1))]  # by their first gap
    tasks = [targets[part] for part in spans(len(targets), _TARGETS_PER_TASK)]
    for features, samples, shifts in runner.stream(
        _neighbour_means, tasks, prepare(centred, seen, donors), k, label="Imputing"
    ):
        values[samples, donors[features]] += shifts


def _neighbour_means(targets: Ints, features: Features, k: int) -> tuple[Array, ...]:
    """The features and samples of the targets' gaps, and their neighbours' mean there, or 0."""
    rows, samples = np.nonzero(~features.seen[targets])
    totals, counts = np.zeros(len(rows)), np.zeros(len(rows))
    for neighbour in nearest(features, targets, k).T:
        cells, exists = (neighbour[rows], samples), neighbour[rows] >= 0
        totals += features.values[cells] * exists
        counts += features.seen[cells] & exists
    return targets[rows], samples, totals / np.maximum(counts, 1)
