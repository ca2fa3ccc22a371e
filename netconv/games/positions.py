"""Positions from files, from a caller, or built in."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import resources
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import chess

from netconv.errors import OptionError, about, warn
from netconv.games.files import OnFault, Paths, as_paths, read_games
from netconv.games.game import Game, Position
from netconv.games.history import snapshot
from netconv.games.notation import as_board, is_blank, parse_position, require_legal
from netconv.games.ratings import sample_tags
from netconv.games.samples import sample_of_games
from netconv.games.selection import Selection, player_names

PositionLike = chess.Board | str
Positions = PositionLike | os.PathLike[str] | Iterable[PositionLike | os.PathLike[str]]


def builtin_positions(count: int | None = None) -> list[chess.Board]:
    """The first few cover both colours, castling, en passant, promotion, repetition and the 50-move rule."""
    text = resources.files(__package__).joinpath("builtin_positions.txt").read_text()
    boards = islice((parse_position(line) for line in text.splitlines() if not is_blank(line)), count)
    return [Game(board, tags=sample_tags(number)).first_position() for number, board in enumerate(boards)]


def read_positions(
    path: Paths, *, player: str | Iterable[str] | None = None
) -> Iterator[tuple[Position, chess.Move | None]]:
    """Streams the positions of a file or several, each with its history and the move played in it, if any.

    With `player`, which is one name or several, it gives only the positions in which that player is to move.
    Games with a fault are left out, and raise an error after the last position.
    """
    paths, selection = as_paths(path), Selection(player_names(player))
    with about(", ".join(map(str, paths))):
        for game in selection.of_players(read_games(paths, with_answers=False)):
            yield from ((x, x.played) for x in game.positions() if selection.includes(x.player))


def as_boards(
    positions: Positions, on_fault: OnFault | None = None, on_warning: Callable[[str], None] = warn
) -> Iterator[chess.Board]:
    """Takes boards, FENs and files in any mix. Faults in files are handled as `read_games` says."""
    for are_files, items in groupby(_items(positions), key=lambda item: isinstance(item, Path)):
        if are_files:
            for game in read_games(list(items), on_fault, on_warning=on_warning, with_answers=False):
                yield from game.positions()
            continue
        for item in items:
            board = as_board(item)
            if board is item:  # A FEN was checked when it was read.
                require_legal(board)
            yield board


def _items(positions: Positions) -> Iterator[Any]:
    """Gives each position that a caller gave, and a `Path` for each file."""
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
    boards: tuple[chess.Board, ...] = ()  # Empty if the files can be read again.

    def __iter__(self) -> Iterator[chess.Board]:
        # `kept_positions` has reported the files' faults and warnings already.
        return iter(self.boards) if self.boards else as_boards(self.paths, lambda _: None, lambda _: None)


def kept_positions(positions: Positions | None, on_fault: OnFault | None = None) -> KeptPositions | None:
    """Reads the positions through now, so that each fault is reported once and before any long work.

    Of a pipe, which can be read only once, it keeps a sample.
    """
    if positions is None:
        return None
    positions = path_or_position(positions) if isinstance(positions, str) else positions
    items = [snapshot(x) if isinstance(x, chess.Board) else x for x in _items(positions)]
    if not items:
        raise OptionError("positions is empty")
    paths = tuple(x for x in items if isinstance(x, Path))
    if not all(path.is_file() for path in paths):
        return KeptPositions(paths, tuple(sample_of_games(as_boards(items, on_fault))))
    if len(paths) < len(items):
        return KeptPositions(paths, tuple(as_boards(items, on_fault)))
    for _ in read_games(paths, on_fault, with_answers=False):
        pass
    return KeptPositions(paths)


def path_or_position(text: str) -> Path | str:
    """A string names a file, unless there is none and it looks like a position."""
    looks_like_one = re.search(r"startpos|\b(\w+/){7}\w+\s", text)
    return text if looks_like_one and not os.path.exists(text) else Path(text)  # noqa: PTH110
