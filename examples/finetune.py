"""Teaches a net the moves of a PGN, and writes the result as a native net, for Core ML and as ONNX.

Usage: python examples/finetune.py NET GAMES.pgn [--player NAME] [--epochs N] [-o FOLDER]
"""

import argparse
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import netconv

BATCH_SIZE, HELD_OUT_EVERY = 64, 5  # every fifth game is kept for measuring
ILLEGAL, LEGAL, PLAYED = -1, 0, 1
POLICY = "output_policy"


class Examples(NamedTuple):
    planes: NDArray[np.float16]
    labels: NDArray[np.int8]  # ILLEGAL, LEGAL or PLAYED for each of the 1858 moves


def read_examples(games: Path, player: str | None, input_format: int) -> tuple[Examples, Examples]:
    """The positions to train on, and those of the held-out games."""
    parts: tuple[list[Any], list[Any]] = ([], [])
    numbers: dict[object, int] = {}  # of the games that have a move to learn
    for board, played in netconv.read_positions(games, player=player):
        if played:
            game = numbers.setdefault(board.game, len(numbers) + 1)
            labels = np.full(1858, ILLEGAL, np.int8)
            labels[[netconv.move_to_index(board, move, input_format) for move in board.legal_moves]] = LEGAL
            labels[netconv.move_to_index(board, played, input_format)] = PLAYED
            planes = netconv.encode(board, input_format).astype(np.float16)
            parts[game % HELD_OUT_EVERY == 0].append((planes, labels))
    if not all(parts):
        raise SystemExit(f"{games}: needs at least {HELD_OUT_EVERY} games with moves, and has {len(numbers)}")
    training, held_out = (Examples(*map(np.stack, zip(*part, strict=True))) for part in parts)
    return training, held_out


def accuracy(model: Any, examples: Examples) -> float:
    """How often the net's best legal move is the one that was played."""
    logits = model.predict(examples.planes, BATCH_SIZE, verbose=0)[POLICY]
    best = np.where(examples.labels == ILLEGAL, -np.inf, logits).argmax(axis=1)
    return float(np.mean(best == examples.labels.argmax(axis=1)))


def train(model: Any, examples: Examples, epochs: int, rate: float) -> None:
    import keras  # only now, because netconv has kept TensorFlow's start-up messages quiet
    import tensorflow as tf

    def move_loss(labels: Any, logits: Any) -> Any:
        legal_logits = tf.where(labels == ILLEGAL, -1e9, logits)
        return tf.nn.sparse_softmax_cross_entropy_with_logits(tf.argmax(labels, axis=1), legal_logits)

    # The other heads share the body, so they are trained to keep giving what they give now.
    goals = model.predict(examples.planes, BATCH_SIZE, verbose=0) | {POLICY: examples.labels}
    losses: dict[str, Any] = dict.fromkeys(goals, "huber") | {POLICY: move_loss}
    # Batch norm is folded into the weights, so nothing damps a large first step: warm up, and then decay.
    steps = epochs * -(-len(examples.planes) // BATCH_SIZE)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps, warmup_target=rate, warmup_steps=steps // 10
    )
    keras.utils.set_random_seed(0)
    model.compile(optimizer=keras.optimizers.Adam(schedule), loss=losses)
    model.fit(examples.planes, goals, batch_size=BATCH_SIZE, epochs=epochs, verbose=0)


def main() -> None:
    parser = argparse.ArgumentParser(description="Teach a net the moves of a PGN.")
    parser.add_argument("net", type=Path)
    parser.add_argument("games", type=Path, help="a PGN file")
    parser.add_argument("--player", help="learn only this player's moves")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--rate", type=float, default=2e-4, help="the highest learning rate")
    parser.add_argument("-o", "--output", type=Path, default=Path("build"), help="a folder for the results")
    arguments = parser.parse_args()

    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    net = netconv.load(arguments.net)
    training, held_out = read_examples(arguments.games, arguments.player, net.input_format)
    print(f"{len(training.planes):,} positions to train on, {len(held_out.planes):,} held out")
    model = netconv.to_keras(net)
    print(f"Move-matching accuracy before: {accuracy(model, held_out):.1%}")
    train(model, training, arguments.epochs, arguments.rate)
    print(f"Move-matching accuracy after: {accuracy(model, held_out):.1%}")

    arguments.output.mkdir(parents=True, exist_ok=True)
    model.save(arguments.output / "finetuned.keras")
    # Each export is verified against the Keras model as it now is.
    print("Wrote", netconv.to_lc0(model, arguments.output / "finetuned.pb.gz").path)
    print("Wrote", netconv.to_coreml(model, arguments.output / "finetuned.mlpackage").path)
    print("Wrote", netconv.to_onnx(model, arguments.output / "finetuned.onnx").path)


if __name__ == "__main__":
    try:
        main()
    except netconv.NetconvError as error:
        raise SystemExit(f"error: {error}") from error
