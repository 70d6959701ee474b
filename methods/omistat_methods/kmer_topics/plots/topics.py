"""Pictures of a topic model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats, Ints
from omistat_containers.design import as_factor
from omistat_containers.errors import InputError, check_number, counted, unknown
from omistat_containers.selection import Container, as_columns, obs_column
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
from omistat_methods.kmer_topics.results.topics import (
    distinctive_words,
    fitted_run,
    topic_alignment,
    topics_df,
    topics_run,
)
from omistat_methods.kmer_topics.tool import topic_variables as v
from omistat_methods.kmer_topics.topics.anchors import ZERO_EIGENVALUE

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MOST_GROUPS, _MOST_NAMED_SAMPLES, _MOST_BARS = 40, 50, 200


@public
def topics_structure(
    data: Container,
    group: str | None = None,
    *,
    share: Literal["read", "cell"] = "read",
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Each sample's shares as a stacked bar, with similar samples side by side.

    Parameters
    ----------
    group
        A metadata column by which to group the samples.
    share
        The share of reads, or for genomes the share of cells.
    """
    run = topics_run(data, key, mod)
    shares = topics_df(data, share=share, key=run.key, mod=run.mod).dropna()
    groups = _groups(data, run.mod, group, shares.index)
    ax = axes(ax, (9, 4.4))
    colours, gap = _colours(shares.shape[1]), max(0.5, 0.015 * len(shares))
    left, centres, names = 0.0, [], []
    for name, members in groups.items():
        block = shares.iloc[members[_similar_together(shares.to_numpy()[members])]]
        edges = left + np.arange(len(block) + 1)
        heights = np.vstack([block, block.iloc[-1:]]).T
        layers = ax.stackplot(edges, heights, colors=colours, step="post", linewidth=0)
        if group is None and len(block) <= _MOST_NAMED_SAMPLES:
            centres, names = list(edges[:-1] + 0.5), list(block.index)
        elif group is not None:
            centres.append(edges.mean())
            names.append(name)
        left = edges[-1] + gap
    labels = [literal(name, 24) for name in names]
    crowded = len(labels) * max(map(len, labels), default=0) > 70
    ax.set_xticks(centres, labels, rotation=90 * crowded, fontsize=7 if len(labels) > 20 else None)
    ax.set(xlim=(0, left - gap), ylim=(0, 1), ylabel=f"Share of {share}s")
    ax.set_xlabel("Samples" if group is None else wrapped(group))
    ax.legend(
        layers[::-1],
        list(shares)[::-1],
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=-(-len(layers) // 20),
        fontsize=8,
        frameon=False,
    )
    return ax


def _groups(
    data: Container, mod: str | None, group: str | None, samples: pd.Index
) -> dict[str, Ints]:
    if group is None:
        return {"": np.arange(len(samples))}
    values = as_factor(obs_column(data, mod, group).loc[samples]).cat
    if len(values.categories) > _MOST_GROUPS:
        raise InputError(
            f"Column {group!r} has {len(values.categories):,} values, and at most {_MOST_GROUPS} "
            "groups can be drawn.",
            "Bin it, or choose another column.",
            column=group,
        )
    names = dict(enumerate(values.categories)) | {-1: "(missing)"}
    groups = {name: np.flatnonzero(values.codes == code) for code, name in names.items()}
    return {name: members for name, members in groups.items() if len(members)}


def _similar_together(shares: Floats) -> Ints:
    """An order of samples: by their largest topic, then by its share."""
    return np.lexsort((-shares.max(axis=1), shares.argmax(axis=1)))


def _colours(n_topics: int) -> list[Any]:
    from matplotlib import colormaps

    if n_topics <= len(PALETTE):
        return list(PALETTE[:n_topics])
    paired = [*range(0, 20, 2), *range(1, 20, 2)]
    colours = [colormaps[name](i) for name in ("tab20", "tab20b", "tab20c") for i in paired]
    return [colours[topic % len(colours)] for topic in range(n_topics)]


@public
def topics_spectrum(
    data: Container, *, key: str | None = None, mod: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The evidence for the number of topics.

    For exact genomes, the table's eigenvalues against the noise threshold: each genome lifts one
    above it. For genomes with strains, how far each one's depths are from the most similar
    genome's: any closer than the line would have been one topic. For a general model that chose its
    number, the held-out likelihood of each candidate, and the standard error of its difference from
    the best. Otherwise the eigenvalues alone.
    """
    run = fitted_run(data, key, mod)
    n_topics, ax = run[v.N_TOPICS], axes(ax)
    if v.HELD_OUT in run:
        ax.errorbar(run[v.CANDIDATE], run[v.HELD_OUT], run[v.HELD_OUT_ERROR], color=BLUE, fmt="o-")
        ax.axvline(n_topics, color=RED, linestyle="--", label=f"Chosen: {n_topics}")
        ax.set(xlabel="Number of topics", ylabel="Held-out log-likelihood per count")
    elif v.SEPARATION in run:
        found = counted(n_topics, "genome")
        ax.plot(
            1 + np.arange(n_topics), run[v.SEPARATION], "o", color=BLUE, markersize=5, label=found
        )
        ax.axhline(run[v.LEAST_SEPARATION], color=RED, linestyle="--", label="Would be one genome")
        ax.set(
            xlabel="Topic", ylabel="Distance to the most similar (RMS log ratio)", ylim=(0, None)
        )
    else:
        values = run[v.SPECTRUM][: max(50, 3 * n_topics)]
        values = values[values > ZERO_EIGENVALUE]
        ranks = 1 + np.arange(len(values))
        fitted = counted(n_topics, "topic")
        ax.plot(ranks[:n_topics], values[:n_topics], "o", color=BLUE, markersize=5, label=fitted)
        ax.plot(
            ranks[n_topics:], values[n_topics:], "o", color=GREY, markersize=4, label="Not used"
        )
        if v.THRESHOLD in run:
            ax.axhline(run[v.THRESHOLD], color=RED, linestyle="--", label="Noise threshold")
        ax.set(xlabel="Component", ylabel="Eigenvalue ÷ sampling noise", yscale="log")
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False, loc="lower right" if v.HELD_OUT in run else "best")
    return ax


@public
def topics_trace(
    data: Container, *, key: str | None = None, mod: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The log-likelihood through the fit, less its highest value.

    A general model should level off. That of genomes need not rise: rounding to copy numbers
    gives up likelihood that only fitted noise.
    """
    run = fitted_run(data, key, mod)
    ax, trace = axes(ax), run[v.TRACE] - run[v.TRACE].max()
    steps = 1 + np.arange(len(trace))
    ax.plot(steps, trace, color=GREY, linewidth=1)
    for stage, colour in zip(dict.fromkeys(run[v.STAGE]), PALETTE, strict=False):
        within = run[v.STAGE] == stage
        ax.plot(steps[within], trace[within], "o", color=colour, markersize=4, label=stage)
    ax.set(xlabel="Step", ylabel="Log-likelihood below the highest")
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False, loc="lower right")
    return ax


@public
def topics_words(
    data: Container,
    n_features: int | None = None,
    *,
    topics: str | Sequence[str] | None = None,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Each topic's most distinctive features: their probability there, and at most elsewhere.

    Parameters
    ----------
    n_features
        Features for each topic. By default up to 8, as many as fit.
    topics
        The topics to show, such as `["topic_1"]`. By default the first 40.
    """
    run = fitted_run(data, key, mod, label)
    colours = dict(zip(run[v.TOPIC], _colours(run[v.N_TOPICS]), strict=True))
    shown = as_columns(topics) or list(colours)[:40]
    for topic in shown:
        if topic not in colours:
            raise unknown("topic", topic, colours)
    if n_features is None:
        n_features = int(np.clip(40 // len(shown), 1, 8))
    check_number("n_features", n_features, 1, max(1, _MOST_BARS // len(shown)), whole=True)
    words = distinctive_words(run, n_features)
    words = words[words["topic"].isin(shown)]
    first = ~words["topic"].duplicated().to_numpy()
    rows = np.arange(len(words)) + 0.5 * np.cumsum(first)
    ax = axes(ax, (7.5, 1.2 + 0.17 * (len(words) + 0.5 * len(shown))))
    ax.barh(rows, words["probability"], color=[colours[topic] for topic in words["topic"]])
    elsewhere = "Highest in another topic"
    ax.plot(words["probability_elsewhere"], rows, "k|", label=elsewhere, clip_on=False)
    ax.set_yticks(rows, [literal(name, 44) for name in words["label"]], fontsize=8)
    names = ax.secondary_yaxis("right")
    names.set_yticks(rows[first], list(words["topic"][first]), fontsize=9)
    ax.set(xlabel="Probability in the topic", ylim=(rows.max(initial=0) + 1, -0.5))
    ax.locator_params(axis="x", nbins=5)
    ax.legend(frameon=False, fontsize=8, loc="lower right", bbox_to_anchor=(1, 1))
    return ax


@public
def topics_alignment(
    data: Container,
    keys: Sequence[str] | None = None,
    *,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Topics of several runs side by side, joined by bands as wide as the samples they share.

    A topic that lasts keeps its colour. Surplus topics draw on many others at once.

    Parameters
    ----------
    keys
        The runs to compare, in order. By default every topic run, by its number of topics.
    """
    links = topic_alignment(data, keys, mod=mod)
    steps = [step for _, step in links.groupby("source_key", sort=False)]
    ax = axes(ax, (3 + 1.2 * len(steps), 5))
    sizes = steps[0].groupby("source", sort=False)["weight"].sum()
    palette = _colours(len(sizes) + int(links.groupby("target_key")["target"].nunique().sum()))
    unused = iter(palette[len(sizes) :])
    colours = dict(zip(sizes.index, palette, strict=False))
    bottoms = _stack(ax, 0, sizes, colours)
    along = np.linspace(0, 1, 30)
    ease = (1 - np.cos(np.pi * along)) / 2
    for column, step in enumerate(steps):
        weights = step.pivot(index="source", columns="target", values="weight").loc[bottoms.index]
        order = (bottoms @ weights / weights.sum()).sort_values(kind="stable").index
        weights = weights[order]
        heirs = {t: s for s, t in weights.idxmax(axis=1).items() if weights[t].idxmax() == s}
        next_colours = {t: colours[heirs[t]] if t in heirs else next(unused) for t in order}
        next_bottoms = _stack(ax, column + 1, weights.sum(), next_colours)
        starts = (weights.cumsum(axis=1) - weights).add(bottoms, axis=0)
        ends = weights.cumsum() - weights + next_bottoms
        for link in step[step["weight"] > 1e-3].itertuples():
            pair = link.source, link.target
            low = starts.loc[pair] + ease * (ends.loc[pair] - starts.loc[pair])
            look = {"color": colours[link.source], "alpha": 0.1 + 0.6 * link.backward, "lw": 0}
            ax.fill_between(column + 0.08 + 0.84 * along, low, low + link.weight, **look)
        bottoms, colours = next_bottoms, next_colours
    names = [links["source_key"].iloc[0], *links["target_key"].unique()]
    ax.set_xticks(range(len(names)), [literal(name, 16) for name in names])
    ax.set(xlabel="Run", ylabel="Topics, by mean share", yticks=[])
    return ax


def _stack(ax: "Axes", column: int, sizes: pd.Series, colours: dict[str, Any]) -> pd.Series:
    """Draw one run's topics as a column of numbered blocks. Returns their lower edges."""
    bottoms = sizes.cumsum() - sizes + np.linspace(0, 0.15, len(sizes))
    ax.bar(column, sizes, 0.16, bottoms, color=[colours[topic] for topic in sizes.index], zorder=2)
    for topic, middle in (bottoms + sizes / 2).items():
        box = {"color": "white", "alpha": 0.7, "pad": 1, "lw": 0}
        look: dict[str, Any] = {"ha": "center", "va": "center", "color": DARK_GREY, "size": 7}
        ax.text(column, middle, topic.removeprefix("topic_"), bbox=box, **look)
    return bottoms
