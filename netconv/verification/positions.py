"""Reads positions as people write them: FEN, EPD, UCI's `position` lines, and PGN."""

import codecs
import io
import re
from collections.abc import Iterator
from importlib import resources
from itertools import chain, islice
from pathlib import Path

import chess

from netconv import progress
from netconv.errors import NetconvError, about

_LINE = re.compile(
    r"(?:position\s+)?(?:fen:?\s+)?"
    r"(?:startpos|(?P<fen>\S+\s+\S+\s+\S+\s+[^\s;]+(?:\s+\d+){0,2}))(?![^\s;])\s*(?P<rest>.*)",
    re.IGNORECASE,
)
_COMMENT = ("#", ";", "//", "%")
_EPD_OPERATIONS = re.compile(r"[a-z]\w*(\s.*)?;|(am|bm|c\d|fmvn|hmvc|id)\s", re.IGNORECASE)
_PGN_START = re.compile(r'\[\w+\s+"|\{|\d+\s*\.|\*$')
_MOVE_NUMBER_OR_RESULT = re.compile(r"\b\d+\s*\.+|\b(1-0|0-1|1/2-1/2)$|[*,!?]")
_LONGEST_LINE = 2**20

NumberedLines = Iterator[tuple[int, str]]


def builtin_positions(count: int | None = None) -> list[chess.Board]:
    """The first few already cover both colours, castling, en passant, promotion, repetition and the count."""
    text = resources.files(__package__).joinpath("builtin_positions.txt").read_text()
    return list(islice(_read_lines(enumerate(text.splitlines(), start=1)), count))


def read_positions(path: Path) -> Iterator[chess.Board]:
    """Streams a file's positions. A PGN gives every position of each game's main line, with its history."""
    with about(path), path.open("rb") as file:
        lines = _numbered_lines(file, path.stat().st_size)
        first = next((line for line in lines if not _is_blank(line[1])), None)
        if first is None:
            raise NetconvError("the file holds no positions")
        if _PGN_START.match(first[1].strip()):
            from netconv.verification.pgn import read_games

            yield from read_games(chain([first], lines))
        else:
            yield from _read_lines(chain([first], lines))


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
    elif not _is_blank(rest):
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


def _is_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith(_COMMENT)


def _read_lines(lines: NumberedLines) -> Iterator[chess.Board]:
    for number, line in lines:
        if not _is_blank(line):
            try:
                yield parse_position(line)
            except NetconvError as error:
                raise NetconvError(f"line {number}: {error}") from error


def _numbered_lines(file: io.BufferedReader, size: int) -> NumberedLines:
    # Chess itself is ASCII, so names and comments in any other encoding can safely be garbled.
    is_wide = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = io.TextIOWrapper(file, "utf-16" if is_wide else "utf-8", errors="replace")
    for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), start=1):
        if "\0" in line:
            raise NetconvError("not a text file; unpack it, or save it as UTF-8")
        if size:
            progress.report("positions", file.tell() / size)
        yield number, line.replace("\ufeff", "")  # files that were joined have a BOM in the middle too
