"""Times a move of `netconv uci` over its pipes, beside bare ONNX Runtime on that position's ready planes."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import chess

import netconv
from netconv.support import frameworks
from netconv.support.cores import cores

onnxruntime = frameworks.load("onnxruntime")  # Importing netconv first turns its telemetry off.
GAMES, MOST_PLIES = 5, 120


def engine_seconds(net: Path) -> tuple[list[float], list[chess.Board]]:
    """The engine plays itself. A move lasts from `position`, with the whole game, until `bestmove`."""
    command = [sys.executable, "-m", "netconv", "uci", str(net)]
    seconds, boards = [], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as engine:

        def ask(text: str, answer: str) -> str:
            assert engine.stdin and engine.stdout
            print(text, file=engine.stdin, flush=True)
            return next(line for line in engine.stdout if line.startswith(answer))

        ask("setoption name Seed value 1\nisready", "readyok")
        for _ in range(GAMES):
            board = chess.Board()
            while not board.is_game_over() and board.ply() < MOST_PLIES:
                text = f"position startpos moves {' '.join(move.uci() for move in board.move_stack)}\ngo"
                start = time.perf_counter()
                answer = ask(text, "bestmove")
                seconds.append(time.perf_counter() - start)
                boards.append(board.copy())
                board.push_uci(answer.split()[1])
    return seconds, boards


def model_seconds(net: Path, boards: list[chess.Board]) -> list[float]:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = cores()
    with tempfile.TemporaryDirectory() as folder:
        session = onnxruntime.InferenceSession(netconv.to_onnx(net, folder, verify=False).path, settings)
    seconds, input_format = [], netconv.load(net).input_format
    for planes in [netconv.encode(board, input_format)[None] for board in boards]:
        start = time.perf_counter()
        session.run(None, {"input_planes": planes})
        seconds.append(time.perf_counter() - start)
    return seconds


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        moves, positions = engine_seconds(path)
        move, model = (1000 * statistics.median(x) for x in (moves, model_seconds(path, positions)))
        print(
            f"| {path.name.partition('.')[0]} | {model:.2f} | {move:.2f} | {move / model:.2f} |", flush=True
        )
