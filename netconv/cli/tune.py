"""`netconv tune`"""

from pathlib import Path
from typing import Any

import click

from netconv.catalog.locating import Place
from netconv.cli import common, process, terminal
from netconv.tuning.result import OPENING_PLIES, Change, Tuning

_PARTS = {"all": "all", "opening": f"before ply {OPENING_PLIES}", "later": f"from ply {OPENING_PLIES}"}
_WARNINGS = {
    "within noise": "nothing was gained beyond noise; more games may help",
    "unchanged": "nothing was gained on the held-out games, so the output has the original weights; "
    "more games or a lower --rate may help",
}


@common.command(
    "tune",
    """netconv tune maia-1500.pb.gz --positions games.pgn --player "Tal, Mihail"
    netconv tune maia-1500.pb.gz --positions club/*.pgn -o club.pb.gz""",
)
@click.argument("net", type=common.NET)
@click.argument("more_files", metavar="--positions FILE...", type=common.PATH, nargs=-1)
@common.games_option("The games, as PGN; - is standard input.", "FILE...")
@common.players_option("Learn only this player's moves. Repeat it for each account.")
@common.rating_option("The rating that a Maia-3 trains at.  [default: each game's own]")
@click.option("-o", "--output", metavar="FILE", help="The tuned net.  [default: NAME.tuned.pb.gz or .keras]")
@click.option(
    "--epochs", type=int, metavar="N", help="Passes over the games.  [default: 2; 1 from 100,000 moves on]"
)
@click.option("--rate", type=float, metavar="X", help="The highest learning rate.  [default: 0.0002]")
@click.option("--seed", type=int, default=0, metavar="N", help="The seed for shuffling.  [default: 0]")
@common.force_option
@common.quiet_option
@common.json_option("Print the result as JSON.")
def tune(
    net: Place,
    more_files: tuple[Path, ...],
    positions: tuple[Path, ...],
    players: tuple[str, ...],
    rating: float | None,
    output: str | None,
    force: bool,
    quiet: bool,
    as_json: bool,
    **recipe: Any,
) -> None:
    """Teach a net the moves of a player, or of any games."""
    from netconv.games.selection import Selection
    from netconv.tuning.training import Recipe
    from netconv.tuning.tune import tune as tune_net

    if click.get_current_context().obj == common.OWN_PROCESS:
        process.allow_gpus()
    paths, selection = [*positions, *more_files], Selection(players, rating=rating)
    with common.showing_progress(enabled=not quiet):
        tuning = tune_net(net, paths, output, selection, Recipe(**recipe), force, common.on_fault)
    if as_json:
        terminal.say_json(tuning.to_json())
    elif not quiet:
        _print(tuning)
    if tuning.verdict in _WARNINGS:
        terminal.warning(_WARNINGS[tuning.verdict])


def _print(tuning: Tuning) -> None:
    terminal.say(
        f"Trained on {tuning.training_moves:,} moves of {tuning.training_games:,} games, "
        f"and held out {tuning.held_out_games:,}:"
    )
    rows = [("Moves", "Count", "Top-1 before", "After", "Gain in points (95%)")]
    for name, part in tuning.held_out.items():
        shares = f"{part.top_1.before:.1%}", f"{part.top_1.after:.1%}"
        rows.append((_PARTS[name], f"{part.moves:,}", *shares, _gain(part.top_1, 100, 1)))
    terminal.say_table(rows, indent="  ")
    likelihood, later = tuning.held_out["all"].mean_log_probability, tuning.held_out.get("later")
    terminal.say(
        f"Mean log-probability: {likelihood.before:.3f} to {likelihood.after:.3f}, {_gain(likelihood, 1, 3)}",
        f"The value moved by {tuning.mean_value_change:.3f} on average, on a scale from -1 to 1.",
    )
    if tuning.verdict == "better" and later and not later.top_1.is_clear_gain:
        terminal.say(f"From ply {OPENING_PLIES} on, these games show no gain in top-1 beyond noise.")
    terminal.say("; ".join([f"Wrote {tuning.path} in {tuning.seconds:.0f} s", *tuning.notes]))


def _gain(change: Change, factor: int, digits: int) -> str:
    numbers = change.after - change.before, *(change.gain_interval or ())
    gain, *ends = (f"{factor * x:+.{digits}f}" for x in numbers)
    return f"{gain} ({' to '.join(ends)})" if ends else gain
