"""`tl.remove_factors`."""

import numpy as np

from omistat_containers.errors import InputError, check_size, counted, listing
from omistat_containers.notes import get_note
from omistat_containers.run_writer import write_run
from omistat_containers.runs import FEATURE, SAMPLE, read_run
from omistat_containers.selection import Container, Mask, select
from omistat_methods.common.public import tool
from omistat_methods.common.tasks import AnyExecutor, Runner
from omistat_methods.famt.blocks import Table
from omistat_methods.famt.factors import estimate_scores, subtract_factors
from omistat_methods.famt.tool.inputs import refuse_gaps
from omistat_methods.famt.tool.variables import FACTOR, factor_names


@tool
def remove_factors(
    data: Container,
    fitted: Container,
    *,
    key: str | None = None,
    fitted_mod: str | None = None,
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    key_added: str | None = None,
    copy: bool = False,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Remove the factors of a FAMT run from new samples, without using their metadata.

    Each sample is scored alone, on the features that looked null in the run. For a classifier,
    pass its training samples through this function too: the layer that `famt` stores has seen
    their labels.

    Parameters
    ----------
    fitted
        The object that holds the run. Its features are matched by id, and must have been
        transformed in the same way.
    fitted_mod
        The modality of `fitted`, if several hold the run.

    Returns
    -------
    None, or a copy if `copy`. Under the key (by default `"remove_factors"`), sets:

    `layers[key]`
        The adjusted values, in the data's units. Features that the run did not test are unchanged.
    `obsm[key]`
        The factor scores.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.factor_expression(n_samples=60, n_features=300)
    >>> train, new = adata[::2].copy(), adata[1::2].copy()
    >>> om.tl.famt(train, "group")
    >>> om.tl.remove_factors(new, train)
    >>> new.layers["remove_factors"].shape
    (30, 300)
    """
    runner = Runner(n_jobs, executor)
    run = read_run(fitted, key, mod=fitted_mod, methods=["famt"])
    selection = select(data, mod=mod, layer=layer, mask_obs=mask_obs)
    check_size("The adjusted layer", 8 * np.prod(selection.adata.shape), "Split the samples.")
    units = [get_note(adata, "units") for adata in (selection.adata, run.adata)]
    if layer is None and run.params["layer"] is None and all(units) and units[0] != units[1]:
        raise InputError(
            f"The new samples hold {units[0]}, but the run used {units[1]}. Transform them alike."
        )
    places = selection.features.get_indexer(run.adata.var_names)
    scoring = np.flatnonzero(run["scores_samples"])
    if len(absent := run.adata.var_names[scoring[places[scoring] < 0]]):
        raise InputError(
            f"The new samples lack {counted(len(absent), 'feature')} of the run: "
            f"{listing(absent)}. Slice `fitted` to the features that both have."
        )
    if len(scoring) < 2 * run["n_factors"]:
        raise InputError(
            f"`fitted` has {counted(len(scoring), 'feature')} that looked null, too few to score "
            "its factors. Keep more features, or fit with control_genes=."
        )
    scoring = scoring[np.argsort(places[scoring])]
    matrix = selection.matrix.take(places[scoring])
    names = selection.features[places[scoring]]
    refuse_gaps(select(data, mod=mod, layer=layer, mask_obs=mask_obs, mask_var=names))

    loadings = np.nan_to_num(run["loadings"].T * run["scale"])
    weights = 1 / (run["uniqueness"] * run["scale"] ** 2)[scoring]
    scores = estimate_scores(
        Table(matrix, runner), run["centre"][scoring], loadings[:, scoring], weights
    )
    aligned = np.zeros((len(loadings), len(selection.features)))
    aligned[:, places[places >= 0]] = loadings[:, places >= 0]
    adjusted = subtract_factors(Table(selection.matrix, runner), scores, aligned)
    variables = {
        "n_factors": len(loadings),
        FACTOR: factor_names(len(loadings)),
        "scores": ((SAMPLE, FACTOR), scores),
        "adjusted": ((SAMPLE, FEATURE), adjusted),
    }
    return write_run(
        selection,
        variables,
        method="remove_factors",
        question=f"factors fitted for {run.question}",
        key=key_added,
        copy=copy,
    )
