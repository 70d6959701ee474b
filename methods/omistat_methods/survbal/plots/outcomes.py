"""Predicted and observed outcomes, by risk score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import scipy

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, check_number, counted
from omistat_containers.messages import Argument, Function
from omistat_containers.outcome import CENSORED, EVENT, SurvivalOutcome
from omistat_containers.runs import Run, read_run
from omistat_containers.selection import Container
from omistat_methods.common.docstrings import parameters_of
from omistat_methods.common.drawing import BLUE, DARK_GREY, GREY, PALETTE, axes, literal, wrapped
from omistat_methods.common.public import public
from omistat_methods.survbal.hazards.observed import observed_curve
from omistat_methods.survbal.hazards.regression import HAZARD_MODELS
from omistat_methods.survbal.plots.common import ramp, set_title
from omistat_methods.survbal.results import tables
from omistat_methods.survbal.results.stored_model import Score, StoredModel, stored_outcome
from omistat_methods.survbal.tool import variables as v

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE_STYLES = ("-", "--", ":", "-.")
_VALIDATE = "Give ", Function("tl.score_balance"), " the new samples' time and event."


@public
@parameters_of(tables.survbal_curves)
def survbal_curves(
    data: Container,
    *,
    quantiles: float | Sequence[float] = (0.25, 0.75),
    profiles: tables.Profiles = None,
    alpha: float = 0.05,
    score: Score = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Predicted survival, or cumulative incidence, at quantiles of the risk score."""
    run = tables.balance_run(data, key, mod, or_scores=True)
    model = StoredModel.chosen(run, score)
    predictor, is_flat = model.predictor, not model.predictor.coefs[0, 0]
    is_stepped = predictor.model in HAZARD_MODELS
    times = None if is_stepped else np.linspace(0, predictor.follow_up[0], 400).tolist()
    shares = np.ravel(0.5 if is_flat else quantiles)
    curves = tables.curve_tables(model, shares.tolist(), profiles, times, alpha)
    colours = [DARK_GREY] if is_flat else ramp(len(shares))
    risk_rank = np.argsort(np.argsort(shares * model.risk_direction))
    ax = axes(ax)
    for k, curve in enumerate(curves):
        if curve.empty:  # a stratum without events
            continue
        names, colour = [predictor.quantity, "lower", "upper"], colours[risk_rank[k % len(shares)]]
        time, values = curve["time"].to_numpy(), curve[names].to_numpy()
        if is_stepped:
            time = np.append(0, time)
            values = np.vstack([np.full(3, float(predictor.quantity == "survival")), values])
        share, profile = curve["quantile"].iloc[0], curve["profile"].iloc[0]
        name = f"{'Risk score' if model.is_signature else 'Balance'} at quantile {share:g}"
        ax.plot(
            time,
            values[:, 0],
            color=colour,
            linestyle=_LINE_STYLES[k // len(shares) % len(_LINE_STYLES)],
            drawstyle="steps-post" if is_stepped else "default",
            label=literal(("Any score" if is_flat else name) + f", {profile}" * bool(profile), 80),
        )
        step: Literal["post"] | None = "post" if is_stepped else None
        ax.fill_between(time, values[:, 1], values[:, 2], color=colour, alpha=0.12, lw=0, step=step)
    _label_curves(ax, run, f"Predicted {_quantity(predictor.quantity == 'incidence')}")
    bands = f"{100 * (1 - alpha):g}% bands"
    if model.is_signature:
        set_title(ax, run, f"Curves and {bands}, calibrated on held-out samples")
    else:
        set_title(ax, run, f"The authors' balance: curves and {bands} that ignore its search")
    return ax


@public
def survbal_km(
    data: Container,
    *,
    n_groups: int = 2,
    score: Score = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Kaplan-Meier curves, or observed incidence if events compete, by held-out risk score.

    Each sample is ranked within its fold by a score fitted without that fold. If the run found
    nothing, there is one curve for all. After `om.tl.score_balance` with an outcome, the new
    samples are ranked by their scores.

    Parameters
    ----------
    n_groups
        Groups of equal size.
    score
        `"signature"`, the default where the run has one, or the authors' `"balance"`.
    """
    check_number("n_groups", n_groups, 2, len(PALETTE), whole=True)
    run = tables.balance_run(data, key, mod, or_scores=True)
    model = StoredModel.chosen(run, score)
    risk, has_groups = _held_out_ranks(model), _found_something(model)
    group = np.floor(risk * (n_groups if has_groups else 1))
    ax, outcome, competes = axes(ax), stored_outcome(run), run[v.N_COMPETING] > 0
    ending, drawn = "er" if n_groups == 2 else "est", []
    names = {0: f"Low{ending} risk", n_groups - 1: f"High{ending} risk"}
    for k, colour in enumerate(ramp(n_groups) if has_groups else [DARK_GREY]):
        if not len(members := outcome.take(group == k)):
            continue
        drawn.append((members, colour))
        curve = observed_curve(members)
        values = curve.incidence if competes else curve.event_free
        name = names.get(k, f"Group {k + 1}") if has_groups else "All samples"
        label = f"{name}: {members.event.sum():,} events in {len(members):,}"
        start = float(not competes)
        ax.step([0, *curve.time], [start, *values], where="post", color=colour, label=label)
        censored = np.isin(curve.time, members.time[members.status == CENSORED])
        ax.plot(curve.time[censored], values[censored], "|", color=colour, markersize=5)
    _label_curves(ax, run, f"Observed {_quantity(competes)}")
    # The curves are flat after the last event, and a long flat tail would hide them.
    ax.set_xlim(right=min(ax.get_xlim()[1], 1.25 * outcome.time[outcome.event].max(initial=0)) or 1)
    _list_at_risk(ax, drawn)
    by = "held-out " * (run.method == "survbal") + (
        "risk score" if model.is_signature else "balance"
    )
    subject = f"Groups by {by}: C-index {run[model.of.cindex]:.2f}"
    set_title(ax, run, subject if has_groups else "Nothing was found to form risk groups by")
    return ax


def _held_out_ranks(model: StoredModel) -> Floats:
    """Between 0 and 1, among the samples that share their weights; NaN for unused samples."""
    run = model.run
    if model.of.held_out in run:
        ranked = pd.Series(run[model.of.held_out]).groupby(run[v.FOLD])
    elif run.method == "score_balance" and v.TIME in run:
        ranked = pd.Series(model.values * model.risk_direction).groupby(np.zeros(run.adata.n_obs))
    else:
        raise InputError(
            f"The run {run.key!r} has no held-out scores with an outcome.",
            ("Run SurvBal with ", Argument("cv", 5, of="tl.survbal"), "."),
            _VALIDATE,
        )
    return ((ranked.rank() - 0.5) / ranked.transform("count")).to_numpy()


def _found_something(model: StoredModel) -> bool:
    run = model.run
    if not model.is_signature:
        return run[v.SIZE] > 0
    return run.method == "score_balance" or run[v.SIGNIFICANT] or bool(np.isnan(run[v.PVALUE]))


@public
def survbal_calibration(
    data: Container,
    time: float | None = None,
    *,
    n_groups: int = 4,
    score: Score = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Observed against predicted risk in new samples, after `om.tl.score_balance` with an outcome.

    Parameters
    ----------
    time
        The time by which the risk is taken. By default the median time of the new samples' events.
    n_groups
        Groups of equal size, by predicted risk.
    score
        `"signature"`, the default where the run has one, or the authors' `"balance"`.
    """
    check_number("n_groups", n_groups, 1, 50, whole=True)
    run = read_run(data, key, mod=mod, methods=["score_balance"])
    if v.TIME not in run:
        raise InputError(f"The run {run.key!r} has no outcome to compare with.", _VALIDATE)
    model = StoredModel.chosen(run, score)
    outcome, predictor = stored_outcome(run).take(np.isfinite(model.values)), model.predictor
    if time is None:
        time = min(float(np.median(outcome.time[outcome.event])), predictor.follow_up.min())
    check_number("time", time, 0, min(outcome.time.max(), predictor.follow_up.min()).item())
    predicted = tables.prediction_table(model, np.array([time], float), 0.05)[predictor.quantity]
    if predictor.quantity == "survival":  # which is from the event alone
        predicted = 1 - predicted
        outcome = replace(outcome, status=np.where(outcome.event, EVENT, CENSORED))
    group = np.floor(n_groups * (predicted.rank().to_numpy() - 0.5) / len(predicted))
    points = [
        (predicted[group == k].mean(), *observed_curve(outcome.take(group == k)).incidence_at(time))
        for k in np.unique(group)
    ]
    expected, observed, se = np.array(points).T
    margin = scipy.special.ndtri(0.975) * se
    errors = np.minimum(margin, observed), np.minimum(margin, np.abs(1 - observed))
    ax = axes(ax, (5.6, 5.2))
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", label="Perfect calibration")
    label = f"{counted(len(points), 'group')} of samples, with 95% intervals"
    ax.errorbar(expected, observed, errors, fmt="o", color=BLUE, clip_on=False, label=label)
    when = f"risk by {wrapped(run.params['time'], 30)} = {time:.4g}"
    ax.set(xlabel=f"Predicted {when}", ylabel=f"Observed {when}", xlim=(0, 1), ylim=(0, 1))
    ax.legend(frameon=False, fontsize="small", loc="upper left")
    set_title(ax, run, f"Calibration of the {'risk score' if model.is_signature else 'balance'}")
    return ax


def _list_at_risk(ax: "Axes", groups: list[tuple[SurvivalOutcome, str]]) -> None:
    """Under the time axis, a row of numbers at risk for each group, in its colour."""
    style: dict[str, Any] = {"textcoords": "offset points", "fontsize": "small"}
    ax.annotate("Number at risk", (0, 0), (-8, -42), xycoords="axes fraction", **style)
    for row, (members, colour) in enumerate(groups):
        for tick in ax.get_xticks():
            count = np.count_nonzero((members.entry <= tick) & (members.time >= tick))
            if tick <= ax.get_xlim()[1]:
                place, frame = ((tick, 0), (0, -54 - 12 * row)), ("data", "axes fraction")
                ax.annotate(f"{count:,}", *place, xycoords=frame, ha="center", c=colour, **style)


def _quantity(is_incidence: bool) -> str:
    return "cumulative incidence" if is_incidence else "event-free share"


def _label_curves(ax: "Axes", run: Run, ylabel: str) -> None:
    ax.set(xlabel=wrapped(run.params["time"] or "Time"), ylabel=ylabel, ylim=(-0.02, 1.02))
    ax.set_xlim(left=0)
    if ax.lines:
        ax.legend(frameon=False, fontsize="small")
