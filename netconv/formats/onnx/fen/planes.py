"""Makes the planes in the graph. `netconv/encoding/planes.py` does the same in Python, and explains them."""

from collections.abc import Callable, Sequence

import numpy as np

from netconv.encoding.planes import SLOTS
from netconv.formats.onnx.arrays import Arrays, Expression
from netconv.formats.onnx.fen.game import Game
from netconv.formats.onnx.fen.position import Position, is_black_in, seen_by
from netconv.formats.onnx.fen.text import EMPTY
from netconv.formats.onnx.maia3 import rating_share
from netconv.model.contract import MAIA3, PLANES_SHAPE
from netconv.model.forward import PIECE_PLANES


def _classical(arrays: Arrays, game: Game, position: Position, ratings: Sequence[Expression]) -> Expression:
    filler = game.is_from_the_start.where(EMPTY, game.before_first)
    boards = game.is_known.reshape(-1, 1).where(game.boards, filler)
    squares = seen_by(position.is_black + np.zeros(SLOTS, int), boards)
    numbers = [position.rights, position.is_black.reshape(1), game.fifty_move_count.reshape(1), [0, 1]]
    return _stack(arrays, squares, game.is_repetition, arrays.join(*numbers).cast(np.float32))


def _maia3(arrays: Arrays, game: Game, position: Position, ratings: Sequence[Expression]) -> Expression:
    squares = seen_by(is_black_in(game.boards), game.boards)
    numbers = arrays.join(rating_share(arrays.join(*ratings)), np.zeros(6))
    return _stack(arrays, squares, arrays.of([0] * SLOTS), numbers)


def _stack(arrays: Arrays, squares: Expression, is_repetition: Expression, numbers: Expression) -> Expression:
    """`numbers` has one for each of the last eight planes."""
    pieces = squares.reshape(SLOTS, 1, 64).equals(np.arange(1, PIECE_PLANES + 1)[:, None]).cast(np.float32)
    repetitions = is_repetition.cast(np.float32).reshape(SLOTS, 1, 1) * np.ones(64)
    history = arrays.join(pieces, repetitions, axis=1).reshape(-1, 64)
    return arrays.join(history, numbers.reshape(-1, 1) * np.ones(64)).reshape(1, *PLANES_SHAPE)


# The input formats that a model can make, by their numbers.
PLANES_OF: dict[int, Callable[[Arrays, Game, Position, Sequence[Expression]], Expression]] = {
    1: _classical,
    MAIA3: _maia3,
}
