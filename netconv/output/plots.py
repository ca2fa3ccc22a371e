"""Writes a plot safely. matplotlib is an extra, so it is loaded only here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netconv.errors import OptionError
from netconv.output.files import writing_file
from netconv.support import frameworks
from netconv.support.text import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".svg", ".pdf")
_MARKERS, _COLORS = "osD^vPX", 10
# Names stay text: matplotlib would otherwise read what stands between two dollar signs as a formula.
_SETTINGS = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "axes.grid": True}


def require_plottable(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise OptionError(f"--plot must name a file that ends in {' or '.join(_SUFFIXES)}, not {path}")
    frameworks.require("matplotlib")


@contextmanager
def writing_plot(path: Path, inputs: Sequence[Path | None], force: bool) -> Iterator["Figure"]:
    """Gives an empty figure, and saves it when the block ends. Whatever it refuses, it refuses at once."""
    require_plottable(path)
    matplotlib, figures = frameworks.load("matplotlib"), frameworks.load("matplotlib.figure")
    with writing_file(path, inputs, force) as new, matplotlib.rc_context(_SETTINGS):
        figure = figures.Figure(figsize=(11, 4.5), dpi=150, layout="constrained")
        yield figure
        with frameworks.quiet():
            figure.savefig(new, bbox_inches="tight")


def look_of(number: int) -> dict[str, Any]:
    """The colour and the marker of a series. The markers tell series apart without colour too."""
    return {"color": f"C{number % _COLORS}", "marker": _MARKERS[number % len(_MARKERS)]}


def add_legend(figure: "Figure", series: Sequence[tuple["Artist", str]]) -> None:
    """It stands beside the plots, and the saved image grows to hold names of any length."""
    artists, names = [artist for artist, _ in series], [printable(name) for _, name in series]
    figure.legend(artists, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
