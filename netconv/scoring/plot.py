"""Draws the figures of groups of moves, with a line for each model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from netconv.errors import warn
from netconv.output.plots import add_legend, look_of
from netconv.scoring.figures import Group, Grouping, Score

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A group of fewer games is drawn only as a pale dot, since chance would give the line a shape.
_FEWEST_GAMES = 5


def draw_groups(figure: "Figure", scores: Sequence[Score], grouping: Grouping) -> None:
    groups = [[x for x in score.groups or () if x.from_ is not None] for score in scores]
    if not groups[0]:
        warn("the plot is empty, since no game has ratings; try --by ply")
    top_1, log_probability = figure.subplots(1, 2)
    lines = _draw(top_1, groups, "top_1", grouping)
    _draw(log_probability, groups, "mean_log_probability", grouping)
    top_1.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    top_1.set_ylabel("the move is the first choice")
    log_probability.set_ylabel("mean log-probability of the move")
    add_legend(figure, [(line, score.name) for line, score in zip(lines, scores, strict=True)])
    note = f"Bands are 95% intervals. Pale dots are groups of fewer than {_FEWEST_GAMES} games."
    figure.supxlabel(note, fontsize="small", color="dimgray")


def _draw(axes: "Axes", groups: list[list[Group]], figure: str, grouping: Grouping) -> list[Any]:
    def middles(some: list[Group]) -> list[float]:
        return [(x.from_ or 0) + grouping.width / 2 for x in some]

    lines = []
    for number, own in enumerate(groups):
        look: dict[str, Any] = look_of(number) | {"markersize": 4}
        large, small = ([x for x in own if (x.games >= _FEWEST_GAMES) == wanted] for wanted in (True, False))
        lines += axes.plot(middles(large), [getattr(x, figure) for x in large], **look)
        axes.plot(middles(small), [getattr(x, figure) for x in small], linestyle="none", alpha=0.35, **look)
        lows, highs = ([getattr(x, f"{figure}_interval")[end] for x in large] for end in (0, 1))
        axes.fill_between(middles(large), lows, highs, color=look["color"], alpha=0.12, linewidth=0)
    axes.set_xlabel(f"{grouping.title}, in bands of {grouping.width}")
    return lines
