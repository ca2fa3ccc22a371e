"""Times encoding a position and ranking its moves in Swift and Python, and a search, without the model."""

import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import netconv
from netconv.formats.opening import open_source
from netconv.games.builtin import measuring_positions
from netconv.games.ratings import Ratings
from netconv.inference.evaluation import evaluate
from netconv.inference.model import Model
from netconv.model.contract import CONTRACT, POLICY_SIZE
from swift_app import build_app

HERE = Path(__file__).parent
NET = HERE.parent / "examples/untrained.pb.gz"
RUNS = 5


def main() -> None:
    boards = measuring_positions()
    games = "".join(" ".join(move.uci() for move in board.move_stack) + "\n" for board in boards)
    answer = {CONTRACT.policy: np.sin(np.arange(POLICY_SIZE, dtype=np.float32)), CONTRACT.value: np.zeros(3)}
    source = open_source(NET)
    ready = replace(
        source.runnable,
        outputs=tuple(answer),
        for_long_run=None,
        compute=lambda batches: [
            {name: np.tile(x, (len(batch), 1)) for name, x in answer.items()} for batch in batches
        ],
    )
    in_swift, in_python, in_search = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        app = build_app(HERE / "swift_speed.swift", netconv.to_swift(NET, Path(folder, "Nets")).path)
        for _ in range(RUNS):
            position, node = map(float, subprocess.check_output(app, input=games, text=True).split())
            in_swift.append(position)
            in_search.append(node)
            start = time.perf_counter()
            count = sum(1 for _ in evaluate(Model(replace(source, load=lambda: ready)), boards, Ratings()))
            in_python.append((time.perf_counter() - start) / count)
    swift, python, search = (statistics.median(x) * 1e6 for x in (in_swift, in_python, in_search))
    print(f"| {len(boards):,} | {python:.0f} | {swift:.1f} | {swift / python:.3f} | {search:.1f} |")


if __name__ == "__main__":
    main()
