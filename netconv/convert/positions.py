"""Keeps the user's positions for conversions, which may need them more than once."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from netconv.errors import OptionError

if TYPE_CHECKING:  # python-chess takes a while to import, and most conversions get no positions
    from netconv.chess.positions import Position, Positions


def kept_positions(positions: "Positions | None") -> "Path | tuple[Position, ...] | None":
    """A regular file stays a path. All else, a pipe too, is read now."""
    if positions is None:
        return None
    from netconv.chess.history import snapshot
    from netconv.chess.positions import as_boards, path_or_position

    positions = path_or_position(positions) if isinstance(positions, str) else positions
    if isinstance(positions, os.PathLike) and Path(positions).is_file():
        return Path(positions)
    if not (boards := tuple(map(snapshot, as_boards(positions)))):
        raise OptionError("positions is empty")
    return boards
