"""Times the ONNX models of a Maia-3 beside its authors' code, and prints a table row for each batch.

Usage: python benchmarks/maia3_inference.py THEIR_PYTHON THEIR_FOLDER SIZE CHECKPOINT OURS.onnx...
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import chess
import numpy as np

import netconv
from netconv.model.contract import CONTRACT, MAIA3
from netconv.support import frameworks

onnxruntime = frameworks.load("onnxruntime")  # Importing netconv first turns its telemetry off.
_SECONDS, _FEWEST_ROUNDS = 6, 5
_PAUSE = 0.1  # lets the threads of the last runner stop spinning


def main(python: str, folder: str, size: str, checkpoint: str, *models: str) -> None:
    sessions = [onnxruntime.InferenceSession(x, providers=["CPUExecutionProvider"]) for x in models]
    command = [python, str(Path(__file__).with_name("maia3_in_pytorch.py")), folder, size, checkpoint]
    start_position = netconv.encode(chess.Board(), input_format=MAIA3).reshape(1, 112, 8, 8)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def run(runner: Any | None, batch: int) -> list[float]:
            """The seconds, and then the logits of the value. None stands for the peer."""
            if runner is None:
                assert peer.stdin and peer.stdout
                print(batch, file=peer.stdin, flush=True)
                return [float(word) for word in peer.stdout.readline().split()]
            feed = {CONTRACT.planes: start_position.repeat(batch, axis=0)}
            start = time.perf_counter()
            _, value = runner.run([CONTRACT.policy, CONTRACT.wdl], feed)
            return [time.perf_counter() - start, *value[0]]

        runners = [None, *sessions]
        for batch in (1, 16):
            values = [run(runner, batch)[1:] for runner in runners]
            np.testing.assert_allclose(values[1], values[0], atol=1e-3)
            times: list[list[float]] = [[] for _ in runners]
            rounds = 0
            while rounds < _FEWEST_ROUNDS or sum(map(sum, times)) < _SECONDS:
                rounds += 1
                for runner, record in zip(runners, times, strict=True):
                    time.sleep(_PAUSE)
                    record += [run(runner, batch)[0] for _ in range(8 if batch == 1 else 1)]
            theirs, *ours = (1000 * statistics.median(record) for record in times)
            cells = (f"{x:.1f} | {theirs / x:.2f} |" for x in ours)
            print(f"| {size.upper()} | {batch} | {theirs:.1f} |", *cells, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
