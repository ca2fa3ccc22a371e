"""Runs several models on the same positions, in one pass over them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import chess
import numpy as np

from netconv.encoding.batch import Batch
from netconv.encoding.encoding import Encoding
from netconv.formats.opening import SourceLike, open_source
from netconv.games.game import Position
from netconv.games.ratings import Ratings
from netconv.inference.model import Model
from netconv.inference.prediction import BatchResult


class Entrant(NamedTuple):
    """A model that gets a score. Without a rating, a Maia-3 plays at those of each game."""

    model: Model
    rating: float | None = None

    @staticmethod
    def name_of(model: object, rating: float | None) -> str:
        return str(model) if rating is None else f"{model} at {rating:g}"


class Guess(NamedTuple):
    """What a model made of one position. Where no move was played, the last two mean nothing."""

    first_choice: chess.Move
    value: float  # The mover's chance of a win, less that of a loss.
    rank: int  # The played move has rank 1 if it is the first choice.
    log_probability: float


Results = Iterator[tuple[Position, Sequence[Guess]]]


def open_model(
    given: Model | SourceLike,
    input_format: int | None,
    policy_head: str | None = None,
    value_head: str | None = None,
) -> Model:
    """Among several models, `input_format` is meant only for those that record none."""
    if isinstance(given, Model):
        return given
    source = open_source(given, policy_head, value_head)
    input_format = None if source.runnable.metadata.input_format else input_format
    return Model(source, input_format=input_format, policy_head=policy_head, value_head=value_head)


def guess(entrants: Sequence[Entrant], positions: Iterator[Position]) -> Results:
    """Gives each position, which must have a legal move, with every entrant's guess."""
    size = max(x.model.batch_size for x in entrants)
    while chunk := list(islice(positions, size)):
        batches: dict[tuple[Encoding, float | None], Batch] = {}
        columns = []
        for model, rating in entrants:
            if len(chunk) == size:  # A file that fills a batch usually fills many.
                model.speed_up()
            if (key := (model.encoding, rating)) not in batches:
                batches[key] = model.encode(chunk, Ratings(rating, rating))
            columns.append(_guesses(model.run(batches[key]), chunk))
        yield from zip(chunk, zip(*columns, strict=True), strict=True)


def _guesses(result: BatchResult, positions: Sequence[Position]) -> list[Guess]:
    batch, log_policy = result.batch, result.log_policy
    indices = [
        moves[move] if (move := x.played) else 0
        for x, moves in zip(positions, batch.legal_moves, strict=True)
    ]
    played = (batch.indices == np.array(indices)[:, None]).argmax(axis=1, keepdims=True)
    own = np.take_along_axis(log_policy, played, axis=1)
    # Of equally likely moves the earlier one ranks higher, as it does for the first choice.
    is_ahead = (log_policy > own) | ((log_policy == own) & (np.arange(log_policy.shape[1]) < played))
    first_choices = [move for move in result.best_moves if move]
    numbers = (result.value.tolist(), (1 + is_ahead.sum(axis=1)).tolist(), own[:, 0].tolist())
    return [Guess(*row) for row in zip(first_choices, *numbers, strict=True)]
