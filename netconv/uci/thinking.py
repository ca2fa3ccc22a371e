"""Turns a position into a move and the `info` lines that explain it."""

import math
from collections.abc import Collection, Sequence

import chess

from netconv.games.history import snapshot
from netconv.games.ratings import NO_RATINGS, Ratings
from netconv.inference.model import Model
from netconv.inference.prediction import BatchResult
from netconv.uci.options import Options


def think(
    model: Model, board: chess.Board, among: Collection[chess.Move], options: Options, draws: bool
) -> tuple[str, list[str]]:
    """The position must have a legal move. If `among` is empty, any of them may be played."""
    ratings = options.ratings if model.takes_ratings else NO_RATINGS
    result = model.run(model.encode([board], ratings))
    # For one position, plain Python is faster than NumPy.
    policy = result.outputs.policy[0]
    legal = [
        (policy.item(i), move)
        for move, i in result.batch.legal_moves[0].items()
        if not among or move in among
    ]
    logits, ranked = zip(*sorted(legal, key=lambda pair: -pair[0]), strict=True)
    chosen = ranked[options.draw.choose(logits, options.generator) if draws else 0]

    lines, shows_wdl = int(options["MultiPV"]), bool(options["UCI_ShowWDL"])
    if lines == 1:
        shown, scores = [chosen], [_score(result, 0, shows_wdl, side=1)]
    else:  # The net values positions and not moves, so each line is scored by the position after its move.
        shown = list(ranked[:lines])
        after = model.run(model.encode(_after_each(board, shown), Ratings(ratings.opponent, ratings.mover)))
        scores = [_score(after, row, shows_wdl, side=-1) for row in range(len(shown))]

    def spelled(move: chess.Move) -> str:
        return board.uci(move, chess960=board.chess960 or bool(options["UCI_Chess960"]))

    return spelled(chosen), [
        f"info depth 1 nodes 1 multipv {rank} score {score} pv {spelled(move)}"
        for rank, (move, score) in enumerate(zip(shown, scores, strict=True), start=1)
    ]


def _after_each(board: chess.Board, moves: Sequence[chess.Move]) -> list[chess.Board]:
    boards = [snapshot(board) for _ in moves]
    for after, move in zip(boards, moves, strict=True):
        after.push(move)
    return boards


def _score(result: BatchResult, row: int, shows_wdl: bool, side: int) -> str:
    """`side` is 1 for the view of the position's side to move, and -1 for the other's."""
    # Only where the game is over does the result differ from the model's own, which is faster to get.
    is_over = not result.batch.legal_moves[row]
    chances = (result.wdl_or_value if is_over else result.outputs.value)[row].tolist()
    has_wdl = len(chances) == 3
    value = min(max(side * (chances[0] - (chances[2] if has_wdl else 0)), -1), 1)
    score = f"cp {round(90 * math.tan(1.5637541897 * value))}"  # This is Lc0's scale, up to 12,780.
    if is_over and result.batch.boards[row].is_check():
        score = "mate 1"
    return f"{score} wdl {_per_mille(chances[::side])}" if shows_wdl and has_wdl else score


def _per_mille(wdl: list[float]) -> str:
    """The three numbers add up to 1000."""
    win, not_lost = (min(round(1000 * x), 1000) for x in (wdl[0], wdl[0] + wdl[1]))
    return f"{win} {not_lost - win} {1000 - not_lost}"
