"""`netconv eval`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from netconv.cli import terminal
from netconv.cli.common import (
    PATH,
    command,
    head_options,
    json_option,
    positions_option,
    showing_progress,
    speed_up_coremltools,
)
from netconv.errors import OptionError, about
from netconv.formats.options import input_format_flag

if TYPE_CHECKING:
    import chess

    from netconv.verification.evaluation import Evaluation

_BEST_MOVES = 5


@command(
    "eval",
    """netconv eval maia-1100.pb.gz --moves "e4 e5 Nf3"
    netconv eval maia-1100.pb.gz.mlpackage --fen "8/8/8/4k3/8/8/4P3/4K3 w - - 0 1"
    netconv eval net.onnx --positions games.pgn --json""",
)
@click.argument("model", metavar="NET|MODEL", type=PATH)
@click.option("--fen", metavar="FEN", help="The position.  [default: the starting position]")
@click.option("--moves", metavar="MOVES", help="Moves to play from there, in UCI or SAN.")
@positions_option
@head_options
@json_option("Print one line of JSON for each position, with all legal moves.")
def evaluate(
    model: Path,
    fen: str | None,
    moves: str | None,
    positions: Path | None,
    policy_head: str | None,
    value_head: str | None,
    input_format: int | None,
    as_json: bool,
) -> None:
    """Show what a net or a model makes of positions."""
    from netconv.chess.notation import parse_position, play
    from netconv.chess.positions import read_boards
    from netconv.formats.opening import open_source
    from netconv.verification.evaluation import evaluate as evaluate_boards

    if positions and (fen is not None or moves is not None):
        raise OptionError("--positions does not go with --fen or --moves")
    with about("--fen"):
        start = parse_position("startpos" if fen is None else fen)
    with about("--moves"):
        play(start, moves or "")

    speed_up_coremltools()
    with showing_progress(
        only="positions" if positions else None, enabled=not (positions and sys.stdout.isatty())
    ):
        boards = read_boards(positions) if positions else [start]
        source = open_source(model, policy_head, value_head)
        with about(model):
            source.runnable.metadata.require_heads(policy_head, value_head)
        results = evaluate_boards(source, boards, input_format)
        for index, (board, evaluation) in enumerate(results):
            if as_json:
                terminal.say_json(evaluation.to_json())
            else:
                terminal.say(*([""] if index else []), *_picture(board, evaluation))


evaluate.params.insert(-2, input_format_flag())


def _picture(board: "chess.Board", evaluation: "Evaluation") -> list[str]:
    """The board, with the results beside it."""
    side = "White" if board.turn else "Black"
    facts = [f"{side} to move" if evaluation.moves else "Checkmate" if board.is_check() else "Stalemate"]
    if evaluation.wdl:
        facts.append("win {:.1%}  draw {:.1%}  loss {:.1%}".format(*evaluation.wdl))
    else:
        facts.append(f"value {evaluation.value:+.3f}")
    if evaluation.moves_left is not None:
        facts.append(f"moves left: {evaluation.moves_left:.0f} plies")
    facts.append("")
    for move in evaluation.moves[:_BEST_MOVES]:
        facts.append(f"{board.san(board.parse_uci(move.uci)):<7} {move.uci:<6}{move.probability:6.1%}")

    ranks = [f"{8 - index}  {rank}" for index, rank in enumerate(str(board).splitlines())]
    rows = [*ranks, "   a b c d e f g h"]
    facts += [""] * (len(rows) - len(facts))
    return [evaluation.fen, *(f"{row}    {fact}".rstrip() for row, fact in zip(rows, facts, strict=True))]
