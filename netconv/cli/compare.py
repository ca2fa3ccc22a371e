"""`netconv compare`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from netconv.catalog.locating import Place
from netconv.cli import common, terminal

if TYPE_CHECKING:
    from netconv.comparing.row import ComparedModel

_HEADINGS = ("size", "mean KL", "value error", "same top move", "verdict", "needs", "ms", "model")


@common.command(
    "compare",
    """netconv compare maia-1100
    netconv compare maia-1100 --format onnx --batch 16 --plot sizes.png
    netconv compare net.pb.gz build/*.onnx --positions games.pgn""",
)
@click.argument("net", type=common.NET)
@click.argument("models", metavar="[MODEL...]", nargs=-1, type=common.NET)
@click.option(
    "--format",
    type=click.Choice(["coreml", "onnx"]),
    help="Without models, make the usual variants of this format.  [default: coreml]",
)
@common.positions_option
@click.option("--batch", type=int, default=1, metavar="N", help="Time batches of N positions.  [default: 1]")
@click.option("--plot", type=common.PATH, metavar="FILE", help="Draw size against error, as PNG, SVG or PDF.")
@click.option("--force", is_flag=True, help="Replace a --plot file that netconv did not write.")
@common.head_options
@common.json_option("Print one line of JSON for each model.")
def compare(
    net: Place, models: tuple[Place, ...], positions: tuple[Path, ...], as_json: bool, **options: Any
) -> None:
    """Compare the size, accuracy and speed of a net's models, to choose one.

    The verdicts and errors are those of `verify`. The exit code is 1 if a model that you named fails it."""
    from netconv.comparing.compare import compare as compare_models

    with common.showing_progress():
        rows = compare_models(net, models, positions=positions or None, on_fault=common.on_fault, **options)
    if as_json:
        for row in rows:
            terminal.say_json(row.to_json())
    else:
        _print(rows, options["batch"])
    click.get_current_context().exit(1 if models and not all(row.passed for row in rows) else 0)


def _print(rows: "list[ComparedModel]", batch: int) -> None:
    terminal.say_table([_HEADINGS, *map(_cells, rows)])
    lines = [f"{row.model}: {'; '.join(row.reasons)}" for row in rows if not row.passed]
    if any(row.milliseconds for row in rows):
        lines.append(f"The times are for {batch} position(s) on this machine.")
    if any(row.passed and not row.milliseconds for row in rows):
        lines.append("A model has no time where its runtime is simulated, as Core ML is outside macOS.")
    if faithful := [row for row in rows if row.verdict == "pass"]:
        smallest = min(faithful, key=lambda row: row.bytes or 0)
        lines.append(f"The smallest that plays like the net: {smallest.command or smallest.model}")
    terminal.say("", *lines)


def _cells(row: "ComparedModel") -> tuple[str, ...]:
    def shown(figure: float | None, form: str) -> str:
        return "-" if figure is None else format(figure, form)

    return (
        terminal.format_size(row.bytes) if row.bytes else "-",
        shown(row.mean_kl, ".1e"),
        shown(row.mean_value_error, ".1e"),
        shown(row.same_top_move, ".1%"),
        row.verdict,
        row.needs or "-",
        shown(row.milliseconds, ".2f"),
        row.command or row.model,
    )
