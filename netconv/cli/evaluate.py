"""`netconv eval`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from netconv.catalog.locating import Place
from netconv.cli import common, terminal
from netconv.errors import OptionError, about

if TYPE_CHECKING:
    import chess

    from netconv.games.game import Position
    from netconv.inference.evaluation import Evaluation

_BEST_MOVES = 5


@common.command(
    "eval",
    """netconv eval maia-1100.pb.gz --moves "e4 e5 Nf3"
    netconv eval maia-1100.pb.gz.mlpackage --fen "8/8/8/4k3/8/8/4P3/4K3 w - - 0 1"
    netconv eval maia3-5m.pt --moves "e4" --rating 1200
    netconv eval net.onnx --positions games.pgn --json""",
)
@click.argument("model", metavar="NET|MODEL", type=common.NET)
@click.option("--fen", metavar="FEN", help="The position.  [default: the starting position]")
@click.option("--moves", metavar="MOVES", help="Moves to play from there, in UCI or SAN.")
@common.positions_option
@common.rating_option("The mover's rating, for a Maia-3.  [default: the file's, or 1500]")
@common.rating_option("The other side's rating.  [default: the file's, or the mover's]", "--opponent-rating")
@common.head_options
@common.input_format_option
@common.json_option("Print one line of JSON for each position, with all legal moves.")
def evaluate(
    model: Place,
    fen: str | None,
    moves: str | None,
    positions: tuple[Path, ...],
    rating: float | None,
    opponent_rating: float | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Show a net's or a model's best moves and value in positions."""
    from netconv.games.files import read_games
    from netconv.games.game import Game
    from netconv.games.notation import parse_position, play
    from netconv.games.ratings import Ratings
    from netconv.games.selection import noting_unrated
    from netconv.inference.evaluation import evaluate as evaluate_boards
    from netconv.inference.model import Model

    if positions and (fen is not None or moves is not None):
        raise OptionError("--positions cannot be combined with --fen or --moves")
    with about("--fen"):
        start = parse_position("startpos" if fen is None else fen)
    with about("--moves"):
        play(start, moves or "")

    # Results that scroll by on a terminal show the progress themselves.
    is_seen = bool(positions) and sys.stdout.isatty()
    with common.showing_progress(only="positions" if positions else None, enabled=not is_seen):
        opened = Model(model, **flags)
        games = (
            read_games(positions, common.on_fault, with_answers=False) if positions else iter([Game(start)])
        )
        if rating is None and opened.takes_ratings:
            games = noting_unrated(games)
        boards = (position for game in games for position in game.positions())
        results = evaluate_boards(opened, boards, Ratings(rating, opponent_rating))
        for index, (position, evaluation) in enumerate(results):
            if as_json:
                terminal.say_json(evaluation.to_json() | _place_in_game(position))
            else:
                terminal.say(*([""] if index else []), *_picture(position, evaluation))


def _place_in_game(position: "Position") -> dict[str, object]:
    if position.game.number is None:
        return {}
    played = position.played.uci() if position.played else None
    return {"game": position.game.number, "ply": len(position.move_stack), "played": played}


def _picture(board: "chess.Board", evaluation: "Evaluation") -> list[str]:
    """Draws the board, with the results beside it."""
    facts = ["Checkmate" if board.is_check() else "Stalemate"]
    if evaluation.moves:
        wdl, value, plies = evaluation.wdl, evaluation.value, evaluation.moves_left
        facts = [
            f"{'White' if board.turn else 'Black'} to move",
            "win {:.1%}  draw {:.1%}  loss {:.1%}".format(*wdl) if wdl else f"value {value:+.3f}",
            *([] if plies is None else [f"moves left: {plies:.0f} plies"]),
            "",
        ]
    for move in evaluation.moves[:_BEST_MOVES]:
        facts.append(f"{board.san(board.parse_uci(move.uci)):<7} {move.uci:<6}{move.probability:6.1%}")

    ranks = [f"{8 - index}  {rank}" for index, rank in enumerate(str(board).splitlines())]
    rows = [*ranks, "   a b c d e f g h"]
    facts += [""] * (len(rows) - len(facts))
    return [evaluation.fen, *(f"{row}    {fact}".rstrip() for row, fact in zip(rows, facts, strict=True))]
