"""How a FEN is spelt, as tables.

Each byte has a width, and its *place* is the sum of the widths before it. On the board, a rank and its slash
take nine places. A gap is so wide that each field has places of its own. A byte and its place give a
*symbol*, and each pair of neighbouring symbols has a value. The sum of those values tells whether the FEN is
spelt rightly, and what its last fields say.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from netconv.model.tensor import Array

PADDING, CASTLING_LETTERS, _DIGITS = " \0", "KQABCDEFGHkqabcdefgh", "0123456789"

# The first symbols are what a board may hold. White's pawn to king are 1 to 6, and Black's are 7 to 12.
EMPTY, KINDS, WHITE_TO_MOVE, BLACK_TO_MOVE, CODES = 0, 6, 13, 14, 16
FIRST_CASTLING_LETTER = CODES

_GAP, _RANK = 256, 9
_ON_THE_BOARD = tuple(place for place in range(8 * _RANK) if place % _RANK < 8)
_BOARD_END = 8 * _RANK - 1
SQUARE_PLACES = np.reshape(_ON_THE_BOARD, (8, 8))[::-1].ravel()  # from a1 to h8
TURN_PLACE = _BOARD_END + _GAP
CASTLING_PLACES = range(TURN_PLACE + 1 + _GAP, TURN_PLACE + 5 + _GAP)
LAST_PLACE = 6 * _GAP

# A FEN's sum is `FLAGS * counters + RIGHTS * en passant + the number of castling rights`. The en passant
# square is 0 for none, and 1 to 16 for a3 to h3 and a6 to h6. `fifty_move_counts` explains the counters.
RIGHTS = 5
FLAGS = 17 * RIGHTS
MISSPELT = 8000  # From here on, the counters stand for a FEN that is not spelt rightly.
NO_COUNT = 30_000  # This is more than a game can have plies.


class _Symbol(NamedTuple):
    places: Sequence[int]
    characters: str


def _each(places: Sequence[int], characters: str) -> list[_Symbol]:
    return [_Symbol(tuple(places), character) for character in characters]


def _field(number: int) -> range:
    return range(number * _GAP, (number + 1) * _GAP)


_RUN, _SLASH = _Symbol(_ON_THE_BOARD, "12345678"), _Symbol(range(8, _BOARD_END, _RANK), "/")
_PIECES = [_Symbol(_ON_THE_BOARD[8:-8] if x in "Pp" else _ON_THE_BOARD, x) for x in "PNBRQKpnbrqk"]
_SIDES, _UNKNOWN = _each([TURN_PLACE], "wb"), _Symbol((), "")
_NO_RIGHTS, *_RIGHTS = _each(CASTLING_PLACES, f"-{CASTLING_LETTERS}")
_NO_SQUARE, _THIRD, _SIXTH, *_FILES = _each(_field(3), "-36abcdefgh")
_COUNT, _NUMBER = _each(_field(4), _DIGITS), _Symbol(_field(5), _DIGITS)
_TO_SIDE, _TO_RIGHTS = _Symbol((_BOARD_END,), PADDING), _Symbol((TURN_PLACE + 1,), PADDING)
_TO_SQUARE, _TO_COUNT, _TO_NUMBER = (_Symbol(_field(number), PADDING) for number in (2, 3, 4))
_END = _Symbol((*_field(5), LAST_PLACE), PADDING)
_GAPS = [_TO_SIDE, _TO_RIGHTS, _TO_SQUARE, _TO_COUNT, _TO_NUMBER, _END]
_OTHERS = [_NO_RIGHTS, _SLASH, _NO_SQUARE, _THIRD, _SIXTH, *_FILES, *_COUNT, _NUMBER, *_GAPS]
_SYMBOLS = [_RUN, *_PIECES, *_SIDES, _UNKNOWN, *_RIGHTS, *_OTHERS]
SYMBOLS = len(_SYMBOLS)


def byte_table(meanings: Mapping[str, int], otherwise: int) -> Array:
    """A key holds all the characters that have its meaning."""
    table = np.full(256, otherwise)
    for characters, meaning in meanings.items():
        table[list(characters.encode())] = meaning
    return table


def numbered(characters: str, first: int = 0, step: int = 1) -> dict[str, int]:
    return {character: first + step * index for index, character in enumerate(characters)}


def widths() -> Array:
    return byte_table(numbered(_RUN.characters, 1) | {PADDING: _GAP}, otherwise=1)


def symbol_tables() -> tuple[Array, Array]:
    """The second table has the symbol of each byte. The first tells where a place's part of it begins."""
    table = np.full((LAST_PLACE + 1, 256), _SYMBOLS.index(_UNKNOWN), np.uint8)
    for number, symbol in enumerate(_SYMBOLS):
        places = np.array(symbol.places, int)
        table[places[:, None], list(symbol.characters.encode())] = number
    for place in _ON_THE_BOARD:  # A run of empty squares must lie within its rank.
        table[place, ord("9") - place % _RANK : ord("9")] = _SYMBOLS.index(_UNKNOWN)
    parts, part_of_place = np.unique(table, axis=0, return_inverse=True)
    return 256 * part_of_place.ravel(), parts.ravel()


def pair_values() -> Array:
    """The value of each symbol with the next one."""
    squares = [_RUN, *_PIECES]
    # Any symbol on the left may be followed by any on the right, and the pair has this value.
    rules = [
        ([_SLASH, *_PIECES], squares, 0),
        ([_RUN], _PIECES, 0),
        (squares, [_SLASH, _TO_SIDE], 0),
        ([_TO_SIDE], _SIDES, 0),
        (_SIDES, [_TO_RIGHTS], 0),
        ([_TO_RIGHTS], [_NO_RIGHTS], 0),
        ([_TO_RIGHTS, *_RIGHTS], _RIGHTS, 1),
        ([_NO_RIGHTS, *_RIGHTS], [_TO_SQUARE], 0),
        *(([_TO_SQUARE], [x], RIGHTS * number) for number, x in enumerate([_NO_SQUARE, *_FILES])),
        (_FILES, [_THIRD], 0),
        (_FILES, [_SIXTH], RIGHTS * 8),
        ([_NO_SQUARE, _THIRD, _SIXTH], [_TO_COUNT], 0),
        *(([_TO_COUNT], [x], FLAGS * _first_digit(n)) for n, x in enumerate(_COUNT)),
        *(([_COUNT[m]], [_COUNT[n]], FLAGS * _next_digit(m, n)) for m, n in np.ndindex(10, 10)),
        ([_TO_COUNT, *_COUNT], [_TO_NUMBER], 0),
        ([_TO_NUMBER], [_NUMBER], FLAGS),
        ([_NUMBER], [_NUMBER], 0),
        ([_TO_NUMBER, _NUMBER, _END], [_END], 0),
        # A row ends in padding, and then the next FEN begins. An empty square stands in after the last.
        ([_TO_COUNT, _TO_NUMBER, _END], squares, 0),
    ]
    numbers = {symbol: number for number, symbol in enumerate(_SYMBOLS)}
    values = np.full((SYMBOLS, SYMBOLS), FLAGS * MISSPELT)
    for first, second, value in rules:
        values[np.ix_([numbers[x] for x in first], [numbers[x] for x in second])] = value
    return values.ravel()


def _first_digit(digit: int) -> int:
    return 2 * (1000 + 91 * digit)


def _next_digit(before: int, digit: int) -> int:
    return 2 * (1000 + 9 * before + digit)


def fifty_move_counts() -> Array:
    """The count for each sum of the counters, or else NO_COUNT, or more than that for a misspelt FEN.

    The digits' values give each count of up to three digits an even sum of its own. A move number adds 1.
    """
    counts = np.full(MISSPELT + 1, NO_COUNT + 1)
    counts[0] = NO_COUNT
    for length in (1, 2, 3):
        for count, digits in enumerate(product(range(10), repeat=length)):
            total = _first_digit(digits[0]) + sum(_next_digit(*pair) for pair in pairwise(digits))
            counts[total : total + 2] = count
    return counts
