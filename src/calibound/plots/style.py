"""The look that all figures share, and the one way to save them."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from calibound.errors import InputError
from calibound.files import atomic
from calibound.plots.lettering import legible
from calibound.text import RAISED, quoted

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#009E73", "#E69F00", "#D55E00", "#56B4E9", "#CC79A7", "#000000", "#999999")
MARKERS = ("o", "^", "s", "v", "D", "P", "X", "*")
PAGE_WIDTH = 7.2  # inches: two columns of a paper

_SETTINGS: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "figure.constrained_layout.use": True,
    "figure.titlesize": 10,
    "figure.labelsize": 8,
    "font.size": 8,
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "svg.hashsalt": "calibound",
    "text.parse_math": False,  # a group called "$5-$10" is text
}
# Without dates, the same tables give the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    ".pdf": {"CreationDate": None},
    ".png": {},
    ".svg": {"Date": None},
}


def check_plot_name(path: Path) -> None:
    """Refuse a file name that says no format."""
    if path.suffix.lower() not in _METADATA:
        raise InputError(f"Cannot draw {quoted(path)}: end its name with {', '.join(_METADATA)}.")


@contextmanager
def drawing(*paths: Path, size: tuple[float, float]) -> Iterator[Figure]:
    """Yield a figure of `size` inches in the project's style, then save it to every path."""
    for path in paths:
        check_plot_name(path)
    with mpl.rc_context(_SETTINGS):
        figure = Figure(figsize=size)
        yield figure
        for text in figure.findobj(Text):
            text.set_text("\n".join(map(legible, text.get_text().split("\n"))))
        if len(paths) > 1 and figure.axes and (engine := figure.get_layout_engine()):
            engine.execute(figure)  # once, and not again for each file
            mpl.rcParams["figure.constrained_layout.use"] = False  # or saving would restore it
            figure.set_layout_engine(None)
        for path in paths:
            with atomic(path) as temporary:
                figure.savefig(temporary, metadata=_METADATA[path.suffix.lower()])


def footnote(figure: Figure, *notes: str) -> None:
    """Write notes below a figure, each on lines of its own."""
    figure.supxlabel("\n".join(textwrap.fill(note, 135) for note in notes), size=7, color="0.3")


def error_bars(axes: Axes, x: Any, intervals: Any, **look: Any) -> None:
    """Join some estimates, each given with its low and high end."""
    mean, low, high = np.array(intervals, float).T
    axes.errorbar(x, mean, (mean - low, high - mean), ms=3.5, lw=1.2, capsize=2, **look)


def gap_axes(axes: Axes, which: str, **labels: str) -> None:
    """Label axes whose heights are gaps, and make those in `which` logarithmic."""
    log_axis(axes, which)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.set(**labels)


def log_axis(axes: Axes, which: str) -> None:
    """Make the axes named in `which` logarithmic, with ticks that need no mathtext."""
    for name in which:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        axis.set_major_locator(_Decades(numticks=12))
        axis.set_major_formatter(FuncFormatter(_tick))
        axis.set_minor_locator(NullLocator())  # they would take most of the drawing time


def _tick(value: float, _: int) -> str:
    if 1e-5 <= round(value, 12) < 1e4:
        return f"{value:,.8f}".rstrip("0").rstrip(".")
    digits, exponent = f"{value:.0e}".split("e")
    power = f"10{str(int(exponent)).translate(RAISED)}"
    return power if digits == "1" else f"{digits}·{power}"


class _Decades(LogLocator):
    """Powers of ten, with more ticks between them on a short axis."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        steps = range(1, 10) if vmax < 4 * vmin else (1, 2, 5) if vmax < 60 * vmin else (1,)
        self.set_params(subs=steps)
        return super().tick_values(vmin, vmax)
