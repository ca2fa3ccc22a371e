"""What a net or a model makes of positions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chess
import numpy as np

from netconv.backends.numpy_math import softmax
from netconv.errors import NetconvError, about
from netconv.model.contract import Outputs
from netconv.model.tensor import Array
from netconv.targets.runnable import Runnable
from netconv.verification.encoding import encode, policy_indices

BATCH_SIZE = 64


@dataclass(frozen=True)
class Batch:
    boards: list[chess.Board]
    planes: Array
    legal_moves: list[dict[chess.Move, int]]

    @staticmethod
    def of(boards: list[chess.Board], input_format: int) -> "Batch":
        planes = np.stack([encode(board, input_format) for board in boards])
        return Batch(boards, planes, [policy_indices(board, input_format) for board in boards])


def in_batches(boards: Iterable[chess.Board], input_format: int, model: Runnable) -> Iterator[Batch]:
    step = max(model.batches, default=1)
    size = -(-BATCH_SIZE // step) * step  # one that the model takes without padding
    pending = []
    try:
        for board in boards:
            pending.append(board.copy())  # the caller may go on to play on it
            if len(pending) == size:
                yield Batch.of(pending, input_format)
                pending = []
    except NetconvError:
        if pending:  # the positions before a bad line still get their results
            yield Batch.of(pending, input_format)
        raise
    if pending:
        yield Batch.of(pending, input_format)


@dataclass(frozen=True)
class RankedMove:
    uci: str
    index: int
    probability: float


@dataclass(frozen=True)
class Evaluation:
    """One position, for the side to move. It has either `wdl` or `value`."""

    fen: str
    moves: tuple[RankedMove, ...]  # every legal move, the best first
    wdl: tuple[float, ...] | None
    value: float | None
    moves_left: float | None  # in plies

    def to_json(self) -> dict[str, Any]:
        fields = {**vars(self), "moves": [dict(vars(move)) for move in self.moves]}
        return {key: value for key, value in fields.items() if value is not None}


def evaluations(
    model: Runnable, boards: Iterable[chess.Board], input_format: int, name: Path | str
) -> Iterator[tuple[chess.Board, Evaluation]]:
    for batch in in_batches(boards, input_format, model):
        with about(name):
            outputs = model.run(batch.planes)
            results = [_evaluation(batch, outputs, row) for row in range(len(batch.boards))]
        yield from zip(batch.boards, results, strict=True)


def _evaluation(batch: Batch, outputs: Outputs[Array], row: int) -> Evaluation:
    board, legal = batch.boards[row], batch.legal_moves[row]
    logits, value = outputs.policy[row, list(legal.values())], outputs.value[row].tolist()
    moves_left = None if outputs.moves_left is None else float(outputs.moves_left[row, 0])
    if not np.isfinite([*logits, *value, moves_left or 0]).all():
        raise NetconvError(f"gives numbers that are not finite in {board.fen()}")
    probabilities = softmax(logits.astype(float)).tolist() if legal else []
    moves = [
        RankedMove(m.uci(), index, p) for (m, index), p in zip(legal.items(), probabilities, strict=True)
    ]
    moves.sort(key=lambda move: -move.probability)
    wdl, single = (tuple(value), None) if len(value) == 3 else (None, value[0])
    return Evaluation(board.fen(), tuple(moves), wdl, single, moves_left)
