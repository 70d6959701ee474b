"""The taxa of a run, and the evidence for them."""

from typing import TYPE_CHECKING

import numpy as np

from omistat_containers.arrays import Ints
from omistat_containers.errors import InputError, check_number
from omistat_containers.messages import Argument
from omistat_containers.runs import Run
from omistat_containers.selection import Container
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common.drawing import BLUE, DARK_GREY, GREY, RED, axes, literal
from omistat_methods.common.public import public
from omistat_methods.survbal.hazards.regression import wald_log_pvalue
from omistat_methods.survbal.plots.common import set_title
from omistat_methods.survbal.results.stored_model import Score, StoredModel, has_signature
from omistat_methods.survbal.results.tables import balance_run, path_table
from omistat_methods.survbal.tool import variables as v

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDES = (("higher", 1, RED, v.FREQUENCY_HIGHER), ("lower", -1, BLUE, v.FREQUENCY_LOWER))
_FEWEST_SHOWN = 15  # runners-up show how far the significant taxa stand out


@public
def survbal_taxa(
    data: Container,
    *,
    n_taxa: int = 40,
    score: Score = None,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The signature's surest taxa with their confidence, or the two sides of the balance.

    Parameters
    ----------
    n_taxa
        The most taxa to show.
    score
        `"signature"`, the default where the run has one, or the authors' `"balance"`, whose taxa
        come in order of entry, with their selection frequencies if counted.
    """
    check_number("n_taxa", n_taxa, 1, 500, whole=True)
    run = balance_run(data, key, mod, label=label)
    draw = _signature_taxa if StoredModel.chosen(run, score).is_signature else _balance_taxa
    return draw(run, n_taxa, ax)


def _signature_taxa(run: Run, most: int, ax: "Axes | None") -> "Axes":
    confidence, significant = run[v.CONFIDENCE], run[v.SIGNIFICANT_TAXON]
    count = min(most, max(significant.sum(), _FEWEST_SHOWN), np.isfinite(confidence).sum())
    shown = np.argsort(-confidence, kind="stable")[:count]
    ax, direction = _taxon_axes(run, shown, ax), run[v.DIRECTION][shown]
    groups = [
        (significant[shown] & (direction == sign), colour, f"{risk.capitalize()} risk")
        for risk, sign, colour, _ in _SIDES
    ]
    for members, colour, name in [*groups, (~significant[shown], GREY, "Not significant")]:
        if len(rows := np.flatnonzero(members)):
            ax.barh(rows, (direction * confidence[shown])[rows], color=colour, label=name)
    ax.set(xlabel="← lower risk          Confidence          higher risk →", xlim=(-1, 1))
    if len(shown):
        ax.legend(frameon=False, fontsize="small", loc="lower right")
    level = run.params["fdr"]
    set_title(ax, run, f"The surest taxa: {significant.sum()} significant at FDR {level:g}")
    return ax


def _balance_taxa(run: Run, most: int, ax: "Axes | None") -> "Axes":
    side, risks, size = run[v.SIDE], run[v.RISK], run[v.SIZE]
    shown = np.argsort(run[v.STEP])[: min(most, np.count_nonzero(side))]
    shown = shown[np.argsort(risks[shown] == "lower", kind="stable")]
    ax, has_frequencies = _taxon_axes(run, shown, ax), v.FREQUENCY_HIGHER in run
    for risk, sign, colour, frequency in _SIDES:
        if len(rows := np.flatnonzero(risks[shown] == risk)):
            count = np.sum(run[v.TAXON_SIDE] == side[shown[rows[0]]])
            length = run[frequency][shown[rows]] if has_frequencies else 1 / count
            ax.barh(rows, sign * length, color=colour, label=f"{risk.capitalize()} risk ({count})")
    if has_frequencies:
        ax.set(xlabel="Share of half-samples that select it", xlim=(-1, 1))
    else:
        ax.set_xlabel("Weight in the balance")
    if len(shown):
        ax.legend(frameon=False, fontsize="small", loc="upper left")
    first = f"the first {len(shown)} of " if len(shown) < size else ""
    set_title(ax, run, f"The authors' selection: {first}{size} taxa in the balance")
    return ax


def _taxon_axes(run: Run, shown: Ints, ax: "Axes | None") -> "Axes":
    """A row per taxon, for bars that go left or right."""
    ax = axes(ax, (8.0, 1.8 + 0.24 * max(len(shown), 3)))
    names = feature_labels(run.adata, shown, run.label)
    ax.set_yticks(range(len(shown)), [literal(name, 44) for name in names], fontsize="small")
    ax.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    ax.axvline(0, color=DARK_GREY, linewidth=0.8)
    ax.xaxis.set_major_formatter(lambda x, _: f"{abs(x):.2g}")
    return ax


@public
def survbal_path(
    data: Container, *, key: str | None = None, mod: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """What the size rule saw at each size: the Wald p-value, or the cross-validated likelihood."""
    run = balance_run(data, key, mod)
    ax = axes(ax)
    if v.CV_SIZE in run:
        size, gain, error = run[v.CV_SIZE], run[v.CV_GAIN], run[v.CV_GAIN_SE]
        ax.errorbar(size, gain, error, color=BLUE, ecolor=GREY, marker="o", markersize=4)
        ax.set_ylabel("Held-out log-likelihood gain\n(± SE of the gap to the best)")
    else:
        path = path_table(run).iloc[1:]
        height = -wald_log_pvalue(path["z"]) / np.log(10)
        ax.plot(path.index, height, color=GREY, zorder=1)
        ax.scatter(path.index, height, s=18, c=np.where(path["selected"], BLUE, GREY))
        ax.set_ylabel("−log₁₀ Wald p (post-selection)")
    ax.axvline(run[v.SIZE], color=RED, linestyle="--", label=f"Chosen: {run[v.SIZE]} taxa")
    ax.locator_params(axis="x", integer=True)
    ax.set_xlabel("Taxa in the balance")
    ax.legend(frameon=False)
    set_title(ax, run, "Path of the authors' search")
    return ax


@public
def survbal_null(
    data: Container, *, key: str | None = None, mod: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The evidence for any association, against the evidence in permuted data."""
    run = balance_run(data, key, mod)
    if v.NULL_STATISTIC not in run:
        raise InputError(
            f"The run {run.key!r} has no permutations.",
            ("Run it with ", Argument("n_permutations", 999, of="tl.survbal"), "."),
        )
    ax, null, observed = axes(ax), run[v.NULL_STATISTIC], run[v.STATISTIC]
    label = "Wald |z| of the selected balance"
    if has_signature(run):
        null, observed = np.log10(null), np.log10(observed)
        label = "Evidence (log₁₀ of the summed reciprocal ranks)"
    ax.hist(null, bins=30, color=GREY, label=f"{len(null):,} permutations")
    ax.axvline(observed, ymax=0.8, color=RED, label="Observed")
    ax.margins(y=0.25)  # room for the legend
    ax.set(xlabel=label, ylabel="Permutations")
    ax.legend(frameon=False)
    set_title(ax, run, "The data against chance")
    return ax
