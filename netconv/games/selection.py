"""Chooses the moves of some games that are to count."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from unicodedata import normalize

import chess

from netconv.errors import NetconvError, OptionError, warn
from netconv.games.game import Game, Position

_MOST_NAMES, _SHOWN_NAMES = 20_000, 5  # that are kept for a suggestion, and that it lists


@dataclass(frozen=True)
class Selection:
    player: str | None = None
    from_ply: int = 0
    min_clock: float | None = None  # in seconds, before the move

    def __post_init__(self) -> None:
        for name, limit in (("from_ply", self.from_ply), ("min_clock", self.min_clock or 0)):
            if not isinstance(limit, int | float) or not 0 <= limit < math.inf:
                raise OptionError(f"{name} must be a number from 0 on, not {limit!r}")

    def positions(self, games: Iterable[Game]) -> Iterator[Position]:
        """The position before each chosen move. Raises at the end if there was none."""
        names: Counter[str] = Counter()
        own_games = without_clocks = moves = 0
        for game in games:
            players = {color: game.tags.get(chess.COLOR_NAMES[color], "") for color in chess.COLORS}
            colors = [x for x in players if self.player is None or _key(players[x]) == _key(self.player)]
            if not colors:
                names.update(x for x in players.values() if x in names or len(names) < _MOST_NAMES)
                continue
            own_games += 1
            if self.min_clock and not game.clocks:
                without_clocks += bool(game.moves)
                continue
            for position in game.positions():
                if position.played and position.turn in colors and self._counts(position):
                    moves += 1
                    yield position
        if self.player is not None and not own_games:
            raise NetconvError(
                f"no game is of {self.player!r}, going by the White and Black tags{self._likely(names)}"
            )
        if without_clocks and not moves:
            raise NetconvError("--min-clock needs games with clocks, as in { [%clk 0:03:00] }")
        if without_clocks:
            warn(f"left out {without_clocks:,} of {own_games:,} games, which have no clocks for --min-clock")
        if not moves:
            raise NetconvError("no move is left to count" if self != Selection() else "no game has a move")

    def _counts(self, position: Position) -> bool:
        if position.plies < self.from_ply or not self.min_clock:
            return position.plies >= self.from_ply
        # Before a side's first move no time is recorded, and hardly any has run when it is made.
        clock = position.game.clocks.get(position.plies) if position.plies < 2 else position.clock
        return clock is not None and clock >= self.min_clock

    def _likely(self, names: Counter[str]) -> str:
        wanted = _key(self.player or "")

        def likelihood(name: str) -> tuple[float, int]:
            similarity = 1.0 if wanted in _key(name) else SequenceMatcher(None, wanted, _key(name)).ratio()
            return similarity if similarity >= 0.5 else 0, names[name]

        found = sorted((name for name in names if name.strip("? ")), key=likelihood, reverse=True)
        return f"; the likeliest are {', '.join(map(repr, found[:_SHOWN_NAMES]))}" if found else ""


def _key(name: str) -> str:
    """The same for a name in any letter case, spacing and Unicode form."""
    return " ".join(normalize("NFKC", name).casefold().split())
