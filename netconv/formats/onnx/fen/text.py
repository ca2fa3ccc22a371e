"""Checks the spelling of all FENs in the graph, and makes boards of those that the net depends on."""

from dataclasses import dataclass, field
from typing import NamedTuple

import chess
import numpy as np

from netconv.encoding.planes import SLOTS
from netconv.formats.onnx.arrays import Arrays, Expression
from netconv.formats.onnx.fen import grammar

FEN_BYTES, MOVE_BYTES = 96, 5
# A board has a slot for each square, one for the side to move, and an empty one. Its castling letters follow.
TURN_SLOT, SPARE_SLOT, BOARD_SLOTS, CASTLING_SLOTS = 64, 65, 66, range(66, 70)


@dataclass
class Reader(Arrays):
    """Collects all that must be true of the input."""

    conditions: list[Expression] = field(default_factory=list)

    def require(self, flat_condition: Expression) -> None:
        self.conditions.append(flat_condition)

    def is_right(self) -> Expression:
        return self.join(*self.conditions).cast().reduce("Min")


class Fens(NamedTuple):
    """FENs are numbered from the end, so the current one is -1. `slots` and `flags` have those of `rows`."""

    start: Expression
    rows: Expression  # These are the numbers from `start` on.
    is_whole_game: Expression
    slots: Expression
    flags: Expression  # This is the part of the FEN's sum below `grammar.FLAGS`.
    counts: Expression  # These are the fifty-move counts of all FENs, as they are written.


def code_of(kind: chess.PieceType, color: chess.Color) -> int:
    return kind if color == chess.WHITE else kind + grammar.KINDS


def is_black(turn: Expression) -> Expression:
    """Gives 1 or 0 for what the slot of the side to move holds."""
    return turn.look_up(np.arange(grammar.CODES) == grammar.BLACK_TO_MOVE)


def read_fens(reader: Reader, fens: Expression) -> Fens:
    text = fens.cast().reshape(-1)
    offsets = text.look_up_many(grammar.widths()).sums_before().reshape(-1, FEN_BYTES)
    places = (offsets - offsets.column([0])).at_most(grammar.LAST_PLACE)
    part_of_place, symbol_numbers = grammar.symbol_tables()
    symbols = (places.reshape(-1).look_up_many(part_of_place) + text).look_up_many(symbol_numbers)
    pairs = symbols * grammar.SYMBOLS + symbols.following()
    sums = pairs.look_up_many(grammar.pair_values()).reshape(-1, FEN_BYTES) @ np.ones(FEN_BYTES, int)
    counts = (sums // grammar.FLAGS).at_most(grammar.MISSPELT).look_up_many(grammar.fifty_move_counts())
    reader.require(counts <= grammar.NO_COUNT)

    # No position in the planes can have occurred before the capture or pawn move that precedes them all.
    first = counts.size().apply("Neg")
    start = (reader.of(-SLOTS - 1) - counts[first.at_least(-SLOTS)]).at_least(first)
    rows = reader.node("Range", start, 0, 1)
    slots = _slots(places[rows], symbols.reshape(-1, FEN_BYTES)[rows])
    return Fens(start, rows, start.equals(first), slots, sums[rows] % grammar.FLAGS, counts)


def _slots(places: Expression, symbols: Expression) -> Expression:
    """Moves each symbol to the slot of its place. Those that have none all land in the last one."""
    slot_of_place = np.full(grammar.LAST_PLACE + 1, FEN_BYTES - 1)
    slot_of_place[[*grammar.SQUARE_PLACES, grammar.TURN_PLACE]] = range(SPARE_SLOT)
    slot_of_place[grammar.CASTLING_PLACES] = CASTLING_SLOTS
    slots = places.reshape(-1).look_up_many(slot_of_place).reshape(-1, FEN_BYTES)
    return (symbols * grammar.EMPTY).apply("ScatterElements", slots, symbols, axis=1)
