"""Adds up the figures of all moves, and of groups of them. The fields of the results are public."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import chess

from netconv.games.game import Position
from netconv.runtime.intervals import GameSums, Interval
from netconv.scoring.guesses import Entrant, Results

Fit = Literal["best", "within noise", "worse"]
By = Literal["rating", "ply"]


class Grouping(NamedTuple):
    title: str
    width: int
    measure: Callable[[Position], float | None]

    def start_of(self, position: Position) -> int | None:
        measure = self.measure(position)
        return None if measure is None else int(measure // self.width * self.width)


GROUPINGS: dict[str, Grouping] = {
    "rating": Grouping("the mover's rating", 100, lambda x: x.game.rating(x.turn)),
    "ply": Grouping("ply", 10, Position.ply),
}


@dataclass(frozen=True)
class Group:
    from_: int | None  # The band begins here. None is the group of unrated movers.
    games: int
    moves: int
    top_1: float
    top_1_interval: Interval
    top_3: float
    top_3_interval: Interval
    mean_log_probability: float
    mean_log_probability_interval: Interval | None  # One game gives none.

    def to_json(self) -> dict[str, object]:
        return {key.removesuffix("_"): value for key, value in vars(self).items()}


@dataclass(frozen=True)
class Score:
    """The score of one model at one rating. It has either the figures of games, or `puzzles` and `solved`."""

    model: str
    rating: float | None = None  # This is set if the user chose it.
    games: int | None = None
    moves: int | None = None
    top_1: float | None = None
    top_1_interval: Interval | None = None
    top_3: float | None = None
    top_3_interval: Interval | None = None
    mean_log_probability: float | None = None
    mean_log_probability_interval: Interval | None = None
    mean_rating: float | None = None  # The games record this for the players whose moves count.
    puzzles: int | None = None
    solved: int | None = None
    # These are set if there are several scores. They go by log-probability, or by the share that is solved.
    fit: Fit | None = None
    behind_best: float | None = None
    behind_best_interval: Interval | None = None
    groups: tuple[Group, ...] | None = None

    @property
    def name(self) -> str:
        return Entrant.name_of(self.model, self.rating)

    def to_json(self) -> dict[str, object]:
        fields = vars(self) | {"groups": self.groups and [group.to_json() for group in self.groups]}
        return {key: value for key, value in fields.items() if value is not None}


def score_games(entrants: Sequence[Entrant], results: Results, grouping: Grouping | None) -> list[Score]:
    # The sums have a column for each entrant's log-probability, then for each top-1, then for each top-3.
    count = len(entrants)
    total = GameSums(3 * count)
    groups: dict[int | None, GameSums] = defaultdict(lambda: GameSums(3 * count))
    last_games: dict[chess.Color, object] = {}
    rating_sum, rating_count = 0.0, 0
    for position, guesses in results:
        # The rows of a table, each with one move, may say which game they are from.
        game = (position.game.is_one_move and position.game.tags.get("gameid")) or position.game
        numbers = [x.log_probability for x in guesses]
        numbers += [x.rank <= top for top in (1, 3) for x in guesses]
        total.add(game, numbers)
        if grouping:
            groups[grouping.start_of(position)].add(game, numbers)
        if last_games.get(position.turn) != game:  # A player's rating counts once in each game.
            last_games[position.turn] = game
            if rating := position.game.rating(position.turn):
                rating_sum, rating_count = rating_sum + rating, rating_count + 1

    starts = sorted(groups, key=lambda start: math.inf if start is None else start)
    scores = [
        Score(
            str(entrant.model.name),
            entrant.rating,
            **_figures(total, column, count),
            mean_rating=rating_sum / rating_count if rating_count else None,
            groups=tuple(Group(x, **_figures(groups[x], column, count)) for x in starts) or None,
        )
        for column, entrant in enumerate(entrants)
    ]
    return with_fits(scores, total)


def _figures(sums: GameSums, column: int, entrants: int) -> dict[str, Any]:
    top_1, top_3 = column + entrants, column + 2 * entrants
    low, high = sums.interval({column: 1})
    return {
        "games": sums.games,
        "moves": sums.moves,
        "top_1": sums.mean(top_1),
        "top_1_interval": sums.share_interval(top_1),
        "top_3": sums.mean(top_3),
        "top_3_interval": sums.share_interval(top_3),
        "mean_log_probability": sums.mean(column),
        "mean_log_probability_interval": _if_finite((low, min(high, 0))),
    }


def with_fits(scores: list[Score], sums: GameSums) -> list[Score]:
    """Compares each score with the best one on the same games, by the first columns of `sums`."""
    if len(scores) < 2:
        return scores
    best = max(range(len(scores)), key=sums.mean)

    def compared(column: int, score: Score) -> Score:
        if column == best:
            return replace(score, fit="best")
        interval = sums.difference_interval(best, column)
        return replace(
            score,
            fit="worse" if interval[0] > 0 else "within noise",
            behind_best=sums.mean(best) - sums.mean(column),
            behind_best_interval=_if_finite(interval),
        )

    return [compared(column, score) for column, score in enumerate(scores)]


def _if_finite(interval: Interval) -> Interval | None:
    return interval if math.isfinite(interval[0]) else None
