"""Reads FENs in the graph, and checks their syntax.

A board keeps the layout of its FEN: eight ranks of nine slots, the last of which holds the slash. One more
slot holds the side to move.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

import chess
import numpy as np

from netconv.formats.onnx.arrays import Arrays, Expression
from netconv.model.tensor import Array

FEN_BYTES, MOVE_BYTES = 96, 5
PADDING = " \0"

# What a slot may hold. White's pawn to king are 1 to 6, and Black's are 7 to 12.
EMPTY, KINDS, CODES = 0, 6, 16
_DIGIT, _LAST_PIECE, SLASH, _END, _UNKNOWN = -1, 12, 13, 14, 15
WHITE_TO_MOVE = 13  # Black is one more.
RANK_SLOTS, TURN_SLOT, BOARD_SLOTS = 9, 72, 73

# The fields after the pieces. Anything further is a fault.
_SIDE, _CASTLING, _EN_PASSANT, _COUNT, _MOVE_NUMBER, _TOO_MANY = range(1, 7)
_FIELD_BYTES = FEN_BYTES - TURN_SLOT
CASTLING_LETTERS = "KQABCDEFGHkqabcdefgh"
_DIGITS = "0123456789"


class _Symbol(IntEnum):
    WRONG = 0
    GAP = auto()
    SIDE = auto()
    DASH = auto()
    RIGHT = auto()
    FILE = auto()
    RANK = auto()
    DIGIT = auto()


@dataclass
class Reader(Arrays):
    """Collects all that must be true of the input."""

    conditions: list[Expression] = field(default_factory=list)

    def require(self, condition: Expression) -> None:
        self.conditions.append(condition.reshape(-1))

    def is_wrong(self) -> Expression:
        return self.join(*self.conditions).apply("Not").cast().sum() > 0


class Fens(NamedTuple):
    """Each array has a row for each FEN."""

    boards: Expression
    castling: Expression  # Each byte of the fields has its place in CASTLING_LETTERS, from 1, or else 0.
    en_passant: Expression  # This is 0 for none, and then 1 to 16 for a3 to h3 and a6 to h6.
    count: Expression  # Each byte of the fields has its digit of the fifty-move count, or else -1.


def slot_of(square: chess.Square) -> int:
    return RANK_SLOTS * (7 - chess.square_rank(square)) + chess.square_file(square)


def code_of(kind: chess.PieceType, color: chess.Color) -> int:
    return kind if color == chess.WHITE else kind + KINDS


def byte_table(meanings: Mapping[str, int], otherwise: int = 0) -> Array:
    """A key holds all the characters that have its meaning."""
    table = np.full(256, otherwise)
    for characters, meaning in meanings.items():
        table[list(characters.encode())] = meaning
    return table


def numbered(characters: str, first: int = 0, step: int = 1) -> dict[str, int]:
    return {character: first + step * index for index, character in enumerate(characters)}


def read_fens(reader: Reader, fens: Expression) -> Fens:
    text = fens.cast()
    pieces, length = _read_pieces(reader, text)
    meaning = _read_fields(reader, text, length)
    is_black = meaning({_SIDE: {"b": 1}}, 0)[:, :1]
    en_passant = meaning({_EN_PASSANT: numbered("abcdefgh", 1) | {"6": 8}}, 0)
    return Fens(
        boards=reader.join(pieces, is_black + WHITE_TO_MOVE, axis=1),
        castling=meaning({_CASTLING: numbered(CASTLING_LETTERS, 1)}, 0),
        en_passant=en_passant.sum().at_most(16),
        count=meaning({_COUNT: numbered(_DIGITS)}, -1),
    )


def _read_pieces(reader: Reader, text: Expression) -> tuple[Expression, Expression]:
    """Returns the slots of the ranks, and how many bytes they take in each FEN."""
    start = text[:, :TURN_SLOT]
    codes = numbered("PNBRQKpnbrqk", 1) | {"12345678": _DIGIT, "/": SLASH, PADDING: _END}
    widths = start.look_up_many(byte_table(numbered("12345678", 1), 1), TURN_SLOT)
    # Each byte lands in the last slot that it covers, counted from 1. The later fields land in a spare one.
    ends = widths.running_sum().at_most(TURN_SLOT + 1)
    slots = (text[:, : TURN_SLOT + 2] * EMPTY).apply(
        "ScatterElements", ends, start.look_up_many(byte_table(codes, _UNKNOWN), TURN_SLOT), axis=1
    )[:, 1:-1]
    pieces = slots.at_least(EMPTY)

    layout = np.tile([*[_LAST_PIECE] * 8, SLASH], 8)
    layout[-1] = _END
    reader.require(pieces.at_least(_LAST_PIECE).equals(layout))
    reader.require(slots[:, :-1] + pieces[:, 1:] >= EMPTY)  # No digit follows another.
    return pieces, (ends < TURN_SLOT).cast().sum(keepdims=True)


# Gives the meaning of each byte of the fields, from those of each field's characters and of all others.
_Meaning = Callable[[Mapping[int, Mapping[str, int]], int], Expression]


def _read_fields(reader: Reader, text: Expression, start: Expression) -> _Meaning:
    is_text = text.look_up_many(byte_table({PADDING: 0}, 1), FEN_BYTES)
    reader.require((is_text * np.arange(FEN_BYTES)).max(keepdims=True) < start + _FIELD_BYTES)

    places = start + np.arange(_FIELD_BYTES + 1)  # They begin with the gap after the pieces.
    is_text = is_text.in_each_row(places)
    fields = (is_text[:, 1:] > is_text[:, :-1]).cast().running_sum().at_most(_TOO_MANY)
    reader.require(fields.column(-1) >= _EN_PASSANT)
    keys = fields * 256 + text.in_each_row(places)[:, 1:]

    def meaning(by_field: Mapping[int, Mapping[str, int]], otherwise: int) -> Expression:
        table = [byte_table(by_field.get(number, {}), otherwise) for number in range(_TOO_MANY + 1)]
        return keys.look_up_many(table, _FIELD_BYTES)

    _check_spelling(reader, meaning)
    return meaning


def _check_spelling(reader: Reader, meaning: _Meaning) -> None:
    alphabets = {
        _SIDE: {"wb": _Symbol.SIDE},
        _CASTLING: {"-": _Symbol.DASH, CASTLING_LETTERS: _Symbol.RIGHT},
        _EN_PASSANT: {"-": _Symbol.DASH, "abcdefgh": _Symbol.FILE, "36": _Symbol.RANK},
        _COUNT: {_DIGITS: _Symbol.DIGIT},
        _MOVE_NUMBER: {_DIGITS: _Symbol.DIGIT},
    }
    successors = {
        _Symbol.GAP: [_Symbol.GAP, _Symbol.DASH, _Symbol.RIGHT, _Symbol.FILE, _Symbol.DIGIT],
        _Symbol.SIDE: [_Symbol.GAP],
        _Symbol.DASH: [_Symbol.GAP],
        _Symbol.RIGHT: [_Symbol.GAP, _Symbol.RIGHT],
        _Symbol.FILE: [_Symbol.RANK],
        _Symbol.RANK: [_Symbol.GAP],
        _Symbol.DIGIT: [_Symbol.GAP, _Symbol.DIGIT],
    }
    may_follow = [[after in successors.get(before, []) for after in _Symbol] for before in _Symbol]
    with_gaps = {number: alphabet | {PADDING: _Symbol.GAP} for number, alphabet in alphabets.items()}
    symbols = meaning(with_gaps, _Symbol.WRONG)
    pairs = symbols[:, :-1] * len(_Symbol) + symbols[:, 1:]
    reader.require(pairs.look_up_many(may_follow, _FIELD_BYTES - 1) > 0)
