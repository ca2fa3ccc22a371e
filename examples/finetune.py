"""Teaches a net the moves of a PGN, and writes it as a native net, for Keras, for Core ML and as ONNX.

Usage: python examples/finetune.py NET GAMES.pgn [--player NAME] [--epochs N] [-o FOLDER]
"""

import argparse
import os
from pathlib import Path

import netconv


def main() -> None:
    parser = argparse.ArgumentParser(description="Teach a net the moves of a PGN.")
    parser.add_argument("net", type=Path)
    parser.add_argument("games", type=Path, help="a PGN file")
    parser.add_argument("--player", help="learn only this player's moves")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--rate", type=float, help="the highest learning rate")
    parser.add_argument("-o", "--output", type=Path, default=Path("build"), help="a folder for the results")
    arguments = parser.parse_args()

    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    tuned = netconv.tune(
        arguments.net,
        arguments.games,
        arguments.output / "finetuned.pb.gz",
        player=arguments.player,
        epochs=arguments.epochs,
        rate=arguments.rate,
    )
    every_move = tuned.held_out["all"]
    print(f"{tuned.training_moves:,} positions to train on, {every_move.moves:,} held out")
    print(f"Move-matching accuracy before: {every_move.top_1.before:.1%}")
    print(f"Move-matching accuracy after: {every_move.top_1.after:.1%}")
    if later := tuned.held_out.get("later"):  # most of a gain is often the player's openings
        print(f"Gain from ply 10 on: {100 * (later.top_1.after - later.top_1.before):+.1f} points")
    print("Verdict:", tuned.verdict)

    print("Wrote", tuned.path)
    netconv.to_keras(tuned).save(arguments.output / "finetuned.keras")
    print("Wrote", netconv.to_coreml(tuned, arguments.output / "finetuned.mlpackage").path)
    print("Wrote", netconv.to_onnx(tuned, arguments.output / "finetuned.onnx").path)


if __name__ == "__main__":
    try:
        main()
    except netconv.NetconvError as error:
        raise SystemExit(f"error: {error}") from error
