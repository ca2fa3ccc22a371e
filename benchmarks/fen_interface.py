"""Times a model with the fen interface beside the plain model, and prints rows of a table.

Usage: python benchmarks/fen_interface.py LABEL PLAIN.onnx FEN.onnx
"""

import statistics
import sys
import time
from itertools import islice
from typing import Any

import chess
import numpy as np

import netconv
from netconv.formats.onnx.fen.feed import text_inputs
from netconv.games.builtin import measuring_positions
from netconv.model.contract import CONTRACT
from netconv.model.tensor import Array
from netconv.support import frameworks

onnxruntime = frameworks.load("onnxruntime")  # Importing netconv first turns its telemetry off.
_GAMES, _ROUNDS, _CALLS_IN_A_ROW = 10, 10, 10


def ten_games() -> list[chess.Board]:
    """The time depends on how long ago the last capture or pawn move was, so one game would not do."""
    long = (board for board in measuring_positions() if len(board.move_stack) >= 80)
    return list(islice({tuple(board.move_stack[:80]): board for board in long}.values(), _GAMES))


def checked_feeds(sessions: list[Any], game: chess.Board, ply: int, fields: int) -> list[dict[str, Array]]:
    board = game.root()
    fens = [board.fen()]
    for move in game.move_stack[:ply]:
        board.push(move)
        fens.append(board.fen())
    fens = [" ".join(fen.split()[:fields]) for fen in fens]
    feeds = [{CONTRACT.planes: netconv.encode(board)[None]}, text_inputs(fens, board.legal_moves)]
    logits, probabilities = (x.run(None, feed)[0] for x, feed in zip(sessions, feeds, strict=True))
    weights = np.exp(logits[0, [netconv.move_to_index(board, move) for move in board.legal_moves]])
    np.testing.assert_allclose(probabilities, weights / weights.sum(), atol=1e-4)
    return feeds


def print_rows(label: str, models: list[str], threads: int) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise an idle model's threads spin on the cores that another one needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    sessions = [onnxruntime.InferenceSession(x, options, providers=["CPUExecutionProvider"]) for x in models]
    for case, ply, fields in (("0", 0, 6), ("80", 80, 6), ("80, without counters", 80, 4)):
        times: list[list[float]] = [[], []]
        for feeds in [checked_feeds(sessions, game, ply, fields) for game in ten_games()] * _ROUNDS:
            for session, feed, record in zip(sessions, feeds, times, strict=True):
                for _ in range(_CALLS_IN_A_ROW):
                    start = time.perf_counter()
                    session.run(None, feed)
                    record.append(time.perf_counter() - start)
        plain, with_text = (1000 * statistics.median(record) for record in times)
        print(f"| {label} | {threads} | {case} | {plain:.2f} | {with_text:.2f} | {with_text / plain:.2f} |")


if __name__ == "__main__":
    for count in (1, 2):
        print_rows(sys.argv[1], sys.argv[2:], count)
