"""A game, and a position that knows its place in one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import chess

from netconv.games.history import snapshot
from netconv.games.ratings import Ratings


@dataclass(frozen=True, eq=False)
class Game:
    """A line of a list of positions counts as a game without moves."""

    start: chess.Board
    moves: list[chess.Move] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)  # by name in lowercase
    number: int | None = None  # from 1, counting the games that are passed over; None outside a PGN
    clocks: dict[int, float] = field(default_factory=dict)  # the mover's seconds after the move of each ply
    # Of a position in a test suite: the moves that solve it, and those that do not.
    best_moves: frozenset[chess.Move] = frozenset()
    avoided_moves: frozenset[chess.Move] = frozenset()
    is_puzzle: bool = False  # its first move is then the opponent's, and the solver has every second one

    def first_position(self) -> "Position":
        position = Position(None)
        vars(position).update(vars(self.start.copy()), game=self)
        return position

    def positions(self) -> Iterator["Position"]:
        """Before each move, and after the last."""
        position = self.first_position()
        for move in self.moves:
            yield snapshot(position)
            position.push(move)
        yield position


class Position(chess.Board):
    """A board that keeps its game wherever it is passed."""

    game = Game(chess.Board())  # stands in on the boards that python-chess makes, as in `root()`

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
    def ratings(self) -> Ratings:
        """From the game's tags. A file writes ?, - or 0 for a rating that it does not know."""
        tags = (self.game.tags.get(f"{chess.COLOR_NAMES[x]}elo", "") for x in (self.turn, not self.turn))
        found = (re.fullmatch(r"\s*([0-9]{1,5}(\.[0-9]*)?)\??\s*", tag) for tag in tags)
        return Ratings(*((float(match[1]) or None) if match else None for match in found))

    @property
    def player(self) -> str:
        """The mover's name."""
        return self.game.tags.get(chess.COLOR_NAMES[self.turn], "")
