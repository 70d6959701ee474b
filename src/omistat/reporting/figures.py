"""Draw a run's plots as pictures, for the screen and for a paper."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from omistat_containers.errors import InputError
from omistat_containers.runs import Run
from omistat_methods.common.method import Plot

_DOTS_PER_INCH, _SCREEN_PIXELS_PER_INCH = 150, 88
_PRINT_DOTS_PER_INCH = 300  # for clouds of points, which stay a picture in SVG and PDF
_MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Figure:
    """A drawn plot."""

    name: str
    caption: str
    files: Mapping[str, bytes]
    """By suffix."""
    width: int
    """In screen pixels, so that text has one size in every figure."""

    def uri(self, suffix: str) -> str:
        """The file itself, as an address in a page."""
        return f"data:{_MEDIA_TYPES[suffix]};base64,{base64.b64encode(self.files[suffix]).decode()}"


def draw(run: Run, plots: Sequence[Plot], suffixes: Sequence[str]) -> list[Figure]:
    """Draw without showing, and leave the user's open figures alone."""
    from matplotlib import pyplot

    figures, users_own = [], set(pyplot.get_fignums())
    for plot in plots:
        try:
            with pyplot.ioff():
                figure = run.call(plot.function, **plot.keywords).figure
            files = {}
            for suffix in suffixes:
                dots = _DOTS_PER_INCH if suffix == "png" else _PRINT_DOTS_PER_INCH
                with pyplot.rc_context({"svg.hashsalt": "omistat"}), io.BytesIO() as file:
                    figure.savefig(file, format=suffix, dpi=dots, metadata=_UNDATED[suffix])
                    files[suffix] = file.getvalue()
                figure.set_layout_engine("none")  # it is laid out now, which is most of the work
            width = round(figure.get_figwidth() * _SCREEN_PIXELS_PER_INCH)
            figures.append(Figure(plot.function.__name__, plot.caption, files, width))
        except InputError:  # this run has nothing for the plot, such as no factors
            continue
        finally:
            for number in set(pyplot.get_fignums()) - users_own:
                pyplot.close(number)
    return figures
