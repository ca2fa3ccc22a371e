"""Draws the size of models against their errors."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from netconv.comparing.row import ComparedModel
from netconv.model.budget import Budget
from netconv.output.plots import add_legend, look_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The scale is logarithmic from this share of the budget on. Smaller errors, as of float32, lie near 0.
_LINEAR_SHARE = 0.005


def draw_sizes(figure: "Figure", rows: Sequence[ComparedModel]) -> None:
    panels = [
        ("mean KL", [x.mean_kl for x in rows], Budget.max_kl),
        ("mean value error", [x.mean_value_error for x in rows], Budget.max_value_error),
    ]
    for axes, (title, errors, budget) in zip(figure.subplots(1, 2), panels, strict=True):
        series: list[tuple[Any, str]] = []
        for number, (row, error) in enumerate(zip(rows, errors, strict=True)):
            point = ((row.bytes or 0) / 1e6, math.nan if error is None else error)
            [mark] = axes.plot(*point, linestyle="none", markersize=8, clip_on=False, **look_of(number))
            series.append((mark, row.model if row.verdict == "pass" else f"{row.model} ({row.verdict})"))
        series.append((axes.axhline(budget, color="gray", linestyle="--"), "the usual budget"))
        axes.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(_LINEAR_SHARE * budget)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set(xlabel="size, MB", ylabel=title, xlim=(0, 1.03 * axes.get_xlim()[1]))
        axes.set_ylim(0, 2 * axes.get_ylim()[1])
    add_legend(figure, series)
