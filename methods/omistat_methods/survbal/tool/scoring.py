"""`tl.score_balance`."""

from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.counts import check_counts
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.outcome import build_outcome
from omistat_containers.run_writer import write_run
from omistat_containers.runs import SAMPLE, Run, read_run
from omistat_containers.selection import (
    Container,
    Mask,
    Missing,
    Selection,
    as_columns,
    obs_column,
    select,
)
from omistat_methods.common.public import tool
from omistat_methods.preprocessing.zeros import ZeroPrior, with_pseudocount
from omistat_methods.survbal.resampling import concordance
from omistat_methods.survbal.results.stored_model import StoredModel, outcome_variables
from omistat_methods.survbal.step import balance_weights


@tool
def score_balance(
    data: Container,
    fitted: Container,
    *,
    time: str | None = None,
    event: str | None = None,
    key: str | None = None,
    fitted_mod: str | None = None,
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    missing: Missing = "raise",
    key_added: str | None = None,
    copy: bool = False,
) -> Container | None:
    """Compute a fitted balance for new samples, replacing their zeros as the training data would.

    A sample's score does not depend on the other new samples. `om.get.survbal_predictions` then
    gives predicted survival, if `data` has the model's covariates and strata.

    Parameters
    ----------
    fitted
        The object on which `om.tl.survbal` was run.
    time, event
        The new samples' outcome, coded as in the training data, to validate the balance on.
    key, fitted_mod
        The run's key and modality in `fitted`, if there are several.

    Returns
    -------
    None, or a copy if `copy`. `obsm[key]["balance"]` holds the scores, and with an outcome
    `uns[key]["cindex"]` is their C-index. The key is `"score_balance"` by default.

    Examples
    --------
    >>> import omistat as om
    >>> cohort = om.sim.survival(300, 20, effect=1.5)
    >>> train, new = cohort[:150].copy(), cohort[150:].copy()
    >>> om.tl.survbal(train, "time", "event", n_permutations=99)
    >>> om.tl.score_balance(new, train, time="time", event="event")
    >>> new.uns["score_balance"]["cindex"] > 0.6
    True
    """
    if (time is None) != (event is None):
        raise InputError("Give both time= and event= to validate the balance, or neither.")
    run = read_run(fitted, key, mod=fitted_mod, methods=["survbal"])
    if not run["size"]:
        raise InputError(f"The run {run.key!r} selected no taxa, so there is no balance to score.")
    model = StoredModel(run)
    can_predict = _can_predict(data, mod, model)
    columns = [*(model.columns if can_predict else []), *as_columns(time), *as_columns(event)]
    entry = run.params["entry"] if time else None
    selection = select(
        data,
        mod=mod,
        layer=layer,
        mask_obs=mask_obs,
        columns=dict.fromkeys([*columns, *as_columns(entry)]),
        missing=missing,
    )
    balance = _logs(selection, run) @ balance_weights(run["taxon_side"])
    variables: dict[str, Any] = {"balance": (SAMPLE, balance), **model.variables()}
    variables |= {name: run[name] for name in ("size", "pvalue", "significant")}
    if can_predict:
        variables["covariates"] = ((SAMPLE, "covariate"), model.covariates(selection.obs))
        variables["stratum_index"] = (SAMPLE, model.strata_of(selection.obs))
    if time and event:
        coding = {name: run.params[name] for name in ("event_value", "censor_value")}
        strata = model.strata_columns if can_predict else None
        outcome = build_outcome(selection.obs, time, event, entry=entry, strata=strata, **coding)
        risk = model.risk_direction * balance
        variables["cindex"] = concordance(model.predictor.model, outcome, risk)
        variables |= outcome_variables(outcome)
    question = f"scores of the {run.question}"
    return write_run(
        selection, variables, method="score_balance", question=question, key=key_added, copy=copy
    )


def _can_predict(data: Container, mod: str | None, model: StoredModel) -> bool:
    if model.has_formula:
        warn("The model has a formula, so new samples get a balance but no predicted survival.")
        return False
    select(data, mod=mod)  # so that the only error below is an absent column
    for column in model.columns:
        try:
            obs_column(data, mod, column)
        except InputError:
            warn(f"Without column {column!r} the samples get a balance but no predicted survival.")
            return False
    return True


def _logs(selection: Selection, run: Run) -> Floats:
    """Log proportions over the training data's taxa."""
    check_counts(selection)
    taxa = pd.Index(run["taxon"])
    positions = selection.features.get_indexer(taxa)
    found, is_gbm = positions >= 0, run.params["zeros"] == "gbm"
    if len(lacking := taxa[~found & (run["taxon_side"] != 0)]):
        raise InputError(
            f"The new samples are missing {counted(len(lacking), 'taxon', 'taxa')} of the balance: "
            f"{listing(lacking, 10)}. Use the training data's names; if a taxon was looked for "
            "and not seen, add it as a column of zeros."
        )
    if is_gbm and not found.all():
        warn(
            f"{counted(np.sum(~found), 'training taxon', 'training taxa')} outside the balance "
            f"count as zero, being absent here: {listing(taxa[~found])}. This lowers the depth "
            "used to replace zeros."
        )
    counts = np.zeros((len(selection.samples), len(taxa)))
    counts[:, found] = selection.matrix.take(positions[found]).dense()
    depth = counts.sum(axis=1)
    if not depth.all():
        raise InputError(
            f"These samples are empty in the training data's taxa: "
            f"{listing(selection.samples[depth == 0])}. Leave them out with mask_obs=."
        )
    if not is_gbm:
        return np.log(with_pseudocount(counts))
    # A training sample, known by its id and depth, is left out of its own prior as it was then.
    was_trained_on = run.frame(SAMPLE, ["depth"])["depth"].reindex(selection.samples) == depth
    prior = ZeroPrior(run["taxon_total"], run["taxon_smallest"])
    return np.log(prior.replace(counts, was_trained_on.to_numpy()))
