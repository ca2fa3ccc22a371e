"""Reads a move or one position as people write it: SAN or UCI; FEN, EPD, or UCI's `position` line."""

import re
from collections.abc import Iterator

import chess

from netconv.errors import NetconvError, OptionError

# Word processors and web pages put these in the place of plain characters.
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict(zip("♔♕♖♗♘♙♚♛♜♝♞♟\u00d7†‡", "KQRBNPKQRBNPx+#", strict=True))
    | {"\u2026": "...", "½": "1/2"}
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufe0e\ufe0f\ufeff\x1a", "")  # invisible
)
QUOTES = '"\u201c\u201d\u201e'

MOVE = (
    r"(?:[NBRQKP]?[a-h]?[1-8]?[-x:]?[a-h][1-8](?:[=/]?[NBRQnbrq]|\([NBRQ]\))?:?|[Oo0]-[Oo0](?:-[Oo0])?)"
    r"(?:(?=e\.?p)|(?!\w))"
)
# Forfeits give results such as 1/2-0 and +:-. Only a game's Result tag tells 0-0 from castling.
_POINTS = r"(?:1/2|0[.,]5|[01])"
RESULT = rf"(?:(?!0 ?- ?0(?![.,]5)){_POINTS} ?[-:] ?{_POINTS}|1/2|[-+]:[-+])(?![\w/])|\*"
MOST_PLIES = 4000  # The longest games of engines have about 1,000.
_LONGEST_POSITION = 40_000  # in characters, with its moves
SQUARE = re.compile(r"[a-h][1-8](?![0-9])")
PIECES = re.compile(r"(?:[1-8pnbrqkPNBRQK]{1,8}/){7}")  # This is how a FEN begins.
_UCI = re.compile(r"([a-h][1-8]){2}[qrbn]?")
_DECORATION = re.compile(r"^P|[/()]|:$")
_BETWEEN_MOVES = re.compile(rf"\b\d+\s*\.[\s.]*|(?<!\S)(?:{RESULT})$|[,!?+#]|e\.p\.")

_LINE = re.compile(
    r"(?:position\s+)?(?:fen:?\s+)?"
    r"(?:startpos|(?P<fen>\S+\s+\S+\s+\S+\s+[^\s;]+(?:\s+\d+){0,2}))(?![^\s;])\s*(?P<rest>.*)",
    re.IGNORECASE,
)
# A FEN with spaces in it, and then columns that begin with a number: a score, say, but no counter.
_COLUMNS = re.compile(
    r'(?P<fen>"?(?:[^\s,]+ +){3}[^\s,]+(?P<counters>(?: +\d+){0,2})"?) *[\t,]\s*+'
    r'(?P<columns>"?[#M]?[-+]?\d[-\d./]*"?(?: *[\t,].*| +#.*|;)?|[\s,]*)'
)
_JOINED = re.compile(rf";[\s{QUOTES}]*(position )?(fen:? )?({PIECES.pattern}|startpos)")
_QUOTED = re.compile(f"[{QUOTES}][^{QUOTES}]*[{QUOTES}]")
_MOVES = re.compile(r"(?:;\s*)?moves?\b:?(.*)", re.IGNORECASE)
_COMMENT = ("#", ";", "//", "%", "```")
_EPD_OPERATIONS = re.compile(r"[a-z]\w*(\s.*)?;|(am|bm|c\d|fmvn|hmvc|id)\s", re.IGNORECASE)
# No game leads to such a position, but the engine evaluates it, and odds players set it up.
# These are the names of python-chess 2, and then those of 1.
_HARMLESS = re.compile("TOO_MUCH_MATERIAL|IMPOSSIBLE_CHECK|TOO_MANY_(WHITE|BLACK|CHECKERS)")

NumberedLines = Iterator[tuple[int, str]]


def plain(text: str) -> str:
    """Replaces figurines with letters, and dashes and the like with ASCII."""
    return text if text.isascii() and "\x1a" not in text else text.translate(_PLAIN)


def parse_move(board: chess.Board, text: str) -> chess.Move:
    """Reads a legal move from `plain` text in UCI or SAN."""
    try:
        if _UCI.fullmatch(text):
            move = board.parse_uci(text)
        elif text[:1] in "Oo0":
            move = board.parse_san(text.upper().replace("0", "O"))
        else:
            move = board.parse_san(_DECORATION.sub("", text).replace(":", "x"))
    except ValueError as error:
        problem = "ambiguous" if isinstance(error, chess.AmbiguousMoveError) else "illegal"
        raise NetconvError(f"{problem} move {text[:20]!r} in {board.fen()}") from error
    if not move:
        raise NetconvError(f"a net cannot read the null move {text!r}")
    return move


def play(board: chess.Board, moves: str) -> None:
    """Plays moves in UCI or SAN, with or without move numbers."""
    for text in _words(moves):
        push(board, text)


def push(board: chess.Board, move: str) -> None:
    if len(board.move_stack) >= MOST_PLIES:
        raise NetconvError(f"the game is longer than the limit of {MOST_PLIES:,} plies")
    board.push(parse_move(board, move))


def _words(moves: str) -> list[str]:
    return _BETWEEN_MOVES.sub(" ", plain(moves).strip()).split()


def _is_only_moves(text: str) -> bool:
    words = _words(text.replace(";", " "))
    return bool(words) and all(re.fullmatch(MOVE, word) for word in words)


def parse_position(text: str) -> chess.Board:
    """Reads a FEN or `startpos`, which EPD operations, or `moves` and some moves, may follow."""
    match = _match_line(text)
    if not match:
        raise NetconvError(f"not a FEN (pieces, side to move, castling, en passant): {text.strip()[:80]!r}")
    board, rest = parse_fen(match["fen"] or chess.STARTING_FEN), match["rest"]
    require_legal(board, match["fen"])

    if _JOINED.search(_uncommented(rest)):
        raise NetconvError("positions are joined by ; but each must have a line of its own")
    if named := _MOVES.fullmatch(rest):
        moves, _, comment = _uncommented(named[1]).partition(";")
        if _is_only_moves(comment):
            raise NetconvError(f"; begins a comment, but moves follow it: {comment.strip()[:40]!r}")
        play(board, moves)
    elif _is_only_moves(rest.partition(";")[0]):
        raise NetconvError(f"write `moves` before the moves: {rest[:40]!r}")
    elif match["fen"] and _EPD_OPERATIONS.match(rest):
        _apply_operations(board, _QUOTED.sub("", rest))
    elif not is_blank(rest):
        raise NetconvError(f"unexpected text after the FEN: {rest[:40]!r}")
    return board


def _uncommented(text: str) -> str:
    """Removes a comment that begins with # or //. A # right after a move marks mate."""
    return re.split(r"(?:^|\s)#|//", text)[0]


def _match_line(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST_POSITION:
        raise NetconvError(f"a position is longer than the limit of {_LONGEST_POSITION:,} characters")
    text = plain(text).strip()
    if row := _COLUMNS.fullmatch(text):
        # Whatever changes the position or its solution must not be dropped with the score.
        has_more = re.search(r"\b(moves?|[ab]m|hmvc)\b", _uncommented(row["columns"]), re.IGNORECASE)
        is_unclear = has_more or (not row["counters"] and re.fullmatch(r"\d+\t\d+", row["columns"]))
        if is_unclear and not row["columns"].startswith("0\t"):  # 0 is harmless as a counter or a score.
            raise NetconvError(
                f"{row['columns'][:20]!r} after the FEN may be counters or scores; "
                "put spaces before counters, or name the columns in a header"
            )
        text = text if is_unclear else row["fen"]
    text = " ".join(text.split())
    if text.startswith('"') and text.endswith('"'):  # A spreadsheet doubles the quotes in a cell.
        text = text[1:-1].replace('""', '"')
    return _LINE.fullmatch(text.strip(f"{QUOTES}'"))


def solutions(board: chess.Board, line: str) -> tuple[frozenset[chess.Move], frozenset[chess.Move]]:
    """Reads the best moves (`bm`) and the moves to avoid (`am`) that a line of EPD names for its position."""
    moves: dict[str, set[chess.Move]] = {"bm": set(), "am": set()}
    match = _match_line(line)
    operations = _uncommented(_QUOTED.sub("", match["rest"] if match else ""))
    for name, operands in re.findall(r"(?:^|;)\s*([ab]m)\b([^;]*)", operations, re.IGNORECASE):
        if not (words := _words(operands)):
            raise NetconvError(f"{name} names no move")
        try:
            moves[name.lower()].update(parse_move(board, word) for word in words)
        except NetconvError as error:
            raise NetconvError(f"{name}: {error}") from error
    return frozenset(moves["bm"]), frozenset(moves["am"])


def _apply_operations(board: chess.Board, operations: str) -> None:
    """Of EPD's operations, only the two counters change the position."""
    if re.search(r"(^|;)\s*moves?\b", operations, re.IGNORECASE):
        raise NetconvError("`moves` must come right after the FEN")
    if re.search(r"\b(\w+/){7}", operations):
        raise NetconvError("a second position must have a line of its own")
    for name, value in re.findall(r"\b(hmvc|fmvn)\s+([^\s;]*)", operations, re.IGNORECASE):
        if not re.fullmatch("[0-9]{1,9}", value):
            raise NetconvError(f"{name} must be a whole number, not {value[:20]!r}")
        setattr(board, "halfmove_clock" if name.lower() == "hmvc" else "fullmove_number", int(value))


def parse_fen(fen: str) -> chess.Board:
    try:
        board = chess.Board(fen)
    except ValueError as error:
        raise NetconvError(f"not a FEN: {str(error)[:200]}") from error
    board.chess960 = board.has_chess960_castling_rights()
    return board


def as_board(position: object) -> chess.Board:
    """Takes a board or the text of a position, as the functions of the library do."""
    if isinstance(position, str):
        return parse_position(position)
    if not isinstance(position, chess.Board):
        raise OptionError(f"a position must be a chess.Board or a FEN, not {type(position).__name__}")
    if position.uci_variant != "chess":
        raise NetconvError(f"Lc0 does not play {position.uci_variant}")
    return position


def require_legal(board: chess.Board, fen: str | None = None) -> None:
    """`fen` is what the user wrote: the board's own has lost any wrong castling rights."""
    status = board.status()
    if names := [x.name for x in chess.Status(status) if x.name and not _HARMLESS.match(x.name)]:
        faults = ", ".join(names).lower().replace("_", " ")
        raise NetconvError(f"illegal position ({faults}): {fen or board.fen()}")


def is_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith(_COMMENT)
