"""Times a move of `netconv uci` over its pipes, beside bare ONNX Runtime on that position's ready planes.

Usage: python benchmarks/uci_speed.py NET...
"""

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
GAMES, MOST_PLIES = 20, 120


def ask(engine: subprocess.Popen[str], text: str, answer: str) -> str:
    assert engine.stdin and engine.stdout
    print(text, file=engine.stdin, flush=True)
    return next(line for line in engine.stdout if line.startswith(answer))


def play_a_game(engine: subprocess.Popen[str], seconds: list[float]) -> list[chess.Board]:
    """The engine plays itself. A move lasts from `position`, with the whole game, until `bestmove`."""
    board, positions = chess.Board(), []
    while not board.is_game_over() and board.ply() < MOST_PLIES:
        text = f"position startpos moves {' '.join(move.uci() for move in board.move_stack)}\ngo"
        start = time.perf_counter()
        answer = ask(engine, text, "bestmove")
        seconds.append(time.perf_counter() - start)
        positions.append(board.copy())
        board.push_uci(answer.split()[1])
    return positions


def print_row(net: Path) -> None:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = cores()
    with tempfile.TemporaryDirectory() as folder:
        session = onnxruntime.InferenceSession(netconv.to_onnx(net, folder, verify=False).path, settings)
    input_format, command = netconv.load(net).input_format, [sys.executable, "-m", "netconv", "uci", str(net)]

    moves: list[float] = []
    runs: list[float] = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as engine:
        ask(engine, "setoption name Seed value 1\nisready", "readyok")
        for _ in range(GAMES):  # The two take turns, so that a slow spell of the machine falls on both.
            for planes in [netconv.encode(x, input_format)[None] for x in play_a_game(engine, moves)]:
                start = time.perf_counter()
                session.run(None, {"input_planes": planes})
                runs.append(time.perf_counter() - start)
            time.sleep(0.2)  # The session's threads spin for a while, on a core that the engine needs.
    move, model = (1000 * statistics.median(x) for x in (moves, runs))
    print(f"| {net.name.partition('.')[0]} | {model:.2f} | {move:.2f} | {move / model:.2f} |", flush=True)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        print_row(Path(path))
