"""Positions from files, from a caller, or built in."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import chess

from netconv.errors import NetconvError, OptionError
from netconv.games.files import FileReader
from netconv.games.files import OnFault as OnFault
from netconv.games.game import Game, Position
from netconv.games.history import snapshot
from netconv.games.notation import as_board, is_blank, parse_position, require_legal
from netconv.games.ratings import sample_tags

_FAULTS_SHOWN = 5

PositionLike = chess.Board | str
Positions = PositionLike | os.PathLike[str] | Iterable[PositionLike | os.PathLike[str]]


def builtin_positions(count: int | None = None) -> list[chess.Board]:
    """The first few cover both colours, castling, en passant, promotion, repetition and the 50-move rule."""
    text = resources.files(__package__).joinpath("builtin_positions.txt").read_text()
    boards = islice((parse_position(line) for line in text.splitlines() if not is_blank(line)), count)
    return [Game(board, tags=sample_tags(number)).first_position() for number, board in enumerate(boards)]


def read_positions(
    path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], *, player: str | None = None
) -> Iterator[tuple[Position, chess.Move | None]]:
    """Streams the positions of a file or several, each with its history and the move played in it, if any.

    With `player`, it gives only the positions of a PGN in which that player is to move. Games with a fault
    are left out, and raise an error after the last position.
    """
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    is_found = False
    with raising_faults_last() as on_fault:
        for position in read_files(paths, on_fault):
            if player is None or player.casefold() == position.player.casefold():
                is_found = True
                yield position, position.played
    if not is_found:
        cause = f"has no game of {player!r}, going by the White and Black tags"
        raise NetconvError(cause, ", ".join(map(str, paths))) if paths else OptionError("no file is named")


@contextmanager
def raising_faults_last() -> Iterator[OnFault]:
    """Collects faults, and raises them as one error when the work is done."""
    faults: list[NetconvError] = []
    try:
        yield faults.append
    except NetconvError as error:
        if not faults:
            raise
        faults.append(error)
    if faults:
        path = faults[0].path
        causes = [x.cause if x.path == path else str(x) for x in faults[:_FAULTS_SHOWN]]
        more = f"; and {len(faults) - _FAULTS_SHOWN} more" if faults[_FAULTS_SHOWN:] else ""
        raise NetconvError("; ".join(causes) + more, path)


def read_games_in(paths: Sequence[Path], on_fault: OnFault | None = None) -> Iterator[Game]:
    """Without `on_fault`, the first fault raises. With it, one raises only if there is no game at all."""
    return FileReader(on_fault).games(paths)


def read_files(paths: Sequence[Path], on_fault: OnFault | None = None) -> Iterator[Position]:
    """Like `read_games_in`, for those who need only the positions."""
    return _positions_of(FileReader(on_fault, reads_solutions=False).games(paths))


def _positions_of(games: Iterable[Game]) -> Iterator[Position]:
    return (position for game in games for position in game.positions())


def as_boards(positions: Positions) -> Iterator[chess.Board]:
    for are_files, items in groupby(_items(positions), key=lambda item: isinstance(item, Path)):
        if are_files:
            yield from (position for position, _ in read_positions(items))
            continue
        for board in map(as_board, items):
            require_legal(board)
            yield board


def _items(positions: Positions) -> Iterator[Any]:
    """Each position that a caller gave, and a `Path` for each file."""
    if isinstance(positions, str | bytes) or not isinstance(positions, Iterable):
        yield Path(positions) if isinstance(positions, os.PathLike) else positions
        return
    for item in positions:
        is_file = isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.isfile(item))  # noqa: PTH113
        yield Path(item) if is_file else item  # type: ignore[arg-type]


@dataclass(frozen=True)
class KeptPositions:
    """Positions that can be read again, also in another process."""

    paths: tuple[Path, ...]
    boards: tuple[chess.Board, ...] = ()  # all of them, unless regular files hold them all
    is_checked: bool = False  # whether the files' faults and warnings have been reported

    def __iter__(self) -> Iterator[chess.Board]:
        if self.boards:
            return iter(self.boards)
        if self.is_checked:
            reader = FileReader(lambda _: None, lambda _: None, reads_solutions=False)
            return _positions_of(reader.games(self.paths))
        return read_files(self.paths)


def kept_positions(positions: Positions | None) -> KeptPositions | None:
    """What a caller gave. A fault in a file will raise, since a function cannot both return and fail."""
    if positions is None:
        return None
    positions = path_or_position(positions) if isinstance(positions, str) else positions
    items = [snapshot(x) if isinstance(x, chess.Board) else x for x in _items(positions)]
    if not items:
        raise OptionError("positions is empty")
    paths = tuple(x for x in items if isinstance(x, Path))
    if len(paths) == len(items) and all(path.is_file() for path in paths):
        return KeptPositions(paths)
    return KeptPositions(paths, tuple(as_boards(items)))


def checked_positions(paths: Sequence[Path] | None, on_fault: OnFault) -> KeptPositions | None:
    """What a command line gave. The files are read through now, so that each fault is reported once."""
    if not paths:
        return None
    if not all(path.is_file() for path in paths):
        return KeptPositions(tuple(paths), tuple(read_files(paths, on_fault)))
    for _ in FileReader(on_fault, reads_solutions=False).games(paths):
        pass
    return KeptPositions(tuple(paths), is_checked=True)


def path_or_position(text: str) -> Path | str:
    """A string names a file, unless there is none and it looks like a position."""
    looks_like_one = re.search(r"startpos|(\w+/){7}\w+\s", text)
    return text if looks_like_one and not os.path.exists(text) else Path(text)  # noqa: PTH110
