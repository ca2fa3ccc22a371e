"""`netconv score`"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from netconv.catalog.locating import Place
from netconv.cli import common, terminal

if TYPE_CHECKING:
    from netconv.scoring.figures import Group, Grouping, Score

_FIGURES = ("top-1", "95% interval", "top-3", "mean log-probability")


def _parse_ratings(context: click.Context, parameter: click.Parameter, text: str | None) -> list[float]:
    if re.search(r"(^|,)\s*[1-9],\d{3}\b", text or ""):
        raise click.BadParameter(f"commas part the ratings in {text!r}, so write 1500 and not 1,500")
    try:
        ratings = [] if text is None else list(map(float, text.split(",")))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number, or numbers with commas between them") from None
    return [int(x) if x.is_integer() else x for x in ratings]


@common.command(
    "score",
    """netconv score maia-*.pb.gz --positions games.pgn --player "Tal, Mihail"
    netconv score maia3-5m --positions games.pgn --player Ann --rating 1100,1500,1900
    netconv score maia-1100 maia-1900 --positions lichess.pgn.zst --by rating --plot curves.png
    netconv score net.pb.gz net.onnx --positions puzzles.csv""",
)
@click.argument("models", metavar="NET|MODEL...", nargs=-1, required=True, type=common.NET)
@common.games_option("A PGN, an EPD suite or Lichess's puzzles; - is standard input. It may be repeated.")
@common.players_option("Count only this player's moves. Repeat it for more accounts.")
@click.option("--from-ply", type=int, default=0, metavar="N", help="Leave out each game's first N plies.")
@click.option("--min-clock", type=float, metavar="SECONDS", help="End a game when a player has less time.")
@click.option(
    "--rating",
    "ratings",
    callback=_parse_ratings,
    metavar="N[,N...]",
    help="Score a Maia-3 at each of these ratings.  [default: each game's own]",
)
@click.option(
    "--by", type=click.Choice(["rating", "ply"]), help="Add the figures of each 100 points, or each 10 plies."
)
@click.option("--csv", type=common.PATH, metavar="FILE", help="Write a row for each move.")
@click.option("--plot", type=common.PATH, metavar="FILE", help="Draw the groups of --by, as PNG, SVG or PDF.")
@click.option("--force", is_flag=True, help="Replace a --csv or --plot file that netconv did not write.")
@common.head_options
@common.input_format_option
@common.json_option("Print one line of JSON for each model and rating.")
def score(
    models: tuple[Place, ...],
    positions: tuple[Path, ...],
    players: tuple[str, ...],
    from_ply: int,
    min_clock: float | None,
    policy_head: str | None,
    value_head: str | None,
    input_format: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare how well nets predict the moves of games, or solve puzzles.

    Maia's papers measure with --from-ply 10 --min-clock 30. A folder stands for the nets in it."""
    from netconv.formats.folders import with_nets_of_folders
    from netconv.games.selection import Selection
    from netconv.output.plots import require_plottable
    from netconv.scoring.guesses import open_model
    from netconv.scoring.score import grouping_for
    from netconv.scoring.score import score as score_models

    selection = Selection(players, from_ply, min_clock)
    if options["plot"]:
        require_plottable(options["plot"])
    with common.showing_progress(only="positions"):
        opened = [open_model(x, input_format, policy_head, value_head) for x in with_nets_of_folders(models)]
        scores = score_models(opened, positions, selection, common.on_fault, **options)
    if as_json:
        for own in scores:
            terminal.say_json(own.to_json())
    elif scores[0].puzzles:
        _print_puzzles(scores)
    else:
        if grouping := grouping_for(options["by"], options["plot"]):
            _print_groups(scores, grouping)
        _print_games(scores, "player's" if players else "players'")


def _print_puzzles(scores: "list[Score]") -> None:
    rows = [
        (f"{x.solved:,} of {x.puzzles:,}", f"{(x.solved or 0) / (x.puzzles or 1):.1%}", x.name)
        for x in scores
    ]
    terminal.say_table([("solved", "", "model"), *rows])
    _print_best(scores, "solves the most")


def _print_groups(scores: "list[Score]", grouping: "Grouping") -> None:
    rows: list[tuple[str, ...]] = [(grouping.title, "games", "moves", *_FIGURES, "95% interval", "model")]
    for groups in zip(*(x.groups or () for x in scores), strict=True):
        start = groups[0].from_
        band = "unrated" if start is None else f"{start} to {start + grouping.width - 1}"
        for x, own in zip(groups, scores, strict=True):
            interval = _range(x.mean_log_probability_interval, ".3f")
            rows.append((band, f"{x.games:,}", f"{x.moves:,}", *_figures(x), interval, own.name))
    terminal.say_table(rows)
    terminal.say("")


def _print_games(scores: "list[Score]", whose: str) -> None:
    first = scores[0]
    terminal.say(f"{first.moves:,} move(s) of {first.games:,} game(s)")
    if len(scores) == 1:
        terminal.say_table([(*_FIGURES, "model"), (*_figures(first), first.name)])
    else:
        rows = [(*_figures(x), _behind(x), x.name) for x in scores]
        terminal.say_table([(*_FIGURES, "behind the best", "model"), *rows])
    _print_best(scores, "fits best, by log-probability")
    if first.mean_rating:
        terminal.say(f"The {whose} own mean rating is {first.mean_rating:.0f}.")


def _print_best(scores: "list[Score]", praise: str) -> None:
    near = ", ".join(x.name for x in scores if x.fit == "within noise")
    others = f"Within the noise of it: {near}." if near else "Its lead is more than noise."
    for best in (x for x in scores if x.fit == "best"):
        terminal.say(f"{best.name} {praise}. {others}")


def _figures(x: "Score | Group") -> tuple[str, ...]:
    return (
        f"{x.top_1:.1%}",
        _range(x.top_1_interval, ".1%"),
        f"{x.top_3:.1%}",
        f"{x.mean_log_probability:.3f}",
    )


def _behind(x: "Score") -> str:
    return "-" if x.behind_best is None else f"{x.behind_best:.3f} ({_range(x.behind_best_interval, '.3f')})"


def _range(interval: tuple[float, float] | None, form: str) -> str:
    return " to ".join(format(end, form) for end in interval) if interval else "-"
