"""Times ONNX models with the engine's interface in ONNX Runtime, and prints a table row for each batch.

Usage: python benchmarks/inference.py LABEL THEIRS.onnx OURS.onnx... OURS_IN_INT8.onnx
"""

import statistics
import sys
import time

import numpy as np

from netconv.encoding.batch import Batch
from netconv.encoding.encoding import CLASSICAL
from netconv.games.positions import builtin_positions
from netconv.model.contract import LC0
from netconv.support import frameworks

onnxruntime = frameworks.load("onnxruntime")  # Importing netconv first turns its telemetry off.
_SECONDS, _FEWEST_ROUNDS = 10, 9


def main(label: str, *models: str) -> None:
    options = onnxruntime.SessionOptions()
    # Otherwise an idle model's threads spin on the cores that another one needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    sessions = [onnxruntime.InferenceSession(x, options, providers=["CPUExecutionProvider"]) for x in models]
    for batch in (1, 16):
        feed = {LC0.planes: Batch.of(builtin_positions(batch), CLASSICAL).planes}
        policies = [session.run([LC0.policy], feed)[0] for session in sessions]
        for policy in policies[1:-1]:
            np.testing.assert_allclose(policy, policies[0], atol=4e-3)

        times: list[list[float]] = [[] for _ in sessions]
        while len(times[0]) < _FEWEST_ROUNDS or sum(map(sum, times)) < _SECONDS:
            for session, record in zip(sessions, times, strict=True):
                start = time.perf_counter()
                session.run(None, feed)
                record.append(time.perf_counter() - start)
        theirs, *ours = (1000 * statistics.median(record) for record in times)
        print(f"| {label} | {batch} | {theirs:.1f} |", *(f"{x:.1f} | {theirs / x:.2f} |" for x in ours))


if __name__ == "__main__":
    main(*sys.argv[1:])
