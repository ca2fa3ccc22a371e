"""Chooses the games and moves that count in scoring and tuning."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import chess

from netconv.errors import NetconvError, OptionError, warn
from netconv.games.clocks import is_daily
from netconv.games.game import Game, Position, player_key
from netconv.games.ratings import DEFAULT_RATING, HIGHEST_RATING, NEEDS_MAIA3

_MOST_NAMES, _SHOWN_NAMES = 20_000, 5  # A suggestion is chosen from so many names, and lists so many.
_CLOCKS = "such as [%clk 0:03:00] (one such as 1:30 is ambiguous without a TimeControl tag)"


@dataclass(frozen=True)
class Selection:
    players: tuple[str, ...] = ()  # Without any, the moves of all players count.
    from_ply: int = 0
    min_clock: float | None = None  # in seconds, before the move
    rating: float | None = None  # A Maia-3 gets this for both sides, in place of each game's ratings.

    def __post_init__(self) -> None:
        for name, limit in (("from_ply", self.from_ply), ("min_clock", self.min_clock or 0)):
            if not isinstance(limit, int | float) or not 0 <= limit < math.inf:
                raise OptionError(f"{name} must be a number from 0 on, not {limit!r}")
        if not isinstance(rating := self.rating or 0, int | float) or not 0 <= rating <= HIGHEST_RATING:
            raise OptionError(f"rating must be a number from 0 to {HIGHEST_RATING}, not {rating!r}")
        if not all(isinstance(name, str) and name.strip() for name in self.players):
            raise OptionError("a player's name must be text, and not empty")

    def positions(self, games: Iterable[Game], takes_ratings: bool = False) -> Iterator[Position]:
        """Gives the position before each chosen move, game by game. Raises at the end if there was none.

        `takes_ratings` says whether the positions are for a Maia-3.
        """
        moves = without_clocks = 0
        for game in self.games(games, takes_ratings):
            if self.min_clock and not game.clocks and not is_daily(game.time_control):
                without_clocks += bool(game.moves)
                continue
            for position in game.positions():
                if self.min_clock and position.known_clock < self.min_clock:
                    break  # As in the Maia-3 paper, either player's time trouble ends the game.
                if position.played and position.ply() >= self.from_ply and self.includes(position.player):
                    moves += 1
                    yield position
        if without_clocks and not moves:
            raise NetconvError(f"--min-clock needs games with clocks, {_CLOCKS}")
        if without_clocks:
            warn(f"--min-clock left out {without_clocks:,} game(s) without clocks {_CLOCKS}")
        if not moves:
            raise NetconvError("no move is left to count" if self != Selection() else "no game has a move")

    def games(self, games: Iterable[Game], takes_ratings: bool = False) -> Iterator[Game]:
        """Gives each of the players' games once."""
        if self.rating is not None and not takes_ratings:
            raise OptionError(NEEDS_MAIA3)
        chosen = _without_copies(self.of_players(games))
        if self.rating is not None:
            return (replace(game, given_rating=self.rating) for game in chosen)
        return noting_unrated(chosen) if takes_ratings else chosen

    def includes(self, player: str) -> bool:
        return not self.players or player_key(player) in map(player_key, self.players)

    def of_players(self, games: Iterable[Game]) -> Iterator[Game]:
        others: Counter[str] = Counter()
        found: set[str] = set()
        for game in games:
            names = [game.player(color) for color in chess.COLORS]
            if self.players:
                found.update(player_key(x) for x in names if self.includes(x))
                others.update(x for x in names if x in others or len(others) < _MOST_NAMES)
            if any(map(self.includes, names)):
                yield game
        for name in (x for x in self.players if player_key(x) not in found):
            cause = (
                f"there is no game of {name!r}, going by the White and Black tags{_likeliest(name, others)}"
            )
            if not found:
                raise NetconvError(cause)
            warn(cause)


def player_names(player: str | Iterable[str] | None) -> tuple[str, ...]:
    """Takes one name, several or none, as the functions of the library do."""
    return (player,) if isinstance(player, str) else tuple(player or ())


def noting_unrated(games: Iterable[Game]) -> Iterator[Game]:
    """Passes the games on, and then warns of those for which a Maia-3 had to assume a rating."""
    unrated = total = 0
    for game in games:
        total += 1
        names_ratings = any(name.endswith(("elo", "rating")) for name in game.tags)
        if (game.moves or names_ratings) and not game.is_puzzle:  # A bare position has no rating to miss.
            unrated += None in map(game.rating, chess.COLORS)
        yield game
    if unrated:
        warn(
            f"{unrated:,} of {total:,} game(s) have a missing or impossible rating. An unrated mover counts "
            f"as {DEFAULT_RATING}, and an unrated opponent as the mover's equal; --rating sets one for all"
        )


def _without_copies(games: Iterable[Game]) -> Iterator[Game]:
    seen: set[bytes] = set()
    copies = 0
    for game in games:
        # Many games share a position and its move, so equal rows of a table are no copies.
        if not game.is_one_move:
            if (identity := game.identity()) in seen:
                copies += 1
                continue
            seen.add(identity)
        yield game
    if copies:
        noun = "copy" if copies == 1 else "copies"
        warn(f"left out {copies:,} {noun} of a game (the same players, date, start and moves)")


def _likeliest(wanted: str, names: Counter[str]) -> str:
    def likelihood(name: str) -> tuple[float, int]:
        given, key = player_key(wanted), player_key(name)
        similarity = 1.0 if given in key else SequenceMatcher(None, given, key).ratio()
        return similarity if similarity >= 0.5 else 0, names[name]

    found = sorted((name for name in names if name.strip("? ")), key=likelihood, reverse=True)
    return f"; the likeliest are {', '.join(map(repr, found[:_SHOWN_NAMES]))}" if found else ""
