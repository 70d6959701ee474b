"""Pictures of a SurvBal run. Each says whether the balance is significant."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from omistat_containers.errors import InputError, check_number
from omistat_containers.outcome import CENSORED, Outcome
from omistat_containers.runs import FEATURE, Run
from omistat_containers.selection import Container
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common.drawing import (
    BLUE,
    DARK_GREY,
    GREY,
    PALETTE,
    RED,
    axes,
    literal,
    wrapped,
)
from omistat_methods.common.public import public
from omistat_methods.survbal.curves import observed_curve
from omistat_methods.survbal.regression import HAZARD_MODELS, wald_log_pvalue
from omistat_methods.survbal.results.stored_model import StoredModel, stored_outcome
from omistat_methods.survbal.results.tables import Profiles, balance_run, curve_tables, path_table
from omistat_methods.survbal.results.wording import verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_LINE_STYLES = ("-", "--", ":", "-.")
_RISK_COLOURS = {"higher": RED, "lower": BLUE}


@public
def survbal_curves(
    data: Container,
    *,
    quantiles: float | Sequence[float] = (0.25, 0.75),
    profiles: Profiles = None,
    alpha: float = 0.05,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Predicted survival, or cumulative incidence, at quantiles of the balance.

    The model was fitted to the same samples, so the gap is too wide: see `om.pl.survbal_km`.

    Parameters
    ----------
    quantiles, profiles, alpha
        As in `om.get.survbal_curves`.
    """
    run = balance_run(data, key, mod, or_scores=True)
    model, shares = StoredModel(run), np.ravel(quantiles)
    predictor = model.predictor
    is_stepped = predictor.model in HAZARD_MODELS
    times = None if is_stepped else np.linspace(0, predictor.follow_up[0], 400).tolist()
    curves = curve_tables(run, quantiles, profiles, times, alpha)
    colours = _ramp(len(shares))
    risk_rank = np.argsort(np.argsort(shares * (model.risk_direction or 1)))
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
        ax.plot(
            time,
            values[:, 0],
            color=colour,
            linestyle=_LINE_STYLES[k // len(shares) % len(_LINE_STYLES)],
            drawstyle="steps-post" if is_stepped else "default",
            label=literal(f"Balance at quantile {share:g}" + f", {profile}" * bool(profile), 80),
        )
        step: Literal["post"] | None = "post" if is_stepped else None
        ax.fill_between(time, values[:, 1], values[:, 2], color=colour, alpha=0.12, lw=0, step=step)
    _label_curves(ax, run, f"Predicted {_quantity(predictor.quantity == 'incidence')}")
    _title(ax, run, f"Fitted curves and {100 * (1 - alpha):g}% bands, which ignore the search")
    return ax


@public
def survbal_km(
    data: Container,
    *,
    n_groups: int = 2,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Kaplan-Meier curves, or observed incidence if events compete, by held-out risk score.

    Each sample is ranked within its fold by a balance selected without that fold. After
    `om.tl.score_balance` with an outcome, the new samples are ranked by their scores.

    Parameters
    ----------
    n_groups
        Groups of equal size.
    """
    check_number("n_groups", n_groups, 2, len(PALETTE), whole=True)
    run = balance_run(data, key, mod, or_scores=True)
    if "heldout_score" in run:
        ranked = pd.Series(run["heldout_score"]).groupby(run["fold"])
    elif run.method == "score_balance" and "time" in run:
        score = pd.Series(run["balance"] * StoredModel(run).risk_direction)
        ranked = score.groupby(np.zeros(len(score)))
    else:
        raise InputError(
            f"The run {run.key!r} has no held-out scores with an outcome. Run om.tl.survbal with "
            "cv=5, or om.tl.score_balance with time= and event=."
        )
    group = np.floor(n_groups * (ranked.rank() - 0.5) / ranked.transform("count")).to_numpy()
    ax, outcome, competes = axes(ax), stored_outcome(run), run["n_competing"] > 0
    ending, drawn = "er" if n_groups == 2 else "est", []
    for k, colour in enumerate(_ramp(n_groups)):
        if not len(members := outcome.take(group == k)):
            continue
        drawn.append((members, colour))
        time, event_free, incidence = observed_curve(members)
        values = incidence if competes else event_free
        name = {0: f"Low{ending} risk", n_groups - 1: f"High{ending} risk"}.get(k, f"Group {k + 1}")
        label = f"{name}: {members.event.sum():,} events in {len(members):,}"
        start = float(not competes)
        ax.step([0, *time], [start, *values], where="post", color=colour, label=label)
        censored = np.isin(time, members.time[members.status == CENSORED])
        ax.plot(time[censored], values[censored], "|", color=colour, markersize=5)
    _label_curves(ax, run, f"Observed {_quantity(competes)}")
    # The curves are flat after the last event, and a long flat tail would hide them.
    ax.set_xlim(right=min(ax.get_xlim()[1], 1.25 * outcome.time[outcome.event].max(initial=0)) or 1)
    _list_at_risk(ax, drawn)
    _title(ax, run, f"Groups by held-out score: C-index {run['cindex']:.2f}")
    return ax


@public
def survbal_taxa(
    data: Container,
    *,
    n_taxa: int = 40,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The two sets of taxa, in order of entry, with their selection frequencies if counted.

    Parameters
    ----------
    n_taxa
        The most taxa to show.
    """
    check_number("n_taxa", n_taxa, 1, 500, whole=True)
    run = balance_run(data, key, mod)
    table = run.frame(FEATURE).assign(position=np.arange(run.adata.n_vars))
    shown = table[table["side"] != 0].nsmallest(n_taxa, "step").sort_values(["risk", "step"])
    has_frequencies = "frequency_higher" in run
    ax = axes(ax, (8.0, 1.8 + 0.24 * max(len(shown), 3)))
    for (risk, colour), sign in zip(_RISK_COLOURS.items(), (1, -1), strict=True):
        rows = np.flatnonzero(shown["risk"] == risk)
        if len(rows):
            size = np.sum(run["taxon_side"] == shown["side"].iloc[rows[0]])
            length = shown[f"frequency_{risk}"].iloc[rows] if has_frequencies else 1 / size
            ax.barh(rows, sign * length, color=colour, label=f"{risk.capitalize()} risk ({size})")
    names = feature_labels(run.adata, shown["position"].to_numpy())
    ax.set_yticks(range(len(shown)), [literal(name, 44) for name in names], fontsize="small")
    ax.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    ax.axvline(0, color=DARK_GREY, linewidth=0.8)
    ax.xaxis.set_major_formatter(lambda x, _: f"{abs(x):.2g}")
    ax.set_xlabel(
        "Share of half-samples that select it" if has_frequencies else "Weight in the balance"
    )
    if has_frequencies:
        ax.set_xlim(-1, 1)
    if len(shown):
        ax.legend(frameon=False, fontsize="small", loc="upper left")
    first = f"The first {len(shown)} of the " if len(shown) < run["size"] else "The "
    _title(ax, run, f"{first}{run['size']} taxa in the balance")
    return ax


@public
def survbal_path(
    data: Container, *, key: str | None = None, mod: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """What the size rule saw at each size: the Wald p-value, or the cross-validated likelihood."""
    run = balance_run(data, key, mod)
    ax = axes(ax)
    if "cv_size" in run:
        size, gain, error = (run[f"cv_{x}"] for x in ("size", "gain", "gain_se"))
        ax.errorbar(size, gain, error, color=BLUE, ecolor=GREY, marker="o", markersize=4)
        ax.set_ylabel("Held-out log-likelihood gain\n(± SE of the gap to the best)")
    else:
        path = path_table(run).iloc[1:]
        height = -wald_log_pvalue(path["z"]) / np.log(10)
        ax.plot(path.index, height, color=GREY, zorder=1)
        ax.scatter(path.index, height, s=18, c=np.where(path["selected"], BLUE, GREY))
        ax.set_ylabel("−log₁₀ Wald p (post-selection)")
    ax.axvline(run["size"], color=RED, linestyle="--", label=f"Chosen: {run['size']} taxa")
    ax.locator_params(axis="x", integer=True)
    ax.set_xlabel("Taxa in the balance")
    ax.legend(frameon=False)
    _title(ax, run, "Path of the search")
    return ax


@public
def survbal_null(
    data: Container, *, key: str | None = None, mod: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The strength of the balance, against those that the same search finds in permuted data."""
    run = balance_run(data, key, mod)
    if "null_statistic" not in run:
        raise InputError(
            f"The run {run.key!r} has no permutations. Run it with n_permutations=999."
        )
    ax, null = axes(ax), run["null_statistic"]
    ax.hist(null, bins=30, color=GREY, label=f"{len(null):,} permutations")
    ax.axvline(run["statistic"], ymax=0.8, color=RED, label="Observed")
    ax.margins(y=0.25)  # room for the legend
    ax.set(xlabel="Wald |z| of the selected balance", ylabel="Permutations")
    ax.legend(frameon=False)
    _title(ax, run, "What the search finds by chance")
    return ax


def _ramp(count: int) -> list[str]:
    """Colours from the lowest risk to the highest."""
    return [BLUE, *np.resize(PALETTE[2:], max(count - 2, 0)), RED][:count]


def _list_at_risk(ax: "Axes", groups: list[tuple[Outcome, str]]) -> None:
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


def _title(ax: "Axes", run: Run, subject: str) -> None:
    judged = verdict(run)
    ax.set_title(f"{subject}\n{judged[0].upper()}{judged[1:]}", loc="center", fontsize="medium")
