"""Reads FENs in the graph, and checks their spelling.

A board keeps the layout of its FEN. After an unused slot come eight ranks of nine slots, the last of which
holds the slash or the gap. Then comes the side to move, and a spare slot that takes all other bytes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import chess
import numpy as np

from netconv.formats.onnx.arrays import Arrays, Expression
from netconv.model.tensor import Array

FEN_BYTES, MOVE_BYTES = 96, 5
PADDING, DIGITS, CASTLING_LETTERS = " \0", "0123456789", "KQABCDEFGHkqabcdefgh"
_LETTERS, _RUNS = "PNBRQKpnbrqk", "12345678"

# What a slot may hold. White's pawn to king are 1 to 6, and Black's are 7 to 12.
EMPTY, KINDS, CODES = 0, 6, 16
WHITE_TO_MOVE, BLACK_TO_MOVE, SEPARATOR = 13, 14, 15
RANK_SLOTS, TURN_SLOT, BOARD_SLOTS = 9, 73, 75

# The fields of a FEN. Each includes the gap after it.
_PIECES, _SIDE, CASTLING, _EN_PASSANT, COUNT, _MOVE_NUMBER, _TOO_MANY = range(1, 8)
MISSPELT = 17  # This follows the numbers of the en passant squares.
_EN_PASSANT_UNIT = 128  # One sum holds the number of castling rights, and above it that of the square.


@dataclass
class Reader(Arrays):
    """Collects all that must be true of the input."""

    conditions: list[Expression] = field(default_factory=list)

    def require(self, flat_condition: Expression) -> None:
        self.conditions.append(flat_condition)

    def is_right(self) -> Expression:
        return self.join(*self.conditions).cast().reduce("Min")


class Fens(NamedTuple):
    """Each array has a row for each FEN."""

    characters: Expression  # Each byte has its place in a `field_table`.
    boards: Expression
    rights: Expression  # This is the number of castling letters.
    en_passant: Expression  # This is 0 for none, 1 to 16 for a3 to h3 and a6 to h6, or else MISSPELT.


class _Symbol(NamedTuple):
    field: int
    characters: str
    value: int = 0


def slot_of(square: chess.Square) -> int:
    return 1 + RANK_SLOTS * (7 - chess.square_rank(square)) + chess.square_file(square)


def code_of(kind: chess.PieceType, color: chess.Color) -> int:
    return kind if color == chess.WHITE else kind + KINDS


def by_turn(for_white: object, for_black: object) -> Array:
    """A table for whatever the slot of the side to move may hold."""
    return np.array([for_black if code == BLACK_TO_MOVE else for_white for code in range(CODES)])


def byte_table(meanings: Mapping[str, int], otherwise: int = 0) -> Array:
    """A key holds all the characters that have its meaning."""
    table = np.full(256, otherwise)
    for characters, meaning in meanings.items():
        table[list(characters.encode())] = meaning
    return table


def field_table(meanings: Mapping[int, Mapping[str, int]], otherwise: int = 0) -> Array:
    """Gives a character its meaning in each field."""
    return np.concatenate([byte_table(meanings.get(x, {}), otherwise) for x in range(_TOO_MANY + 1)])


def numbered(characters: str, first: int = 0, step: int = 1) -> dict[str, int]:
    return {character: first + step * index for index, character in enumerate(characters)}


def read_fens(reader: Reader, fens: Expression) -> Fens:
    text = fens.cast()
    reader.require(text.column(-1) <= ord(" "))  # A FEN that fills its row has been cut off.
    is_text = (text.reshape(-1) > ord(" ")).cast()
    fields = (is_text > is_text.shifted()).cast().reshape(-1, FEN_BYTES).running_sum()
    characters = fields.at_most(_TOO_MANY) * 256 + text

    symbol_numbers, pair_values = _grammar()
    symbols = characters.reshape(-1).look_up_many(symbol_numbers)
    pairs = symbols.shifted() * len(pair_values) + symbols
    sums = pairs.look_up_many(pair_values.ravel()).reshape(-1, FEN_BYTES).reduce("Sum")
    en_passant = (sums // _EN_PASSANT_UNIT).at_most(MISSPELT)
    return Fens(characters, _boards(characters[:, :BOARD_SLOTS]), sums % _EN_PASSANT_UNIT, en_passant)


def _boards(characters: Expression) -> Expression:
    """Each character lands in the last slot that it covers."""
    separators = f"/{PADDING}"
    widths = {_PIECES: numbered(_RUNS, 1) | {_LETTERS + separators: 1}, _SIDE: {f"wb{PADDING}": 1}}
    codes = {_PIECES: numbered(_LETTERS, 1) | {separators: SEPARATOR}, _SIDE: numbered("wb", WHITE_TO_MOVE)}
    flat = characters.reshape(-1)
    steps, contents = (flat.look_up_many(field_table(x)).reshape(-1, BOARD_SLOTS) for x in (widths, codes))
    slots = steps.running_sum().at_most(BOARD_SLOTS - 1)
    return (contents * EMPTY).apply("ScatterElements", slots, contents, axis=1)


def _grammar() -> tuple[Array, Array]:
    """Returns each character's symbol, and the value of each symbol after each other one."""
    gaps = {number: _Symbol(number, PADDING) for number in range(_PIECES, _TOO_MANY)}
    piece, run, slash = (_Symbol(_PIECES, x) for x in (_LETTERS, _RUNS, "/"))
    side, no_rights, right = (
        _Symbol(_SIDE, "wb"),
        _Symbol(CASTLING, "-"),
        _Symbol(CASTLING, CASTLING_LETTERS, 1),
    )
    no_square, count, number = (
        _Symbol(_EN_PASSANT, "-"),
        _Symbol(COUNT, DIGITS),
        _Symbol(_MOVE_NUMBER, DIGITS),
    )
    files = [_Symbol(_EN_PASSANT, x, n * _EN_PASSANT_UNIT) for x, n in numbered("abcdefgh", 1).items()]
    ranks = [_Symbol(_EN_PASSANT, "3"), _Symbol(_EN_PASSANT, "6", 8 * _EN_PASSANT_UNIT)]
    ends = [gaps[_EN_PASSANT], gaps[COUNT], gaps[_MOVE_NUMBER]]
    # Any symbol on the left may be followed by any on the right. A FEN follows the end of the one before it.
    rules = [
        ([*ends, slash, piece], [piece, run]),
        ([run], [piece]),
        ([piece, run], [slash, gaps[_PIECES]]),
        ([gaps[_PIECES]], [side]),
        ([side], [gaps[_SIDE]]),
        ([gaps[_SIDE]], [no_rights, right]),
        ([right], [right]),
        ([no_rights, right], [gaps[CASTLING]]),
        ([gaps[CASTLING]], [no_square, *files]),
        (files, ranks),
        ([no_square, *ranks, gaps[_EN_PASSANT]], [gaps[_EN_PASSANT]]),
        ([gaps[_EN_PASSANT], count], [count]),
        ([count, gaps[COUNT]], [gaps[COUNT]]),
        ([gaps[COUNT], number], [number]),
        ([number, gaps[_MOVE_NUMBER]], [gaps[_MOVE_NUMBER]]),
    ]
    # An end comes first, since the number 0 stands before the first FEN. Unknown characters come last.
    symbols = list(dict.fromkeys(symbol for before, _ in rules for symbol in before))
    values = np.full((len(symbols) + 1, len(symbols) + 1), MISSPELT * _EN_PASSANT_UNIT)
    for before, after in (pair for rule in rules for pair in product(*rule)):
        values[symbols.index(before), symbols.index(after)] = after.value
    meanings = {own: {x.characters: symbols.index(x) for x in symbols if x.field == own} for own in gaps}
    return field_table(meanings, len(symbols)), values
