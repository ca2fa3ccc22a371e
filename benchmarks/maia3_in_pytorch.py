"""Runs a checkpoint in the code of Maia-3's authors, for maia3_inference.py. It needs PyTorch, not netconv.

Usage: python benchmarks/maia3_in_pytorch.py THEIR_FOLDER SIZE CHECKPOINT
For each batch size on standard input, it evaluates that many start positions once, and prints the seconds and
the logits of win, draw and loss.
"""

import importlib
import sys
import time
from types import SimpleNamespace


def main(folder: str, size: str, checkpoint: str) -> None:
    sys.path.insert(0, folder)
    torch, chess, models, registry, dataset = map(
        importlib.import_module, ("torch", "chess", "maia3.models", "maia3.model_registry", "maia3.dataset")
    )
    settings = next(spec.config for spec in registry.MODEL_SPECS if size in spec.aliases)
    model = models.MAIA3Model(SimpleNamespace(**settings)).eval()
    model.load_state_dict(torch.load(checkpoint, weights_only=True))
    board = dataset.tokenize_board(chess.Board()).float()
    for line in sys.stdin:
        tokens, ratings = board.repeat(int(line), 1, settings["history"]), torch.full((int(line),), 1500)
        with torch.no_grad():
            start = time.perf_counter()
            value = model(tokens, ratings, ratings)[1]
            seconds = time.perf_counter() - start
        print(seconds, *value[0].tolist()[::-1], flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
