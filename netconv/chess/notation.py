"""Reads one position as people write it: FEN, EPD, or UCI's `position` line."""

import re
from collections.abc import Iterator

import chess

from netconv.errors import NetconvError

_LINE = re.compile(
    r"(?:position\s+)?(?:fen:?\s+)?"
    r"(?:startpos|(?P<fen>\S+\s+\S+\s+\S+\s+[^\s;]+(?:\s+\d+){0,2}))(?![^\s;])\s*(?P<rest>.*)",
    re.IGNORECASE,
)
_COMMENT = ("#", ";", "//", "%")
_EPD_OPERATIONS = re.compile(r"[a-z]\w*(\s.*)?;|(am|bm|c\d|fmvn|hmvc|id)\s", re.IGNORECASE)
_MOVE_NUMBER_OR_RESULT = re.compile(r"\b\d+\s*\.+|\b(1-0|0-1|1/2-1/2)$|[*,!?]")

NumberedLines = Iterator[tuple[int, str]]


def parse_position(text: str) -> chess.Board:
    """A FEN, with or without counters, or `startpos`; then EPD operations, or `moves` and some moves."""
    match = _LINE.fullmatch(" ".join(text.split()).strip("\"'"))
    if not match:
        raise NetconvError(f"not a FEN (pieces, side to move, castling, en passant): {text.strip()[:80]!r}")
    rest = match["rest"]
    try:
        board = chess.Board(match["fen"] or chess.STARTING_FEN)
    except ValueError as error:
        raise NetconvError(f"not a FEN: {str(error)[:200]}") from error
    board.chess960 = board.has_chess960_castling_rights()
    require_legal(board, match["fen"])

    if rest.split()[:1] == ["moves"]:
        play(board, re.split(r"\s#|;", rest.removeprefix("moves"))[0])
    elif _EPD_OPERATIONS.match(rest):
        counters = dict(re.findall(r"\b(hmvc|fmvn)\s+(\d+)", re.sub(r'"[^"]*"', "", rest)))
        board.halfmove_clock = int(counters.get("hmvc", board.halfmove_clock))
        board.fullmove_number = int(counters.get("fmvn", board.fullmove_number))
    elif not is_blank(rest):
        raise NetconvError(f"unexpected text after the FEN: {rest[:40]!r}")
    return board


def play(board: chess.Board, moves: str) -> None:
    """Plays moves in UCI or SAN, with or without move numbers."""
    for text in _MOVE_NUMBER_OR_RESULT.sub(" ", moves.strip()).split():
        is_uci = re.fullmatch(r"([a-h][1-8]){2}[qrbn]?", text)
        try:
            move = board.parse_uci(text) if is_uci else board.parse_san(text)
        except ValueError as error:
            problem = "ambiguous" if isinstance(error, chess.AmbiguousMoveError) else "illegal"
            raise NetconvError(f"{problem} move {text[:20]!r} in {board.fen()}") from error
        if not move:
            raise NetconvError(f"a net cannot read the null move {text!r}")
        board.push(move)


def require_legal(board: chess.Board, fen: str | None = None) -> None:
    """`fen` is what the user wrote: the board's own has lost any wrong castling rights."""
    if status := board.status():
        faults = ", ".join(str(flag.name).lower().replace("_", " ") for flag in chess.Status if flag & status)
        raise NetconvError(f"illegal position ({faults}): {fen or board.fen()}")


def is_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith(_COMMENT)
