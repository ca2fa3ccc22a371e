"""Relative position encodings: how to get from offsets to squares without a gather.

A square has 225 numbers, one for each offset to another square: 15 steps of rank times 15 of file, each from
-7 to 7. Only 64 of those offsets end on the board. With all 64 x 225 numbers in one line, the wanted ones lie
at regular strides, so reshaping and cropping finds them. The tables thus keep their stored size.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

T = TypeVar("T")

SIDE = 15
OFFSETS = SIDE * SIDE


class Cut(NamedTuple):
    """Reshapes each head's numbers to `rows` x `width`, and then adds zeros to both ends of each row.

    A negative count removes numbers instead.
    """

    rows: int
    width: int
    before: int
    after: int

    @property
    def result_width(self) -> int:
        return self.before + self.width + self.after


# The number for the squares (rank, file) and (other rank, other file) lies in the line at
# _CENTRE + _RANK_STRIDE * rank + _FILE_STRIDE * file + SIDE * other rank + other file.
_CENTRE, _RANK_STRIDE, _FILE_STRIDE = OFFSETS // 2, 8 * OFFSETS - SIDE, OFFSETS - 1
_CUTS = (
    Cut(1, 64 * OFFSETS, -_CENTRE, _CENTRE + 8 * _RANK_STRIDE - 64 * OFFSETS),
    Cut(8, _RANK_STRIDE, 0, 8 * _FILE_STRIDE - _RANK_STRIDE),
    Cut(64, _FILE_STRIDE, 0, 8 * SIDE - _FILE_STRIDE),
    Cut(64 * 8, SIDE, 0, 8 - SIDE),
)


def offsets_to_squares(x: T, cut: Callable[[T, Cut, str], T], name: str) -> T:
    """Turns 64 x 225 numbers (square, offset) for each head into 64 x 64 (square, other square)."""
    for index, step in enumerate((*_CUTS, Cut(64, 64, 0, 0))):
        x = cut(x, step, f"{name}_cut{index}")
    return x


def squares_to_offsets(x: T, cut: Callable[[T, Cut, str], T], name: str) -> T:
    """Goes the other way, and gives zeros for the offsets that leave the board."""
    steps = [Cut(step.rows, step.result_width, -step.before, -step.after) for step in reversed(_CUTS)]
    for index, step in enumerate((*steps, Cut(64, OFFSETS, 0, 0))):
        x = cut(x, step, f"{name}_cut{index}")
    return x
