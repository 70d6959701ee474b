"""Getters."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from omistat_containers.arrays import Bools, Floats
from omistat_containers.errors import InputError, check_number, check_size, counted, listing, warn
from omistat_containers.messages import Function
from omistat_containers.runs import FEATURE, SAMPLE, Run, read_run, stored_runs
from omistat_containers.selection import Container
from omistat_methods.common.docstrings import parameters_of
from omistat_methods.common.feature_tests import QVALUE, STATUS
from omistat_methods.common.public import public
from omistat_methods.common.tasks import spans
from omistat_methods.survbal.hazards.regression import wald_pvalue
from omistat_methods.survbal.results.coding import FIT_AGAIN, CovariateCoding
from omistat_methods.survbal.results.stored_model import Score, StoredModel
from omistat_methods.survbal.tool import variables as v

Profiles = Mapping[str, object] | Sequence[Mapping[str, object]] | None

_CELLS_AT_ONCE = 2**16
_TAXON_COLUMNS = (
    *(v.CONFIDENCE, v.DIRECTION, QVALUE, v.SIGNIFICANT_TAXON, v.WEIGHT),
    *(v.SIDE, v.RISK, v.STEP, STATUS, v.FREQUENCY_HIGHER, v.FREQUENCY_LOWER),
)


def named_taxa(run: Run) -> Bools:
    """Which of the run's own taxa are in the balance or significant."""
    in_balance = run[v.TAXON_SIDE] != 0
    return in_balance | run[v.TAXON_SIGNIFICANT] if v.TAXON_SIGNIFICANT in run else in_balance


def lost_taxa(run: Run) -> str | None:
    """A sentence on named taxa that have been sliced away, if there are any."""
    members = pd.Index(run[v.TAXON][named_taxa(run)])
    if not len(lost := members.difference(run.adata.var_names)):
        return None
    return (
        f"The run {run.key!r} has lost {counted(len(lost), 'taxon', 'taxa')} that it named: "
        f"{listing(lost)}. The results describe all its taxa."
    )


def balance_run(
    data: Container,
    key: str | None,
    mod: str | None,
    *,
    or_scores: bool = False,
    label: str | None = None,
) -> Run:
    """A run of `tl.survbal`, or of `tl.score_balance`. Warns if it has lost taxa."""
    methods = ["survbal", "score_balance"][: 1 + or_scores]
    run = read_run(data, key, mod=mod, methods=methods, label=label)
    if run.method == "survbal" and (message := lost_taxa(run)):
        warn(message)
    return run


@public
def survbal_df(data: Container, *, key: str | None = None, mod: str | None = None) -> pd.DataFrame:
    """A row per feature, with its part in the signature and in the authors' balance.

    Returns
    -------
    `confidence`, `direction`
        The probability that, given the other taxa, more of this one goes with a higher (1) or a
        lower (-1) hazard.
    `qvalue`, `significant`
        The expected share of wrong taxa among those at least as sure. A significant taxon also
        needs a confidence above a half, and a significant test of any association.
    `weight`
        Its log abundance times this is its part of the risk score.
    `side`
        1 in the balance's numerator, -1 in its denominator, else 0.
    `risk`
        Whether that side goes with `"higher"` or `"lower"` risk. The numerator means higher risk
        under Cox, but longer times under parametric models.
    `step`
        The order of entry into the balance. The first two enter together.
    `status`
        `"tested"`, or why the feature was left out: `"all_zero"`, `"constant"`,
        `"low_prevalence"`, `"low_abundance"` or `"masked"`.
    `frequency_higher`, `frequency_lower`
        With `n_subsamples`, the shares of half-samples whose balance has it on each side.
    """
    run = balance_run(data, key, mod)
    table = run.frame(FEATURE, filter(run.__contains__, _TAXON_COLUMNS))
    return table.rename(columns={v.SIGNIFICANT_TAXON.name: "significant"})


@public
def survbal_path(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """The authors' search: a row per taxon in order of entry, with the balance's fit up to it.

    Columns: `taxon`, `side`, `coef`, `z`, `pvalue_post_selection`, `selected`, and those of a
    sequential test or a cross-validated size. With `selection="min_pvalue"` the path is whole;
    the other rules end it one step past the chosen size.
    """
    return path_table(balance_run(data, key, mod))


def path_table(run: Run) -> pd.DataFrame:
    """The table of `survbal_path`."""
    path = run.frame(v.PATH).rename(columns=lambda name: name.removeprefix("path_"))
    path.index = pd.RangeIndex(1, len(path) + 1, name="step")
    path.insert(4, "pvalue_post_selection", wald_pvalue(path["z"]))
    path.insert(5, "selected", path.index <= run[v.SIZE])
    return path.join(run.frame(v.CV_SIZE.name)) if v.CV_SIZE in run else path


@public
def survbal_model(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """The balance's model: a row per term, with `coef`, `se`, `z` and `pvalue_post_selection`.

    Coefficients are log hazard ratios, or under parametric models effects on (log) time. The
    table takes the balance as given, so it overstates the balance's effect and its certainty.
    """
    run = balance_run(data, key, mod)
    coef, se = (
        run[v.OF_BALANCE.coefs][0],
        np.sqrt(np.abs(np.diag(run[v.OF_BALANCE.covariances][0]))),
    )
    pvalue = wald_pvalue(coef / se)
    columns = {"coef": coef, "se": se, "z": coef / se, "pvalue_post_selection": pvalue}
    table = pd.DataFrame(columns, index=run.labels(v.TERM.name))
    return table if run[v.SIZE] else table.iloc[1:]


@public
def survbal_curves(
    data: Container,
    *,
    quantiles: float | Sequence[float] = (0.25, 0.75),
    profiles: Profiles = None,
    times: float | Sequence[float] | None = None,
    alpha: float = 0.05,
    score: Score = None,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """Predicted curves at quantiles of the risk score.

    Parameters
    ----------
    quantiles
        Of the score among the samples.
    profiles
        Values of covariates and strata, as `{column: value}` or a list of these. Numbers left out
        are at their mean, and groups at their reference level.
    times
        By default the event times, or a parametric model's percentiles within follow-up.
    alpha
        Bands are pointwise, at level 1 - `alpha`.
    score
        `"signature"`, the default where the run has one, is calibrated on held-out samples. The
        `"balance"` is taken as given, so its curves lie too far apart and its bands are too narrow.

    Returns
    -------
    `profile`, `quantile`, `risk_score` (or `balance`), `time`, `survival` (or `incidence`, if
    events compete), `lower` and `upper`. Parametric models add the same band as `time_lower` and
    `time_upper`.
    """
    model = StoredModel.chosen(balance_run(data, key, mod, or_scores=True), score)
    return pd.concat(curve_tables(model, quantiles, profiles, times, alpha), ignore_index=True)


def curve_tables(
    model: StoredModel,
    quantiles: float | Sequence[float],
    profiles: Profiles,
    times: float | Sequence[float] | None,
    alpha: float,
) -> list[pd.DataFrame]:
    """The table of `survbal_curves`, a curve at a time."""
    check_number("alpha", alpha, 0, 1, exclusive=True)
    coding, shares = CovariateCoding(model.run), _numbers("quantiles", quantiles, 1)
    grid = None if times is None else _numbers("times", times)
    tables = []
    for profile in [profiles] if isinstance(profiles, Mapping) else profiles or [{}]:
        covariates, stratum = coding.profile(profile)
        words = [f"{name} = {value}" for name, value in profile.items()]
        if coding.strata_columns and not profile.keys() & set(coding.strata_columns):
            words.append(f"{', '.join(coding.strata_columns)} = {model.run[v.STRATUM][stratum]}")
        for share, value in zip(shares, np.nanquantile(model.values, shares), strict=True):
            curve = model.predictor.curve(np.append(value, covariates), stratum, grid, alpha)
            labels = {"profile": ", ".join(words), "quantile": share, model.of.values.name: value}
            tables.append(pd.DataFrame(labels | curve))
    return tables


@public
@parameters_of(survbal_curves)
def survbal_predictions(
    data: Container,
    times: float | Sequence[float],
    *,
    alpha: float = 0.05,
    score: Score = None,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """Each sample's predicted survival, after `om.tl.score_balance` or `om.tl.survbal`.

    Parameters
    ----------
    times
        When to predict. Cox and Fine-Gray models give NaN beyond the training follow-up.

    Returns
    -------
    A row per sample and time: `time`, `survival` (or `incidence`), `lower` and `upper`.
    """
    check_number("alpha", alpha, 0, 1, exclusive=True)
    model = StoredModel.chosen(balance_run(data, key, mod, or_scores=True), score)
    return prediction_table(model, _numbers("times", times), alpha)


def prediction_table(model: StoredModel, grid: Floats, alpha: float) -> pd.DataFrame:
    """The table of `survbal_predictions`."""
    run, predictor, used = model.run, model.predictor, np.isfinite(model.values)
    if v.COVARIATES not in run:
        coding = CovariateCoding(run)
        raise InputError(
            f"The run {run.key!r} cannot predict, as its samples' covariates are unknown.",
            f"It needs: {listing(coding.columns, 30)}." if coding.is_repeatable else FIT_AGAIN,
        )
    check_size("The predictions", 100 * used.sum() * len(grid), "Ask for fewer times.")
    profiles = np.column_stack([model.values, run[v.COVARIATES]])[used]
    strata, names = run[v.STRATUM_INDEX][used], (predictor.quantity, "lower", "upper")
    values = np.empty((len(names), len(profiles), len(grid)))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        for rows in (members[s] for s in spans(len(members), _CELLS_AT_ONCE // len(grid))):
            curves = predictor.curves(profiles[rows], stratum, grid, alpha)
            values[:, rows] = [curves[name] for name in names]
    columns = {"time": np.tile(grid, len(profiles))}
    columns |= {name: part.ravel() for name, part in zip(names, values, strict=True)}
    samples = pd.Index(run.adata.obs_names[used].to_numpy(object), name=SAMPLE)
    return pd.DataFrame(columns, index=samples.repeat(len(grid)))


@public
def mirkats_df(data: Container, *, key: str | None = None, mod: str | None = None) -> pd.DataFrame:
    """The community test of `om.tl.mirkats` or `om.tl.survbal`: a row per kernel.

    `pvalue` is `pvalue_permutation` below 100 samples and `pvalue_analytic` from there on.
    `statistic` is Q.
    """
    own = key is None and any(run.method == "mirkats" for run in stored_runs(data, mod))
    run = read_run(data, key, mod=mod, methods=["mirkats"] if own else ["mirkats", "survbal"])
    if v.KERNEL not in run:
        remedy = "Run ", Function("tl.mirkats"), "."
        raise InputError(f"The run {run.key!r} has no community test.", remedy)
    return run.frame(v.KERNEL.name).rename(columns=lambda name: name.removeprefix("kernel_"))


def _numbers(name: str, values: float | Sequence[float], high: float = np.inf) -> Floats:
    listed = np.ravel(np.asarray(values, object))
    for value in listed if len(listed) else [values]:
        check_number(name, value, 0, high)
    return listed.astype(float)
