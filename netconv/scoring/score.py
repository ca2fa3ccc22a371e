"""Scores models on games, as Maia's papers do, or on puzzles."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path

import chess

from netconv.errors import NetconvError, OptionError, about, require_choice, warn
from netconv.games.files import OnFault, read_games
from netconv.games.game import Game, Position
from netconv.games.history import snapshot
from netconv.games.selection import Selection
from netconv.inference.model import Model
from netconv.output.plots import writing_plot
from netconv.runtime.intervals import GameSums
from netconv.scoring.figures import GROUPINGS, By, Grouping, Score, score_games, with_fits
from netconv.scoring.guesses import Entrant, Results, guess
from netconv.scoring.plot import draw_groups
from netconv.scoring.rows import writing_rows


def score(
    models: Sequence[Model],
    paths: Sequence[Path],
    selection: Selection,
    on_fault: OnFault,
    *,
    ratings: Sequence[float] = (),
    by: By | None = None,
    csv: Path | None = None,
    plot: Path | None = None,
    force: bool = False,
) -> list[Score]:
    """A Maia-3 gets a score at each of `ratings`."""
    if not models or not paths:
        raise OptionError("scoring needs at least one net and one file")
    if csv and plot and os.path.realpath(csv) == os.path.realpath(plot):
        raise OptionError("--csv and --plot name the same file")
    if any(rating is None for rating in ratings):
        raise OptionError("each of several ratings must be a number, not None")
    for rating in ratings:  # The selection checks each, and then knows that no game needs a rating.
        selection = replace(selection, rating=rating)
    entrants, grouping = _entrants(models, ratings), grouping_for(by, plot)
    inputs = [*paths, *(x.source.path for x in models)]
    with ExitStack() as outputs:
        figure = outputs.enter_context(writing_plot(plot, inputs, force)) if plot else None
        # Without a file for the rows, the results are only passed on.
        written = outputs.enter_context(writing_rows(csv, entrants, inputs, force)) if csv else iter
        fingerprints: dict[str, str] = {}
        with about(", ".join(map(str, paths))):
            others = _with_answers(read_games(paths, on_fault, fingerprints=fingerprints))
            first = next(others)
            games = chain([first], others)
            takes_ratings = any(model.takes_ratings for model in models)
            if not _is_puzzle(first):
                results = guess(entrants, selection.positions(games, takes_ratings))
                scores = score_games(entrants, written(results), grouping)
            elif grouping or selection != Selection(rating=selection.rating):
                flags = "--player, --from-ply, --min-clock, --by and --plot"
                raise OptionError(f"{flags} are for games, and these are puzzles")
            else:
                results = guess(entrants, _puzzle_positions(selection.games(games, takes_ratings)))
                scores = _score_puzzles(entrants, written(results))
        if figure and grouping:
            draw_groups(figure, scores, grouping)
    for model in models:
        known = model.metadata.tuned_files.split(",")
        if seen := ", ".join(name for name, fingerprint in fingerprints.items() if fingerprint in known):
            warn(f"{model.name}: was tuned on {seen}, so its score is too high; score it on other games")
    return scores


def grouping_for(by: By | None, plot: Path | None) -> Grouping | None:
    """A plot needs groups, so it gets those by rating unless others are named."""
    if by is None:
        return GROUPINGS["rating"] if plot else None
    require_choice("by", by, GROUPINGS)
    return GROUPINGS[by]


def _entrants(models: Sequence[Model], ratings: Sequence[float]) -> list[Entrant]:
    entrants = []
    for model in models:
        own = [Entrant(model, rating) for rating in dict.fromkeys(ratings) if model.takes_ratings]
        entrants += own or [Entrant(model)]
    return entrants


def _score_puzzles(entrants: list[Entrant], results: Results) -> list[Score]:
    sums = GameSums(len(entrants))
    for game, steps in groupby(results, key=lambda result: result[0].game):
        verdicts: list[bool | None] = [None] * len(entrants)  # None while a model follows the solution
        for position, guesses in steps:
            verdicts = [
                _verdict(position, x.first_choice) if so_far is None else so_far
                for so_far, x in zip(verdicts, guesses, strict=True)
            ]
        sums.add(game, [verdict is not False for verdict in verdicts])
    scores = [
        Score(str(model.name), rating, puzzles=sums.games, solved=round(sums.mean(column) * sums.games))
        for column, (model, rating) in enumerate(entrants)
    ]
    return with_fits(scores, sums)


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


def _with_answers(games: Iterable[Game]) -> Iterator[Game]:
    """Passes on the games that have an answer to score. Either all of them are puzzles, or none is."""
    kinds: set[bool] = set()
    left_out = 0
    for game in games:
        if not game.moves and not _is_puzzle(game):
            left_out += game.number is None
            continue
        kinds.add(_is_puzzle(game))
        if len(kinds) > 1:
            raise NetconvError("games and puzzles have different scores; give them in separate calls")
        yield game
    if not kinds:
        raise NetconvError("holds nothing to score: no game with moves, no puzzle, and no EPD with bm or am")
    if left_out:
        warn(f"left out {left_out:,} position(s) without bm or am")
