"""The names, colours and axes that the figures of bounds share."""

from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter

from calibound.plots.style import COLOURS


class Series(NamedTuple):
    label: str
    colour: str
    marker: str


SERIES = {
    "theorem1": Series("Theorem 1", COLOURS[3], "s"),
    "sharpened": Series("Sharpened Theorem 1", COLOURS[2], "D"),
    "ratio": Series("Ratio bound", COLOURS[0], "P"),
    "compression": Series("Sample compression", COLOURS[0], "P"),
    "exact": Series("Exact held-out interval", COLOURS[1], "v"),
    "lower": Series("Lower bound for any method", COLOURS[7], "_"),
    "measured": Series("Measured", COLOURS[6], "o"),
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _tick(value: float, _: int) -> str:
    if 1e-3 <= value < 1e4:
        return f"{value:,.6g}"
    digits, exponent = f"{value:.0e}".split("e")
    power = f"10{str(int(exponent)).translate(_RAISED)}"
    return power if digits == "1" else f"{digits}·{power}"


def log_axis(axes: Axes, which: str) -> None:
    """Make the axes named in `which` logarithmic, with ticks that need no mathtext."""
    for name in which:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        axis.set_major_formatter(FuncFormatter(_tick))
        axis.set_minor_formatter(NullFormatter())


def shade_vacuous(axes: Axes) -> None:
    """Shade epsilon of 1 and more, where a bound says nothing."""
    top = axes.get_ylim()[1]
    axes.axhspan(1, max(top, 1), color="0.93", zorder=0, linewidth=0, label="Vacuous (1 or more)")
    axes.set_ylim(top=top)
