"""`tl.score_balance`."""

from copy import deepcopy

import numpy as np
import pandas as pd

from omistat_containers.arrays import Bools, Floats
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.messages import Argument
from omistat_containers.outcome import SurvivalOutcome, build_outcome
from omistat_containers.run_writer import write_run
from omistat_containers.runs import SAMPLE, Run, read_run
from omistat_containers.selection import Container, Mask, Missing, obs_column, select
from omistat_methods.common.public import tool
from omistat_methods.survbal.balance.step import balance_weights
from omistat_methods.survbal.hazards.concordance import concordance
from omistat_methods.survbal.hazards.regression import Regression
from omistat_methods.survbal.results import findings, procedure
from omistat_methods.survbal.results.coding import FIT_AGAIN, CovariateCoding
from omistat_methods.survbal.results.stored_model import (
    StoredModel,
    has_signature,
    model_variables,
    outcome_variables,
)
from omistat_methods.survbal.results.tables import named_taxa
from omistat_methods.survbal.signature.adjustment import adjusted_model
from omistat_methods.survbal.signature.effect import calibration_slope, score_effect, standardised
from omistat_methods.survbal.tool import variables as v
from omistat_methods.survbal.tool.abundances import (
    KeptReads,
    TaxonTable,
    read_taxa,
    refuse_empty_samples,
)
from omistat_methods.survbal.tool.stages import Stored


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
    """Score new samples by a SurvBal run, and with their outcome validate it.

    Zeros are replaced as in the training data, so a sample's score does not depend on the other
    new samples. `om.get.survbal_predictions` then gives predicted survival, if `data` has the
    model's covariates and strata.

    Parameters
    ----------
    fitted
        The saved result of SurvBal on the training samples.
    time
        The new samples' column of follow-up times, to validate on.
    event
        Their column that says how follow-up ended, coded as in the training data.
    key
        The run's key in `fitted`, if there are several.
    fitted_mod
        The run's modality in `fitted`, if there are several.

    Returns
    -------
    None, or a copy if `copy`. The key is `"score_balance"` by default.

    `obsm[key]`
        `risk_score` (the signature) and `balance`.
    `uns[key]`
        With an outcome, the signature's `hazard_ratio` per standard deviation in these samples,
        `hazard_ratio_lower`, `hazard_ratio_upper`, `pvalue`, `significant`, `cindex_score` and
        `calibration_slope`; and the balance's `cindex`.

    Examples
    --------
    >>> import omistat as om
    >>> cohort = om.sim.survival(300, 20, effect=1.5)
    >>> train, new = cohort[:150].copy(), cohort[150:].copy()
    >>> om.tl.survbal(train, "time", "event")
    >>> om.tl.score_balance(new, train, time="time", event="event")
    >>> new.uns["score_balance"]["hazard_ratio_lower"] > 1
    True
    """
    run = _training_run(fitted, key, fitted_mod, time, event)
    coding, entry = CovariateCoding(run), run.params["entry"] if time else None
    can_predict = _can_predict(data, mod, coding)
    names = [*(coding.columns if can_predict else []), *filter(None, (time, event, entry))]
    selection = select(
        data, mod=mod, layer=layer, mask_obs=mask_obs, columns=dict.fromkeys(names), missing=missing
    )
    table = read_taxa(selection, keep_shallow=not has_signature(run))
    selection = table.selection

    variables, was_trained_on = _scores(table, run)
    variables |= _training_variables(run)
    if can_predict:
        variables[v.COVARIATES] = coding.covariates(selection.obs)
        variables[v.STRATUM_INDEX] = coding.strata_of(selection.obs)
    if time and event:
        values = {name: run.params[name] for name in ("event_value", "censor_value")}
        strata = coding.strata_columns if can_predict else None
        outcome = build_outcome(selection.obs, time, event, entry=entry, strata=strata, **values)
        variables |= _validation(run, table, outcome, variables, was_trained_on)
    return write_run(
        selection,
        variables,
        method="score_balance",
        question=f"scores for {findings.outcome_words(run).removesuffix(',')}",
        key=key_added,
        copy=copy,
        findings=findings.score_findings,
        procedure=procedure.score_procedure,
    )


def _training_run(
    fitted: Container, key: str | None, mod: str | None, time: str | None, event: str | None
) -> Run:
    if (time is None) != (event is None):
        raise InputError(
            (
                "Give both ",
                Argument("time"),
                " and ",
                Argument("event"),
                " to validate, or neither.",
            ),
            argument="time" if time is None else "event",
        )
    run = read_run(fitted, key, mod=mod, methods=["survbal"])
    if not run[v.SIZE] and not has_signature(run):
        raise InputError(
            f"The run {run.key!r} selected no taxa, so there is no balance to score.",
            ("Fit a signature too, with ", Argument("cv", 5, of="tl.survbal"), "."),
            argument="fitted",
        )
    return run


def _can_predict(data: Container, mod: str | None, coding: CovariateCoding) -> bool:
    if not coding.is_repeatable:
        warn(
            "The model's formula cannot be run again, so new samples get scores but no predicted "
            "survival.",
            FIT_AGAIN,
        )
        return False
    select(data, mod=mod)  # so that the only error below is an absent column
    for column in coding.columns:
        try:
            obs_column(data, mod, column)
        except InputError:
            warn(f"Without column {column!r} the samples get scores but no predicted survival.")
            return False
    return True


def _scores(table: TaxonTable, run: Run) -> tuple[Stored, Bools]:
    """The samples' scores, and which of the samples were in the training data."""
    selection, taxa = table.selection, pd.Index(run[v.TAXON])
    positions = selection.features.get_indexer(taxa)
    found = positions >= 0
    _check_taxa(run, taxa, found)

    def over_training_taxa(values: Floats) -> KeptReads:
        reads = np.zeros((len(values), len(taxa)))
        reads[:, found] = values
        return KeptReads(reads, run.params["zeros"])

    given = over_training_taxa(table.as_given(positions[found]))
    refuse_empty_samples(selection, given.values, "the training data's taxa")
    # A training sample, known by its id and depth, is left out of its own prior as it was then.
    depth = run.frame(SAMPLE, [v.DEPTH]).iloc[:, 0].reindex(selection.samples).to_numpy()
    was_trained_on = np.isclose(depth, given.values.sum(axis=1), rtol=1e-9)
    logs = given.logs_under(StoredModel(run, v.OF_BALANCE).prior, was_trained_on)
    scores: Stored = {v.BALANCE: logs @ balance_weights(run[v.TAXON_SIDE])}
    if has_signature(run):
        unit_free = over_training_taxa(table.unit_free(positions[found], run[v.TABLE_KIND]))
        logs = unit_free.logs_under(StoredModel(run, v.OF_SIGNATURE).prior, was_trained_on)
        scores[v.RISK_SCORE] = logs @ run[v.TAXON_WEIGHT]
    return scores, was_trained_on


def _check_taxa(run: Run, taxa: pd.Index, found: Bools) -> None:
    # The signature weighs every taxon, so it cannot do without most of them either.
    needed = named_taxa(run) | (has_signature(run) and found.mean() < 0.5)
    if len(lacking := taxa[~found & needed]):
        raise InputError(
            f"The new samples are missing {counted(len(lacking), 'taxon', 'taxa')} that the scores "
            f"rest on: {listing(lacking, 10)}.",
            "Use the training data's names.",
            "If a taxon was looked for and not seen, add it as a column of zeros.",
        )
    if not found.all() and (has_signature(run) or run.params["zeros"] == "gbm"):
        warn(
            f"{counted(len(taxa[~found]), 'training taxon', 'training taxa')} outside the balance "
            f"count as zero, being absent here: {listing(taxa[~found])}.",
            "If they were filtered out, score the whole table instead.",
        )


def _training_variables(run: Run) -> Stored:
    stored: Stored = {variable: run[variable] for variable in (v.CODING, v.TERM, v.STRATUM, v.SIZE)}
    for of in (v.OF_BALANCE, v.OF_SIGNATURE)[: 1 + has_signature(run)]:
        stored |= model_variables(of, StoredModel(run, of).predictor)
    stored |= {v.TRAINING_PVALUE: run[v.PVALUE], v.TRAINING_SIGNIFICANT: run[v.SIGNIFICANT]}
    return deepcopy(stored)


def _validation(
    run: Run, table: TaxonTable, outcome: SurvivalOutcome, stored: Stored, was_trained_on: Bools
) -> Stored:
    """Judge the leading score beside the covariates, whose effects are estimated afresh."""
    if len(reused := table.selection.samples[was_trained_on]):
        warn(
            f"{counted(len(reused), 'sample')} also trained the scores, which makes this "
            f"validation too optimistic: {listing(reused)}.",
            ("Leave them out with ", Argument("mask_obs"), "."),
        )
    leading, balance = StoredModel.chosen(run), StoredModel(run, v.OF_BALANCE)
    covariates = stored.get(v.COVARIATES, np.empty((len(outcome), 0)))
    regression = Regression(run[v.MODEL], outcome, covariates)
    cox = adjusted_model(regression, table.depth if run.params.get("adjust_depth") else None)
    score = stored[leading.of.values]
    effect = score_effect(cox, standardised(leading.risk_direction * score))
    found: Stored = {
        **outcome_variables(outcome),
        **dict(zip(v.HAZARD_RATIOS, effect.hazard_ratios(), strict=True)),
        v.PVALUE: effect.pvalue,
        v.SIGNIFICANT: effect.pvalue <= run.params["alpha"] and effect.coef > 0,
        v.DEPTH_ADJUSTED: cox.covariates.shape[1] > covariates.shape[1],
        v.N_TRAINED_ON: was_trained_on.sum(),
        v.CALIBRATION_SLOPE: np.nan,
    }
    for model in (balance, leading):
        risk = model.risk_direction * stored[model.of.values]
        found[model.of.cindex] = concordance(cox.model, outcome, risk)
    if v.COVARIATES in stored:
        linear = leading.predictor.linear(np.column_stack([score, covariates]))
        found[v.CALIBRATION_SLOPE] = calibration_slope(regression.model, outcome, linear)
    return found
