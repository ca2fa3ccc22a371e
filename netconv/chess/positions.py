"""Positions from a file, from a caller, or built in."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from importlib import resources
from itertools import chain, islice
from pathlib import Path

import chess

from netconv.chess.notation import NumberedLines, is_blank, parse_position, require_legal
from netconv.chess.pgn import Game, read_games
from netconv.errors import NetconvError, OptionError, about
from netconv.support import progress

_PGN_START = re.compile(r'\[\w+\s+"|\{|\d+\s*\.|\*$')
_PLAYER_TAGS = {chess.WHITE: "White", chess.BLACK: "Black"}
_LONGEST_LINE = 2**20

Position = chess.Board | str
Positions = Position | Iterable[Position] | os.PathLike[str]


def builtin_positions(count: int | None = None) -> list[chess.Board]:
    """The first few cover both colours, castling, en passant, promotion, repetition and the 50-move rule."""
    text = resources.files(__package__).joinpath("builtin_positions.txt").read_text()
    return list(islice(_read_lines(enumerate(text.splitlines(), start=1)), count))


def read_positions(
    path: str | os.PathLike[str], *, player: str | None = None
) -> Iterator[tuple[chess.Board, chess.Move | None]]:
    """Streams a file's positions, each with its history, and with the move that was played in it, if any.

    With `player`, it gives only the positions of a PGN in which that player is to move.
    """
    is_found = False
    for game in _read_file(Path(path)):
        board = game.start
        for move in [*game.moves, None]:
            if player is None or player.casefold() == game.tags.get(_PLAYER_TAGS[board.turn], "").casefold():
                is_found = True
                yield board.copy(), move
            if move:
                board.push(move)
    if not is_found:
        raise NetconvError(f"has no game of {player!r}, going by the White and Black tags", path)


def read_boards(path: Path) -> Iterator[chess.Board]:
    return (board for board, _ in read_positions(path))


def _read_file(path: Path) -> Iterator[Game]:
    with about(path), path.open("rb") as file:
        lines = _numbered_lines(file, path.stat().st_size)
        first = next((line for line in lines if not is_blank(line[1])), None)
        if first is None:
            raise NetconvError("the file holds no positions")
        if _PGN_START.match(first[1].strip()):
            yield from read_games(chain([first], lines))
        else:
            yield from (Game(board, [], {}) for board in _read_lines(chain([first], lines)))


def as_boards(positions: Positions) -> Iterator[chess.Board]:
    if isinstance(positions, os.PathLike):
        yield from read_boards(Path(positions))
        return
    for position in [positions] if isinstance(positions, chess.Board | str) else positions:
        board = parse_position(position) if isinstance(position, str) else position
        if not isinstance(board, chess.Board):
            raise OptionError(f"a position must be a chess.Board or a FEN, not {type(board).__name__}")
        require_legal(board)
        yield board


def _read_lines(lines: NumberedLines) -> Iterator[chess.Board]:
    for number, line in lines:
        if not is_blank(line):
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
