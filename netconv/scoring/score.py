"""Scores models on games, as Maia's papers do, or on puzzles."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

import chess

from netconv.errors import NetconvError, OptionError, about, warn
from netconv.games.files import OnFault, read_games
from netconv.games.game import Game, Position
from netconv.games.history import snapshot
from netconv.games.selection import Selection
from netconv.inference.model import Model
from netconv.runtime.intervals import GameSums, Interval
from netconv.scoring.guesses import Guess, guess
from netconv.scoring.overlap import warn_of_training_files
from netconv.scoring.rows import AddRow, writing_rows

_Results = Iterable[tuple[Position, Sequence[Guess]]]


@dataclass(frozen=True)
class Score:
    """The score of one model. It has either the figures of games, or `puzzles` and `solved`."""

    model: str
    games: int | None = None
    moves: int | None = None
    top_1: float | None = None
    top_1_interval: Interval | None = None
    top_3: float | None = None
    mean_log_probability: float | None = None
    puzzles: int | None = None
    solved: int | None = None

    def to_json(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Lead:
    """The best model's lead over the next, as a share of the moves or puzzles."""

    best: str
    next: str
    size: float
    interval: Interval


def score(
    models: Sequence[Model],
    paths: Sequence[Path],
    selection: Selection,
    on_fault: OnFault,
    csv: Path | None = None,
    force: bool = False,
) -> tuple[list[Score], Lead | None]:
    if not models or not paths:
        raise OptionError("scoring needs at least one net and one file")
    names, inputs = [str(x.name) for x in models], [*paths, *(x.source.path for x in models)]
    rows = writing_rows(csv, names, inputs, force) if csv else nullcontext(None)
    with rows as add_row, about(", ".join(map(str, paths))):
        are_puzzles, games = _of_one_kind(read_games(paths, on_fault))
        if are_puzzles and selection != Selection(rating=selection.rating):
            raise OptionError("--player, --from-ply and --min-clock are for games, and these are puzzles")
        takes_ratings = any(model.takes_ratings for model in models)
        if are_puzzles:
            positions = _puzzle_positions(selection.games(games, takes_ratings))
        else:
            positions = selection.positions(games, takes_ratings)
        results = _written(guess(models, positions), add_row)
        scores, sums = (_score_puzzles if are_puzzles else _score_games)(names, results)
    warn_of_training_files([model.source for model in models], paths)
    if len(names) < 2:
        return scores, None
    best, second, *_ = sorted(range(len(names)), key=sums.mean, reverse=True)
    size = sums.mean(best) - sums.mean(second)
    return scores, Lead(names[best], names[second], size, sums.difference_interval(best, second))


def _written(results: _Results, add_row: AddRow | None) -> _Results:
    for position, guesses in results:
        if add_row:
            add_row(position, guesses)
        yield position, guesses


def _score_games(names: list[str], results: _Results) -> tuple[list[Score], GameSums]:
    count = len(names)
    sums = GameSums(3 * count)
    for position, guesses in results:
        ranks = [x.rank for x in guesses]
        hits = [*(rank == 1 for rank in ranks), *(rank <= 3 for rank in ranks)]
        # The rows of a table, each with one move, may say which game they are from.
        game = position.game.is_one_move and position.game.tags.get("gameid")
        sums.add(game or position.game, [*hits, *(x.log_probability for x in guesses)])
    scores = [
        Score(
            name,
            sums.games,
            sums.moves,
            sums.mean(i),
            sums.share_interval(i),
            sums.mean(count + i),
            sums.mean(2 * count + i),
        )
        for i, name in enumerate(names)
    ]
    return scores, sums


def _score_puzzles(names: list[str], results: _Results) -> tuple[list[Score], GameSums]:
    sums = GameSums(len(names))
    for game, steps in groupby(results, key=lambda result: result[0].game):
        verdicts: list[bool | None] = [None] * len(names)  # None while a model follows the solution
        for position, guesses in steps:
            verdicts = [
                _verdict(position, x.first_choice) if so_far is None else so_far
                for so_far, x in zip(verdicts, guesses, strict=True)
            ]
        sums.add(game, [verdict is not False for verdict in verdicts])
    solved = (round(sums.mean(index) * sums.games) for index in range(len(names)))
    return [
        Score(name, puzzles=sums.games, solved=own) for name, own in zip(names, solved, strict=True)
    ], sums


def _verdict(position: Position, choice: chess.Move) -> bool | None:
    """Whether the first choice solves the puzzle or fails it. None if it is the solution's next move."""
    game = position.game
    if not game.is_puzzle:
        return choice not in game.avoided_moves and (choice in game.best_moves or not game.best_moves)
    if choice == position.played:
        return None
    after = snapshot(position)
    after.push(choice)
    return after.is_checkmate()


def _puzzle_positions(games: Iterable[Game]) -> Iterator[Position]:
    for game in games:
        for position in game.positions():
            if not game.is_puzzle or (position.played and position.plies % 2):
                yield position


def _is_puzzle(game: Game) -> bool:
    return game.is_puzzle or bool(game.best_moves or game.avoided_moves)


def _of_one_kind(games: Iterable[Game]) -> tuple[bool, Iterator[Game]]:
    """Tells whether the games are puzzles, and passes on those that have an answer to score."""

    def with_answers() -> Iterator[Game]:
        left_out = kept = 0
        for game in games:
            if game.moves or _is_puzzle(game):
                kept += 1
                yield game
            else:
                left_out += game.number is None
        if not kept:
            raise NetconvError(
                "holds nothing to score: no game with moves, no puzzle, and no EPD with bm or am"
            )
        if left_out:
            warn(f"left out {left_out:,} position(s) without bm or am")

    def checked(first: Game, others: Iterator[Game]) -> Iterator[Game]:
        for game in chain([first], others):
            if _is_puzzle(game) != _is_puzzle(first):
                raise NetconvError("games and puzzles have different scores; give them in separate calls")
            yield game

    remaining = with_answers()
    first = next(remaining)
    return _is_puzzle(first), checked(first, remaining)
