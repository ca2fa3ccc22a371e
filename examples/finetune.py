"""Fine-tunes a net in Keras, and exports the result to Core ML and ONNX.

Usage: python examples/finetune.py [NET] [-o FOLDER]

The lesson is a toy: one move in each of four openings. Put your own positions and targets in its place.
"""

import argparse
import os
from pathlib import Path

import chess
import numpy as np

import netconv

LESSON = {"": "b3", "e4": "c6", "d4": "f5", "e4 e5": "f4"}  # the moves so far, and the move to learn
STEPS, WARMUP_STEPS, PEAK_RATE = 40, 5, 2e-3


def main() -> None:
    parser = argparse.ArgumentParser(description="Fine-tune a net, and export it to Core ML and ONNX.")
    parser.add_argument("net", nargs="?", type=Path, default=Path(__file__).with_name("untrained.pb.gz"))
    parser.add_argument("-o", "--output", type=Path, default=Path("build"), help="a folder for the results")
    arguments = parser.parse_args()

    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # four positions need no GPU
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    net = netconv.load(arguments.net)
    model = netconv.to_keras(net)
    import keras  # only now, because netconv has kept TensorFlow's start-up messages quiet

    planes, targets = [], []
    for opening, answer in LESSON.items():
        board = chess.Board()
        for move in opening.split():
            board.push_san(move)
        planes.append(netconv.encode(board, net.input_format))
        targets.append(netconv.move_to_index(board, board.parse_san(answer), net.input_format))

    # Batch norm is folded into the weights, so nothing damps a large first step: warm up, and then decay.
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, decay_steps=STEPS - WARMUP_STEPS, warmup_target=PEAK_RATE, warmup_steps=WARMUP_STEPS
    )
    # A view of the same layers with the policy as its only output, since only that has targets here.
    policy = keras.Model(model.input, model.output["output_policy"])
    policy.compile(
        optimizer=keras.optimizers.Adam(schedule),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    history = policy.fit(np.stack(planes), np.array(targets), epochs=STEPS, shuffle=False, verbose=0)
    losses = history.history["loss"]
    print(f"Loss: {losses[0]:.3f} at the first step, {losses[-1]:.3f} after {STEPS}")

    arguments.output.mkdir(parents=True, exist_ok=True)
    model.save(arguments.output / "finetuned.keras")
    # Each export is verified against the Keras model as it now is.
    for result in (
        netconv.to_coreml(model, arguments.output / "finetuned.mlpackage"),
        netconv.to_onnx(model, arguments.output / "finetuned.onnx"),
    ):
        print(f"Wrote {result.path}")


if __name__ == "__main__":
    main()
