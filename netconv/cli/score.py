"""`netconv score`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from netconv.catalog.locating import Place
from netconv.cli import terminal
from netconv.cli.common import (
    NET,
    PATH,
    command,
    head_options,
    input_format_option,
    json_option,
    reporting_faults,
    showing_progress,
    speed_up_coremltools,
)

if TYPE_CHECKING:
    from netconv.scoring.score import Lead, Score


@command(
    "score",
    """netconv score maia-*.pb.gz --positions games.pgn --player "Tal, Mihail"
    netconv score maia3-5m.pt --positions lichess.pgn.zst --from-ply 10 --min-clock 30
    netconv score net.pb.gz net.onnx --positions puzzles.csv""",
)
@click.argument("models", metavar="NET|MODEL...", nargs=-1, required=True, type=NET)
@click.option(
    "--positions",
    type=PATH,
    multiple=True,
    required=True,
    metavar="FILE",
    help="A PGN, an EPD suite or Lichess's puzzles; - is standard input. It may be repeated.",
)
@click.option(
    "--player",
    "players",
    multiple=True,
    metavar="NAME",
    help="Count only this player's moves. Repeat it for more accounts.",
)
@click.option("--from-ply", type=int, default=0, metavar="N", help="Leave out each game's first N plies.")
@click.option("--min-clock", type=float, metavar="SECONDS", help="End a game when a player has less time.")
@click.option(
    "--rating", type=float, metavar="N", help="The rating that a Maia-3 plays at.  [default: each game's own]"
)
@click.option("--csv", type=PATH, metavar="FILE", help="Write a row for each move.")
@click.option("--force", is_flag=True, help="Replace a --csv file that netconv did not write.")
@head_options
@input_format_option
@json_option("Print one line of JSON for each model.")
def score(
    models: tuple[Place, ...],
    positions: tuple[Path, ...],
    players: tuple[str, ...],
    from_ply: int,
    min_clock: float | None,
    rating: float | None,
    csv: Path | None,
    force: bool,
    policy_head: str | None,
    value_head: str | None,
    input_format: int | None,
    as_json: bool,
) -> None:
    """Compare how well nets predict the moves of games, or solve puzzles.

    Maia's papers measure with --from-ply 10 --min-clock 30. A folder stands for the nets in it."""
    from netconv.formats.folders import with_nets_of_folders
    from netconv.games.selection import Selection
    from netconv.scoring.guesses import open_model
    from netconv.scoring.score import score as score_models

    selection = Selection(players, from_ply, min_clock, rating)
    speed_up_coremltools()
    with reporting_faults() as on_fault:
        with showing_progress(only="positions"):
            opened = [
                open_model(x, input_format, policy_head, value_head) for x in with_nets_of_folders(models)
            ]
            scores, lead = score_models(opened, positions, selection, on_fault, csv, force)
        if as_json:
            for own in scores:
                terminal.say_json(own.to_json())
        else:
            _print(scores, lead)


def _print(scores: "list[Score]", lead: "Lead | None") -> None:
    first = scores[0]
    if first.puzzles:
        rows = [("solved", "", "model")]
        rows += [
            (f"{x.solved:,} of {x.puzzles:,}", f"{(x.solved or 0) / first.puzzles:.1%}", x.model)
            for x in scores
        ]
        terminal.say_table(rows)
    else:
        terminal.say(f"{first.moves:,} move(s) of {first.games:,} game(s)")
        terminal.say_table(
            [("top-1", "95% interval", "top-3", "mean log-probability", "model"), *map(_row, scores)]
        )
    if lead:
        terminal.say(_verdict(lead))


def _row(x: "Score") -> tuple[str, ...]:
    interval = "{:.1%} to {:.1%}".format(*x.top_1_interval or ())
    return f"{x.top_1:.1%}", interval, f"{x.top_3:.1%}", f"{x.mean_log_probability:.3f}", x.model


def _verdict(lead: "Lead") -> str:
    if not lead.size:
        return f"{lead.best} and {lead.next} fit equally well"
    low, high = (100 * end for end in lead.interval)
    interval = f" (95% interval {low:+.1f} to {high:+.1f})" if math.isfinite(low) else ""
    meaning = "is more than noise" if low > 0 else "may be noise"
    return (
        f"{lead.best} fits best. Its lead over {lead.next}, {100 * lead.size:.1f} points{interval}, {meaning}"
    )
