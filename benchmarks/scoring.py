"""Times `eval`, `score` and `predict`, beside bare ONNX Runtime on the ready planes of the same positions.

Usage: python benchmarks/scoring.py NET
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import resources
from pathlib import Path

import chess.pgn
import numpy as np

import netconv
from netconv.encoding.batch import BATCH_SIZE
from netconv.support import frameworks

onnxruntime = frameworks.load("onnxruntime")  # Importing netconv first turns its telemetry off.
POSITIONS, RUNS = 10_000, 5


def write_games(path: Path) -> None:
    """The built-in games, up to exactly so many positions."""
    lines = resources.files("netconv.games").joinpath("builtin_games.txt").read_text().splitlines()
    games, left = [], POSITIONS
    for line in lines:
        if left and not line.startswith("#"):
            board = chess.Board()
            for move in line.split()[: left - 1]:
                board.push_uci(move)
            left -= board.ply() + 1
            games.append(f"{chess.pgn.Game.from_board(board)}\n\n")
    path.write_text("".join(games))


def main(net: Path, folder: Path) -> None:
    games, model = folder / "games.pgn", netconv.to_onnx(net, folder).path
    write_games(games)
    boards = [board for board, _ in netconv.read_positions(games)]
    fens, planes = [board.fen() for board in boards], np.stack(list(map(netconv.encode, boards)))
    batches = np.split(planes, range(BATCH_SIZE, len(planes), BATCH_SIZE))
    session, loaded = onnxruntime.InferenceSession(model), netconv.Model(net)

    def evaluate(path: Path, option: str, name: str = "eval") -> None:
        command: list[str | Path] = [Path(sys.executable).with_name("netconv"), name, path]
        subprocess.run([*command, "--positions", games, option], stdout=subprocess.DEVNULL, check=True)

    jobs: dict[str, Callable[[], object]] = {
        "ONNX Runtime alone": lambda: [session.run(None, {"input_planes": batch}) for batch in batches],
        "`eval NET --json`": partial(evaluate, net, "--json"),
        "`eval NET.onnx --json`": partial(evaluate, model, "--json"),
        "`score NET`": partial(evaluate, net, "--json", "score"),
        "`Model.predict` on boards": partial(loaded.predict, boards),
        "`Model.predict` on FENs": partial(loaded.predict, fens),
    }
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(RUNS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    medians = [statistics.median(each) for each in seconds.values()]
    for name, median in zip(jobs, medians, strict=True):
        print(f"| {name} | {median:.2f} | {median / medians[0]:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
