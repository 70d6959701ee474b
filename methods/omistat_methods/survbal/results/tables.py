"""Getters."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, check_number, check_size, counted, listing, warn
from omistat_containers.runs import FEATURE, SAMPLE, Run, read_run, stored_runs
from omistat_containers.selection import Container
from omistat_methods.common.public import public
from omistat_methods.common.tasks import spans
from omistat_methods.survbal.regression import wald_pvalue
from omistat_methods.survbal.results.stored_model import StoredModel

Profiles = Mapping[str, object] | Sequence[Mapping[str, object]] | None

_CELLS_AT_ONCE = 2**16


def lost_taxa(run: Run) -> str | None:
    """A sentence on taxa of the balance that have been sliced away, if there are any."""
    members = pd.Index(run["taxon"][run["taxon_side"] != 0])
    if not len(lost := members.difference(run.adata.var_names)):
        return None
    return (
        f"The balance has lost {counted(len(lost), 'taxon', 'taxa')} since the run {run.key!r}: "
        f"{listing(lost)}. The results describe the whole balance."
    )


def balance_run(
    data: Container, key: str | None, mod: str | None, *, or_scores: bool = False
) -> Run:
    """A run of `tl.survbal`, or of `tl.score_balance`. Warns if its balance has lost taxa."""
    run = read_run(data, key, mod=mod, methods=["survbal", "score_balance"][: 1 + or_scores])
    if run.method == "survbal" and (message := lost_taxa(run)):
        warn(message)
    return run


@public
def survbal_df(data: Container, *, key: str | None = None, mod: str | None = None) -> pd.DataFrame:
    """A row per feature, with its place in the balance.

    Returns
    -------
    `side`
        1 in the numerator, -1 in the denominator, else 0.
    `risk`
        Whether more of the taxon, relative to the other side, goes with `"higher"` or `"lower"`
        risk. The numerator means higher risk under Cox, but longer times under parametric models.
    `step`
        The order of entry. The first two enter together.
    `status`
        `"tested"`, or why the feature was left out of the search: `"all_zero"`, `"constant"`,
        `"low_prevalence"`, `"low_abundance"` or `"masked"`.
    `frequency_higher`, `frequency_lower`
        With `n_subsamples`, the shares of half-samples that selected the taxon on each side.
    """
    return balance_run(data, key, mod).frame(FEATURE)


@public
def survbal_path(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """The search: a row per taxon in order of entry, with the fit of the balance up to it.

    Columns: `taxon`, `side`, `coef`, `z`, `pvalue_post_selection`, `selected`, and those of a
    sequential test or a cross-validated size. With `selection="min_pvalue"` the path is whole;
    the other rules end it one step past the chosen size.
    """
    return path_table(balance_run(data, key, mod))


def path_table(run: Run) -> pd.DataFrame:
    """The table of `survbal_path`."""
    path = run.frame("path").rename(columns=lambda name: name.removeprefix("path_"))
    path.index = pd.RangeIndex(1, len(path) + 1, name="step")
    path.insert(4, "pvalue_post_selection", wald_pvalue(path["z"]))
    path.insert(5, "selected", path.index <= run["size"])
    return path.join(run.frame("cv_size")) if "cv_size" in run else path


@public
def survbal_model(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """The final model: a row per term, with `coef`, `se`, `z` and `pvalue_post_selection`.

    Coefficients are log hazard ratios, or under parametric models effects on (log) time. The
    table takes the balance as given, so it overstates the balance's effect and its certainty.
    """
    run = balance_run(data, key, mod)
    coef, se = run["coefs"][0], np.sqrt(np.abs(np.diag(run["covariances"][0])))
    pvalue = wald_pvalue(coef / se)
    columns = {"coef": coef, "se": se, "z": coef / se, "pvalue_post_selection": pvalue}
    table = pd.DataFrame(columns, index=run.labels("term"))
    return table if run["size"] else table.iloc[1:]


@public
def survbal_curves(
    data: Container,
    *,
    quantiles: float | Sequence[float] = (0.25, 0.75),
    profiles: Profiles = None,
    times: float | Sequence[float] | None = None,
    alpha: float = 0.05,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """Predicted curves at quantiles of the balance. Their bands ignore the search.

    Parameters
    ----------
    quantiles
        Of the balance among the samples.
    profiles
        Values of covariates and strata, as `{column: value}` or a list of these. Numbers left out
        are at their mean, and groups at their reference level.
    times
        By default the event times, or a parametric model's percentiles within follow-up.
    alpha
        Bands are pointwise, at level 1 - `alpha`.

    Returns
    -------
    `profile`, `quantile`, `balance`, `time`, `survival` (or `incidence`, if events compete),
    `lower` and `upper`. Parametric models add the same band as `time_lower` and `time_upper`.
    """
    run = balance_run(data, key, mod, or_scores=True)
    return pd.concat(curve_tables(run, quantiles, profiles, times, alpha), ignore_index=True)


def curve_tables(
    run: Run,
    quantiles: float | Sequence[float],
    profiles: Profiles,
    times: float | Sequence[float] | None,
    alpha: float,
) -> list[pd.DataFrame]:
    """The table of `survbal_curves`, a curve at a time."""
    check_number("alpha", alpha, 0, 1, exclusive=True)
    model, shares = StoredModel(run), _numbers("quantiles", quantiles, 1)
    grid = None if times is None else _numbers("times", times)
    tables = []
    for profile in [profiles] if isinstance(profiles, Mapping) else profiles or [{}]:
        if not isinstance(profile, Mapping):
            raise InputError("profiles must be {column: value}, or a list of these.")
        covariates, stratum = model.profile(profile)
        words = [f"{name} = {value}" for name, value in profile.items()]
        if model.strata_columns and not profile.keys() & set(model.strata_columns):
            words.append(f"{', '.join(model.strata_columns)} = {run['stratum'][stratum]}")
        for share, balance in zip(shares, np.nanquantile(run["balance"], shares), strict=True):
            curve = model.predictor.curve(np.append(balance, covariates), stratum, grid, alpha)
            labels = {"profile": ", ".join(words), "quantile": share, "balance": balance}
            tables.append(pd.DataFrame(labels | curve))
    return tables


@public
def survbal_predictions(
    data: Container,
    times: float | Sequence[float],
    *,
    alpha: float = 0.05,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """Each sample's predicted survival, after `om.tl.score_balance` or `om.tl.survbal`.

    Parameters
    ----------
    times
        When to predict. Cox and Fine-Gray models give NaN beyond the training follow-up.
    alpha
        Bands are pointwise, at level 1 - `alpha`, and ignore the search.

    Returns
    -------
    A row per sample and time: `time`, `survival` (or `incidence`), `lower` and `upper`.
    """
    check_number("alpha", alpha, 0, 1, exclusive=True)
    run, grid = balance_run(data, key, mod, or_scores=True), _numbers("times", times)
    if "covariates" not in run:
        raise InputError(f"The run {run.key!r} cannot predict. {' '.join(run.warnings)}")
    predictor, used = StoredModel(run).predictor, np.isfinite(run["balance"])
    check_size("The predictions", 100 * used.sum() * len(grid), "Ask for fewer times.")
    profiles = np.column_stack([run["balance"], run["covariates"]])[used]
    strata, names = run["stratum_index"][used], (predictor.quantity, "lower", "upper")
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
    if "kernel" not in run:
        raise InputError(f"The run {run.key!r} has no community test. Run om.tl.mirkats.")
    return run.frame("kernel").rename(columns=lambda name: name.removeprefix("kernel_"))


def _numbers(name: str, values: float | Sequence[float], high: float = np.inf) -> Floats:
    listed = np.ravel(np.asarray(values, object))
    for value in listed if len(listed) else [values]:
        check_number(f"Each of {name}", value, 0, high)
    return listed.astype(float)
