"""One position's results as plain objects, for `eval` and `evaluate`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from netconv.games.history import AnyBoard
from netconv.games.ratings import Ratings
from netconv.inference.model import Model
from netconv.inference.prediction import BatchResult


@dataclass(frozen=True)
class RankedMove:
    uci: str
    index: int
    probability: float


@dataclass(frozen=True)
class Evaluation:
    """One position, for the side to move. It has either `wdl` or `value`."""

    fen: str
    moves: tuple[RankedMove, ...]  # Every legal move is here, the best first.
    wdl: tuple[float, ...] | None
    value: float | None
    moves_left: float | None  # in plies

    @staticmethod
    def of(result: BatchResult, row: int) -> "Evaluation":
        legal = zip(
            result.batch.legal_moves[row].items(), np.exp(result.log_policy[row]).tolist(), strict=False
        )
        moves = [RankedMove(move.uci(), index, probability) for (move, index), probability in legal]
        return Evaluation(
            fen=result.batch.boards[row].fen(),
            moves=tuple(sorted(moves, key=lambda move: -move.probability)),
            wdl=None if result.wdl is None else tuple(result.wdl[row].tolist()),
            value=float(result.value[row]) if result.wdl is None else None,
            moves_left=None if result.moves_left is None else float(result.moves_left[row]),
        )

    def to_json(self) -> dict[str, object]:
        fields = {**vars(self), "moves": [dict(vars(move)) for move in self.moves]}
        return {key: value for key, value in fields.items() if value is not None}


def evaluate(
    model: Model, boards: Iterable[AnyBoard], ratings: Ratings
) -> Iterator[tuple[AnyBoard, Evaluation]]:
    return (
        (cast(AnyBoard, board), Evaluation.of(result, row))
        for result in model.results(boards, ratings)
        for row, board in enumerate(result.batch.boards)
    )
