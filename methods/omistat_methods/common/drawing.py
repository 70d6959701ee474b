"""The look that all plots share. Nothing here changes `rcParams`."""

import textwrap
from typing import TYPE_CHECKING

from omistat_containers.errors import InputError
from omistat_containers.messages import Argument

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PALETTE = (BLUE, RED, GREEN, ORANGE, "#CC79A7", "#56B4E9", "#F0E442", "#000000")
GREY, DARK_GREY = "#B0B0B0", "#555555"


def axes(ax: "Axes | None", size: tuple[float, float] = (6.4, 4.4)) -> "Axes":
    """The user's axes, or those of a new figure of `size` inches."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    elif not hasattr(ax, "spines"):
        need = f" must be one matplotlib Axes, not {type(ax).__name__}."
        raise InputError((Argument("ax", bare=True), need), argument="ax")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object, most: int | None = None) -> str:
    """A user's text as matplotlib must get it to draw it unchanged, cut to `most` characters."""
    shown = str(text)
    if most is not None and len(shown) > most:
        head = most // 2
        shown = f"{shown[:head]}…{shown[head + 1 - most :]}"  # both ends tell taxa apart
    return shown.replace("$", r"\$")


def wrapped(text: object, width: int = 64) -> str:
    """A user's text on several lines, for a title or an axis label."""
    return literal("\n".join(textwrap.fill(line, width) for line in str(text).splitlines()))
