"""`tl.remove_factors`."""

from dataclasses import replace

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_containers.errors import InputError, check_size, counted, listing
from omistat_containers.messages import Argument
from omistat_containers.run_writer import Variables, write_run
from omistat_containers.runs import Run
from omistat_containers.selection import Container, Mask, Selection, select
from omistat_containers.units import ADDITIVE, units_of
from omistat_methods.common.public import tool
from omistat_methods.common.tasks import AnyExecutor, Runner
from omistat_methods.famt.factors.removal import estimate_scores, subtract_factors
from omistat_methods.famt.model.blocks import FeatureBlocks
from omistat_methods.famt.model.scaled import on_scale
from omistat_methods.famt.results import methods_text, wording
from omistat_methods.famt.results.features import famt_run
from omistat_methods.famt.tool import variables as v
from omistat_methods.famt.tool.inputs import refuse_infinite
from omistat_methods.preprocessing.scale import SCALE_USED, Scale, check_scale, recognise_scale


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
        The adjusted values, on the run's scale: log₂ for counts and raw intensities. Features that
        the run did not test keep the factors.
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
    run = famt_run(fitted, key, fitted_mod)
    selection = select(data, mod=mod, layer=layer, mask_obs=mask_obs)
    check_size("The adjusted layer", 8 * np.prod(selection.adata.shape), "Split the samples.")
    scale = _scale_like(run, selection)
    places = selection.features.get_indexer(run.adata.var_names)
    scoring = _scoring_features(run, places)
    refuse_infinite(replace(selection, matrix=selection.matrix.take(places[scoring])))

    table = on_scale(FeatureBlocks(selection.matrix, Runner(n_jobs, executor)), scale)
    loadings, q = _aligned_loadings(run, places, table.shape[1]), run[v.N_FACTORS]
    scores = estimate_scores(
        table.take(places[scoring]),
        run[v.CENTRE][scoring],
        loadings[:, places[scoring]],
        1 / (run[v.UNIQUENESS] * run[v.FEATURE_SCALE] ** 2)[scoring],
    )
    variables: Variables = {
        v.N_FACTORS: q,
        v.FACTOR: v.factor_names(q),
        v.SCORES: scores[:, :q],
        v.ADJUSTED: subtract_factors(table, scores, loadings),
        SCALE_USED: scale.name,
    }
    return write_run(
        selection,
        variables,
        method="remove_factors",
        question=f"factors fitted for {run.question}",
        key=key_added,
        copy=copy,
        findings=wording.removal_findings,
        procedure=methods_text.removal_procedure,
    )


def _scale_like(run: Run, selection: Selection) -> Scale:
    """The run's scale, if the new samples' values are like the run's."""
    name, unlike = v.scale_of(run), None
    if run.params.get("scale") is None and run.params.get("counts") is None:
        is_raw = recognise_scale(selection.matrix) != "as_is"
        if run.schema > 1 and run.params["mode"] == "robust" and is_raw != (name != "as_is"):
            unlike = ("raw values", "logs") if is_raw else ("logs", "raw values")
    if name == "as_is" and selection.layer is None and run.params["layer"] is None:
        units = units_of(selection.adata), run.adata.X is not None and units_of(run.adata)
        if all(units) and units[0] != units[1] and not set(units) <= set(ADDITIVE):
            unlike = str(units[0]), str(units[1])
    if unlike:
        raise InputError(
            "The new samples hold {}, but the run used {}.".format(*unlike), "Transform them alike."
        )
    check_scale(selection, name)
    return Scale(name, np.ones(len(selection.samples)) if name == "counts" else None)


def _scoring_features(run: Run, places: Ints) -> Ints:
    """The run's features that looked null, in the order of their `places` in the new samples."""
    scoring = np.flatnonzero(run[v.SCORES_SAMPLES])
    if len(absent := run.adata.var_names[scoring[places[scoring] < 0]]):
        raise InputError(
            f"The new samples lack {counted(len(absent), 'feature')} of the run: "
            f"{listing(absent)}.",
            "Slice the fitted object to the features that both have.",
        )
    if len(scoring) < max(2 * run[v.N_FACTORS], v.scale_of(run) == "counts"):
        raise InputError(
            f"The run has {counted(len(scoring), 'feature')} that looked null, too few to score "
            "its factors.",
            "Keep more features.",
            ("Fit with ", Argument("control_genes", of="tl.famt"), "."),
        )
    return scoring[np.argsort(places[scoring])]


def _aligned_loadings(run: Run, places: Ints, n_features: int) -> Floats:
    """Factors × the new samples' features. The depth of counts is one more, equal on all."""
    loadings = np.ones((run[v.N_FACTORS] + (v.scale_of(run) == "counts"), n_features))
    own = np.nan_to_num(run[v.LOADINGS].T * run[v.FEATURE_SCALE])
    loadings[: len(own)] = 0
    loadings[: len(own), places[places >= 0]] = own[:, places >= 0]
    return loadings
