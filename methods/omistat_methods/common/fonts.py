"""Find installed fonts for the letters that a plot's own font lacks, such as Chinese ones."""

import contextlib
import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def with_needed_fonts(ax: "Axes") -> "Axes":
    """Give each text of the figure the further fonts that it needs."""
    from matplotlib import font_manager, text

    for label in ax.figure.findobj(text.Text):
        if not (words := label.get_text()).isascii():
            own = font_manager.get_font(font_manager.findfont(label.get_fontproperties()))
            lacking = [x for x in words if x.isprintable() and not own.get_char_index(ord(x))]
            if further := [family for family in map(_family_with, lacking) if family]:
                label.set_fontfamily(list(dict.fromkeys([*label.get_fontfamily(), *further])))
    return ax


def _family_with(letter: str) -> str | None:
    return next((family for family, letters in _installed() if ord(letter) in letters), None)


@functools.cache
def _installed() -> list[tuple[str, set[int]]]:
    """The letters of each family, sans-serif ones first."""
    from matplotlib import font_manager

    manager = font_manager.fontManager
    # matplotlib's list dates from its first use, and misses fonts installed since.
    for path in {*font_manager.findSystemFonts()} - {font.fname for font in manager.ttflist}:
        with contextlib.suppress(RuntimeError, NotImplementedError):  # bitmaps, such as emoji
            manager.addfont(path)
    paths = {font.name: font.fname for font in manager.ttflist if "Last Resort" not in font.name}
    names = sorted(paths, key=lambda name: ("Sans" not in name, name))
    return [(name, set(font_manager.get_font(paths[name]).get_charmap())) for name in names]
