"""Makes the planes in the graph. `netconv/encoding/planes.py` does the same in Python, and explains them."""

from collections.abc import Callable, Sequence

import numpy as np

from netconv.encoding.planes import PLANES_PER_SLOT, SLOTS
from netconv.formats.onnx.arrays import Arrays, Expression
from netconv.formats.onnx.fen.game import Game
from netconv.formats.onnx.fen.position import SEEN_PIECES, SEEN_SQUARES, Position
from netconv.formats.onnx.fen.text import BOARD_SLOTS, TURN_SLOT, is_black
from netconv.formats.onnx.maia3 import rating_share
from netconv.model.contract import MAIA3, PLANES_SHAPE, RATING_PLANES

_HISTORY_PLANES = SLOTS * PLANES_PER_SLOT
_NO_PIECE = -100


def _classical(arrays: Arrays, game: Game, position: Position, ratings: Sequence[Expression]) -> Expression:
    side = position.is_black.reshape(1)
    numbers = arrays.join(game.is_repetition, position.rights, side, game.fifty_move_count, [0, 1])
    planes = [*range(PLANES_PER_SLOT - 1, _HISTORY_PLANES, PLANES_PER_SLOT), *range(_HISTORY_PLANES, 112)]
    viewers = side + np.zeros(SLOTS, int)
    return _stack(arrays, game.filled_as_by_lc0, viewers, numbers.cast(np.float32), planes)


def _maia3(arrays: Arrays, game: Game, position: Position, ratings: Sequence[Expression]) -> Expression:
    boards = game.repeating_the_first
    viewers = is_black(boards.column(TURN_SLOT))
    return _stack(arrays, boards, viewers, rating_share(arrays.join(*ratings)), RATING_PLANES)


def _stack(
    arrays: Arrays, boards: Expression, viewers: Expression, numbers: Expression, planes: Sequence[int]
) -> Expression:
    """Each board is seen by its viewer, and each of the `numbers` fills one of these `planes`."""
    row_starts = BOARD_SLOTS * np.arange(SLOTS).reshape(-1, 1, 1)
    squares = boards.in_each_row(viewers.look_up(SEEN_SQUARES[:, None]), row_starts)
    pieces = viewers.look_up(np.pad(SEEN_PIECES, [(0, 0), (0, 1)], constant_values=_NO_PIECE)[..., None])
    history = squares.equals(pieces).cast(np.float32).reshape(-1, 8, 8)
    others = np.zeros((PLANES_SHAPE[0] - _HISTORY_PLANES, 8, 8))
    filled = (numbers @ np.eye(PLANES_SHAPE[0])[list(planes)]).reshape(1, -1, 1, 1)
    return arrays.join(history, others) + filled


# The input formats that a model can make, by their numbers.
PLANES_OF: dict[int, Callable[[Arrays, Game, Position, Sequence[Expression]], Expression]] = {
    1: _classical,
    MAIA3: _maia3,
}
