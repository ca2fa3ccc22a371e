"""Positions from the built-in games, in three parts that have no game and no position in common."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from itertools import zip_longest
from typing import TypeVar

import chess

from netconv.games.game import Game
from netconv.games.history import snapshot
from netconv.games.ratings import sample_tags

Moves = tuple[str, ...]
T = TypeVar("T")

_PLIES_APART = 5  # Neighbouring positions are much alike. An odd step alternates the colours.
_move_of = cache(chess.Move.from_uci)


def calibration_positions(count: int | None = None) -> list[chess.Board]:
    """Compression calibrates on these."""
    return _boards(_parts()[0][:count])


def choosing_positions(count: int | None = None) -> list[chess.Board]:
    """Compression tries out its choices on these."""
    return _boards(_parts()[2][:count])


def measuring_positions(count: int | None = None) -> list[chess.Board]:
    """A model's cost is measured on these."""
    return _boards(_parts()[1][:count])


@cache
def _parts() -> list[list[tuple[int, Moves, int]]]:
    """Lists each position as its game and its ply, in an order that makes any first few a fair sample."""
    text = resources.files(__package__).joinpath("builtin_games.txt").read_text()
    games = [tuple(line.split()) for line in text.splitlines() if not line.startswith("#")]
    seen: set[Moves] = set()
    picks = []
    for number, game in enumerate(games):
        beginnings = {game[:ply] for ply in range(number % _PLIES_APART, len(game), _PLIES_APART)} - seen
        seen |= beginnings
        plies = sorted(map(len, beginnings))
        # Start each game at a different ply, or the first positions would all be openings.
        first = number // 2 % max(len(plies), 1)
        picks.append([(number, game, ply) for ply in plies[first:] + plies[:first]])
    return [in_turns(part) for part in (picks[0::4], picks[1::2], picks[2::4])]


def in_turns(games: Iterable[Sequence[T]]) -> list[T]:
    """Takes the first of each game, then the second of each, and so on."""
    return [pick for turn in zip_longest(*games) for pick in turn if pick is not None]


def _boards(picks: list[tuple[int, Moves, int]]) -> list[chess.Board]:
    wanted = defaultdict(set)
    for number, moves, ply in picks:
        wanted[number, moves].add(ply)
    boards: dict[tuple[int, int], chess.Board] = {}
    for (number, moves), plies in wanted.items():
        game = Game(chess.Board(), list(map(_move_of, moves)), sample_tags(number), number + 1)
        board = game.first_position()
        for ply in range(max(plies) + 1):
            if ply in plies:
                boards[number, ply] = snapshot(board)
            board.push(game.moves[ply])
    return [boards[number, ply] for number, _, ply in picks]
