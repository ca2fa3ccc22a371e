"""A game, and a position that knows its place in one."""

import hashlib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self
from unicodedata import normalize

import chess

from netconv.games.clocks import starting_seconds
from netconv.games.history import snapshot
from netconv.games.ratings import Ratings, parse_rating

_PLIES_OF_A_UNIQUE_GAME = 20


def player_key(name: str) -> str:
    """Gives the same text for a name in any letter case, spacing and Unicode form."""
    return " ".join(normalize("NFKC", name).casefold().replace(",", " ").split())


@dataclass(frozen=True, eq=False)
class Game:
    """A line of a list of positions counts as a game without moves."""

    start: chess.Board
    moves: list[chess.Move] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)  # The names are in lowercase.
    number: int | None = None  # Games that are passed over count too. A bare position has no number.
    clocks: dict[int, float] = field(default_factory=dict)  # A ply's mover had these seconds after it.
    # Of a position in a test suite: the moves that solve it, and those that do not.
    best_moves: frozenset[chess.Move] = frozenset()
    avoided_moves: frozenset[chess.Move] = frozenset()
    is_puzzle: bool = False  # The first move is the opponent's, and the solver has every second one.
    is_one_move: bool = False  # A table's row gives one position, and the move that was played in it.
    line: int = 0  # The game begins in this line of its PGN.
    given_rating: float | None = None  # The user's choice takes the place of the ratings in the tags.

    @property
    def time_control(self) -> str:
        return self.tags.get("timecontrol", "")

    def player(self, color: chess.Color) -> str:
        return self.tags.get(chess.COLOR_NAMES[color], "")

    def rating(self, color: chess.Color) -> float | None:
        """The rating that the file records, if it is a possible one."""
        texts = (self.tags.get(chess.COLOR_NAMES[color] + name, "") for name in ("elo", "rating", "uscf"))
        return next(filter(None, map(parse_rating, texts)), None)

    def identity(self) -> bytes:
        """Gives the same bytes for games with the same players, date, start and moves."""
        date = re.findall("[1-9][0-9]*", self.tags.get("date") or self.tags.get("utcdate", ""))
        players = [player_key(self.player(color)).strip("?") for color in chess.COLORS]
        solutions = [sorted(map(str, moves)) for moves in (self.best_moves, self.avoided_moves)]
        facts: list[object] = [players, date, self.start.epd(), list(map(str, self.moves)), solutions]
        if not (date or all(players)) and len(self.moves) < _PLIES_OF_A_UNIQUE_GAME:
            # Different people play the same short game, so without names it needs other evidence.
            ratings = list(map(self.rating, chess.COLORS))
            facts.append(ratings if all(ratings) else [self.line])
        return hashlib.blake2b(repr(facts).encode(), digest_size=16).digest()

    def first_position(self) -> "Position":
        position = Position(None)
        vars(position).update(vars(self.start.copy()), game=self)
        return position

    def positions(self) -> Iterator["Position"]:
        """Gives the position before each move, and the game's last one."""
        position = self.first_position()
        for move in [] if self.is_one_move else self.moves:
            yield snapshot(position)
            position.push(move)
        yield position


class Position(chess.Board):
    """A board that keeps its game wherever it is passed."""

    game = Game(chess.Board())  # Boards that python-chess makes, as in `root()`, have this one.

    def copy(self, **settings: Any) -> Self:
        board = super().copy(**settings)
        board.game = self.game
        return board

    @property
    def plies(self) -> int:
        """The moves of its game so far, whatever number the game's first move has."""
        return len(self.move_stack) - len(self.game.start.move_stack)

    @property
    def played(self) -> chess.Move | None:
        return self.game.moves[self.plies] if self.plies < len(self.game.moves) else None

    @property
    def clock(self) -> float | None:
        """The mover's seconds before the move, if the game has recorded them by now."""
        return self.game.clocks.get(self.plies - 2)

    @property
    def known_clock(self) -> float:
        """As `clock`, but before a side's first move it is the starting time, and in a gap it is infinite."""
        if self.plies >= 2 or not self.game.clocks:
            return math.inf if self.clock is None else self.clock
        start = starting_seconds(self.game.time_control) if self.ply() < 2 else None
        return start or self.game.clocks.get(self.plies, math.inf)

    @property
    def ratings(self) -> Ratings:
        """The ratings that a Maia-3 gets here."""
        if self.game.given_rating is not None:
            return Ratings(self.game.given_rating, self.game.given_rating)
        return Ratings(self.game.rating(self.turn), self.game.rating(not self.turn))

    @property
    def player(self) -> str:
        """The mover's name."""
        return self.game.player(self.turn)
