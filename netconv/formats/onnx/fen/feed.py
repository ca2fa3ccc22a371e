"""Runs a model with the `fen` interface on positions, as an app would."""

from collections.abc import Callable, Collection, Iterable, Mapping

import chess
import numpy as np

from netconv.encoding.batch import Batch
from netconv.formats.onnx.fen.adapter import FENS, MOVES, RATINGS
from netconv.formats.onnx.fen.text import FEN_BYTES, MOVE_BYTES
from netconv.model.contract import FEN, POLICY_SIZE, Outputs
from netconv.model.tensor import Array


def has_fen_inputs(inputs: Collection[str]) -> bool:
    return set(inputs) - {port.name for port in RATINGS} == {FENS.name, MOVES.name}


def play(run: Callable[[dict[str, Array]], Mapping[str, Array]], batch: Batch) -> Outputs[Array]:
    """The legal moves' log-probabilities stand in for their logits, and the other moves get 0."""
    results = []
    for fens, moves, ratings in zip(batch.recent_fens, batch.legal_moves, batch.ratings, strict=True):
        numbers = {x.name: np.array([own]) for x, own in zip(RATINGS, ratings.settled(), strict=True)}
        results.append(FEN.find_outputs(run(text_inputs(fens, moves) | numbers)))
    probabilities, values, moves_left = zip(*results, strict=True)

    policy = np.zeros((len(results), POLICY_SIZE), np.float32)
    logits = np.log(np.maximum(np.concatenate(probabilities), np.finfo(np.float32).tiny))
    policy[batch.is_move.nonzero()[0], batch.indices[batch.is_move]] = logits
    return Outputs(policy, np.stack(values), None if moves_left[0] is None else np.stack(moves_left))


def text_inputs(fens: Iterable[str], moves: Iterable[chess.Move]) -> dict[str, Array]:
    return {FENS.name: _rows(fens, FEN_BYTES), MOVES.name: _rows((x.uci() for x in moves), MOVE_BYTES)}


def _rows(texts: Iterable[str], width: int) -> Array:
    return np.array(list(texts), f"S{width}").view(np.uint8).reshape(-1, width)
