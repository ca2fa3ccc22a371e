"""Positions from a file, from a caller, or built in."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import resources
from itertools import chain, islice
from pathlib import Path

import chess

from netconv.chess.game import Game, Position
from netconv.chess.history import snapshot
from netconv.chess.notation import NumberedLines, as_board, is_blank, parse_position, require_legal
from netconv.chess.pgn import read_games
from netconv.chess.pgn_tokens import TAG_START
from netconv.chess.ratings import sample_tags
from netconv.errors import NetconvError, OptionError, about, warn

_PGN_START = re.compile(rf"{TAG_START.pattern}|\{{|\d+\s*\.|1\s+[a-hN]|\*$")
_FAULTS_SHOWN = 5

PositionLike = chess.Board | str
Positions = PositionLike | Iterable[PositionLike] | os.PathLike[str]
OnFault = Callable[[NetconvError], None]


def builtin_positions(count: int | None = None) -> list[chess.Board]:
    """The first few cover both colours, castling, en passant, promotion, repetition and the 50-move rule."""
    text = resources.files(__package__).joinpath("builtin_positions.txt").read_text()
    boards = islice(_read_lines(enumerate(text.splitlines(), start=1)), count)
    return [Game(board, tags=sample_tags(number)).first_position() for number, board in enumerate(boards)]


def read_positions(
    path: str | os.PathLike[str], *, player: str | None = None
) -> Iterator[tuple[Position, chess.Move | None]]:
    """Streams a file's positions, each with its history, and with the move that was played in it, if any.

    With `player`, it gives only the positions of a PGN in which that player is to move. Games with a fault
    are left out, and raise an error after the last position.
    """
    is_found, faults = False, list[NetconvError]()
    for position in read_file(Path(path), faults.append):
        if player is None or player.casefold() == position.player.casefold():
            is_found = True
            yield position, position.played
    if faults:
        more = f"; and {len(faults) - _FAULTS_SHOWN} more" if faults[_FAULTS_SHOWN:] else ""
        raise NetconvError("; ".join(x.cause for x in faults[:_FAULTS_SHOWN]) + more, faults[0].path)
    if not is_found:
        raise NetconvError(f"has no game of {player!r}, going by the White and Black tags", path)


def read_file(path: Path, on_fault: OnFault | None = None) -> Iterator[Position]:
    """Without `on_fault`, the first game with a fault raises."""
    return (position for game in _read_games(path, on_fault) for position in game.positions())


def read_games_in(paths: Sequence[Path], on_fault: OnFault | None = None) -> Iterator[Game]:
    return (game for path in paths for game in _read_games(path, on_fault))


def _read_games(path: Path, on_fault: OnFault | None) -> Iterator[Game]:
    from netconv.chess.lines import STANDARD_INPUT, numbered_lines  # the unpackers take a while to import

    name, is_empty = "standard input" if path == STANDARD_INPUT else path, True

    def report(cause: str) -> None:
        nonlocal is_empty
        if not on_fault:
            raise NetconvError(cause, name)
        on_fault(NetconvError(cause, name))
        is_empty = False

    with about(name):
        lines = numbered_lines(path)
        first = next((line for line in lines if not is_blank(line[1])), (0, ""))
        if _PGN_START.match(first[1].strip()):
            games = read_games(chain([first], lines), lambda message: warn(f"{name}: {message}"), report)
        else:
            games = map(Game, _read_lines(chain([first], lines)))
        for game in games:
            is_empty = False
            yield game
        if is_empty:
            raise NetconvError("the file holds no positions")


def as_boards(positions: Positions) -> Iterator[chess.Board]:
    if isinstance(positions, os.PathLike):
        yield from read_file(Path(positions))
        return
    is_several = isinstance(positions, Iterable) and not isinstance(positions, str | bytes)
    for board in map(as_board, positions if is_several else [positions]):  # type: ignore[arg-type]
        require_legal(board)
        yield board


def kept_positions(positions: Positions | None) -> Path | tuple[chess.Board, ...] | None:
    """Positions in a form that can be read again: a regular file stays a path, and all else is read now."""
    if positions is None:
        return None
    positions = path_or_position(positions) if isinstance(positions, str) else positions
    if isinstance(positions, os.PathLike) and Path(positions).is_file():
        return Path(positions)
    if not (boards := tuple(map(snapshot, as_boards(positions)))):
        raise OptionError("positions is empty")
    return boards


def path_or_position(text: str) -> Path | str:
    """A string names a file, unless there is none and it looks like a position."""
    looks_like_one = re.search(r"startpos|(\w+/){7}\w+\s", text)
    return text if looks_like_one and not os.path.exists(text) else Path(text)  # noqa: PTH110


def _read_lines(lines: NumberedLines) -> Iterator[chess.Board]:
    for number, line in lines:
        if not is_blank(line):
            try:
                yield parse_position(line)
            except NetconvError as error:
                raise NetconvError(f"line {number}: {error}") from error
