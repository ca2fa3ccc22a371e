"""Reads moves in UCI in the graph, and checks that each piece could make its move on an empty board."""

from collections.abc import Iterator

import chess
import numpy as np

from netconv.formats.onnx.arrays import Expression
from netconv.formats.onnx.fen.grammar import CODES, EMPTY, KINDS, PADDING, byte_table, numbered
from netconv.formats.onnx.fen.position import KINGS_LANDING, MAY_CASTLE, TARGET_CODES, Position
from netconv.formats.onnx.fen.text import MOVE_BYTES, Reader
from netconv.model.contract import POLICY_SIZE
from netconv.model.moves import all_moves
from netconv.model.tensor import Array

# A move's key is `64 * origin + destination`, plus this for a promotion's letter.
_LETTERS = numbered("qrbn", first=64 * 64, step=64 * 64)
_MISSPELT = 5 * 64 * 64
# A move's kind follows from what its two squares hold. Unless it is one of these, it is that of its piece.
_NEVER, _PAWNS_CAPTURE, _ONTO_ROOK, _ONTO_LANDING = 0, 7, 8, 9


def read_moves(reader: Reader, moves: Expression, position: Position) -> Expression:
    """Returns each move's index among the 1858 logits."""
    places = 256 * np.arange(2 * MOVE_BYTES).reshape(2, -1)
    parts = (moves.cast() + position.is_black.look_up(places)).look_up(_meanings())
    # Older runtimes cannot multiply an empty matrix by a vector, so the factors are a matrix too.
    keys = (parts @ np.ones((MOVE_BYTES, 1), int)).at_most(_MISSPELT)
    contents = position.targets[keys // [64, 1] % 64] @ [[TARGET_CODES], [1]]

    table = _indices()
    # Few keys are moves, so the table leaves out the columns that are the same.
    columns, column_of_key = np.unique(table, axis=1, return_inverse=True)
    cells = contents.look_up(_kinds() * columns.shape[1]) + keys.look_up(column_of_key.ravel())
    indices = cells.reshape(-1).look_up_many(columns.ravel())

    # A move that is there twice, perhaps as e1g1 and e1h1, would get two shares of the probability.
    is_named = reader.node("ScatterElements", np.zeros(POLICY_SIZE, int), indices, (indices >= 0).cast())
    reader.require(is_named.reduce("Sum", keepdims=True).equals(indices.size()))
    return indices


def _meanings() -> Array:
    """For White and for Black, what each byte adds to the key in each of a move's places."""
    parts = []
    for ranks in ("12345678", "87654321"):
        for step in (64, 1):
            parts += [numbered("abcdefgh", step=step), numbered(ranks, step=8 * step)]
        parts.append(_LETTERS | {PADDING: 0})
    return np.concatenate([byte_table(part, otherwise=_MISSPELT) for part in parts])


def _kinds() -> Array:
    """The kind of a move, for what its origin and its destination hold."""
    kinds = np.full((TARGET_CODES // CODES, CODES, TARGET_CODES // CODES, CODES), _NEVER)
    victims = range(KINDS + chess.PAWN, KINDS + chess.KING)
    for piece in chess.PIECE_TYPES:
        kinds[:, piece, :, [EMPTY, *victims]] = piece
    kinds[:, chess.PAWN, :, victims] = _PAWNS_CAPTURE
    kings = kinds.reshape(TARGET_CODES, TARGET_CODES)[chess.KING :: CODES]
    kings[:, [MAY_CASTLE + chess.ROOK, MAY_CASTLE + KINGS_LANDING + chess.ROOK]] = _ONTO_ROOK
    kings[:, KINGS_LANDING + EMPTY] = _ONTO_LANDING
    return kinds.ravel()


def _indices() -> Array:
    """The index for each kind of move and each key, or else -1."""
    table = np.full((_ONTO_LANDING + 1, _MISSPELT + 1), -1)
    for index, (origin, destination, letter) in enumerate(all_moves()):
        for kind in _able_kinds(origin, destination):
            promotes = kind in (chess.PAWN, _PAWNS_CAPTURE) and destination >= chess.A8
            if promotes or not letter:  # The plain move promotes to a knight.
                table[kind, 64 * origin + destination + (_LETTERS[letter or "n"] if promotes else 0)] = index
    # The policy has castling as the king's move onto its rook.
    from_e1 = table[:, 64 * chess.E1 :]
    from_e1[_ONTO_LANDING, [chess.C1, chess.G1]] = from_e1[_ONTO_ROOK, [chess.A1, chess.H1]]
    return table


def _able_kinds(origin: chess.Square, destination: chess.Square) -> Iterator[int]:
    """The policy has only the moves of a queen and of a knight."""
    files, ranks = abs(destination % 8 - origin % 8), destination // 8 - origin // 8
    if files * abs(ranks) == 2:
        yield chess.KNIGHT
        return
    yield from (chess.QUEEN, chess.BISHOP if files and ranks else chess.ROOK)
    if max(files, abs(ranks)) == 1:
        yield from (chess.KING, _ONTO_LANDING)
    if max(origin, destination) < chess.A2:
        yield _ONTO_ROOK
    if (files, ranks) == (1, 1):
        yield _PAWNS_CAPTURE
    # From its second rank a pawn may take two steps, and from its fifth it may take en passant.
    if (files, ranks) == (0, 1) or (origin // 8, files, ranks) in ((1, 0, 2), (4, 1, 1)):
        yield chess.PAWN
