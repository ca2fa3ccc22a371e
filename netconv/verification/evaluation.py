"""What a net or a model makes of positions."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import chess

from netconv.encoding.batch import Batch, in_batches
from netconv.errors import NetconvError, about
from netconv.formats.source import Source, settle_input_format
from netconv.games.history import AnyBoard
from netconv.games.ratings import Ratings
from netconv.model.contract import Outputs
from netconv.model.tensor import Array
from netconv.runtime.numpy_math import softmax
from netconv.runtime.runnable import Runnable

_BATCHES_OF_A_SHORT_RUN = 2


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

    def to_json(self) -> dict[str, object]:
        fields = {**vars(self), "moves": [dict(vars(move)) for move in self.moves]}
        return {key: value for key, value in fields.items() if value is not None}


def evaluate(
    source: Source,
    boards: Iterable[AnyBoard],
    input_format: int | None = None,
    ratings: Ratings | None = None,
) -> Iterator[tuple[AnyBoard, Evaluation]]:
    """A model that cannot be loaded raises at once; the positions are read as the results are."""
    model, ratings = source.runnable, ratings or Ratings()
    with about(source.name):
        input_format = settle_input_format(model.metadata, input_format, source.name)
        ratings.require_use_in(input_format)
        batches = in_batches(boards, input_format, model.batches, ratings)
    return cast(Iterator[tuple[AnyBoard, Evaluation]], _evaluate_batches(model, batches, source.name))


def _evaluate_batches(
    model: Runnable, batches: Iterator[Batch], name: Path | str
) -> Iterator[tuple[chess.Board, Evaluation]]:
    for number, batch in enumerate(batches):
        with about(name):
            if number == _BATCHES_OF_A_SHORT_RUN and model.for_long_run:
                model = model.for_long_run()
            outputs = model.run(batch.planes)
            results = [(board, _evaluation(batch, outputs, row)) for row, board in enumerate(batch.boards)]
        yield from results


def _evaluation(batch: Batch, outputs: Outputs[Array], row: int) -> Evaluation:
    board, legal = batch.boards[row], batch.legal_moves[row]
    logits, value = outputs.policy[row, list(legal.values())], outputs.value[row].tolist()
    moves_left = None if outputs.moves_left is None else float(outputs.moves_left[row, 0])
    if not math.isfinite(logits.sum(dtype=float) + sum(value) + (moves_left or 0)):
        raise NetconvError(f"gives numbers that are not finite in {board.fen()}")
    if not legal:  # the game is over, and no net has been trained to know that
        is_mate = board.is_check()
        value = [0.0, float(not is_mate), float(is_mate)] if len(value) == 3 else [-1.0 if is_mate else 0.0]
        moves_left = moves_left and 0.0
    probabilities = softmax(logits.astype(float)).tolist() if legal else []
    moves = [
        RankedMove(m.uci(), index, p) for (m, index), p in zip(legal.items(), probabilities, strict=True)
    ]
    moves.sort(key=lambda move: -move.probability)
    wdl, single = (tuple(value), None) if len(value) == 3 else (None, value[0])
    return Evaluation(board.fen(), tuple(moves), wdl, single, moves_left)
