"""Runs several models on the same positions, in one pass over them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import chess
import numpy as np

from netconv.encoding.batch import Batch, batch_size_for
from netconv.errors import NetconvError, about
from netconv.formats.source import Source, settle_input_format
from netconv.games.game import Position
from netconv.model.tensor import Array

_BATCHES_OF_A_SHORT_RUN = 2


@dataclass(frozen=True)
class Prediction:
    moves: list[chess.Move]  # the legal ones
    logits: Array

    @property
    def first_choice(self) -> chess.Move:
        return self.moves[int(self.logits.argmax())]

    def rank(self, move: chess.Move) -> int:
        """From 1. Of equal moves the earlier comes first, as for `first_choice`."""
        index = self.moves.index(move)
        own = self.logits[index]
        return 1 + int(np.count_nonzero(self.logits > own) + np.count_nonzero(self.logits[:index] == own))

    def log_probability(self, move: chess.Move) -> float:
        shifted = self.logits - self.logits.max()
        return float(shifted[self.moves.index(move)] - np.log(np.exp(shifted).sum()))


def predict(
    sources: Sequence[Source], positions: Iterable[Position], input_format: int | None
) -> Iterator[tuple[Position, list[Prediction]]]:
    """Each position, which must have a legal move, with every model's prediction.

    `input_format` is for those models that record none.
    """
    models, formats = [source.runnable for source in sources], []
    for source, model in zip(sources, models, strict=True):
        with about(source.name):
            named = None if model.metadata.input_format else input_format
            formats.append(settle_input_format(model.metadata, named, source.name))
    size, remaining = batch_size_for([size for model in models for size in model.batches]), iter(positions)
    for number, chunk in enumerate(iter(lambda: list(islice(remaining, size)), [])):
        batches = {own: Batch.of(list(chunk), own) for own in set(formats)}
        columns = []
        for index, source in enumerate(sources):
            with about(source.name):
                if number == _BATCHES_OF_A_SHORT_RUN and (faster := models[index].for_long_run):
                    models[index] = faster()
                batch = batches[formats[index]]
                columns.append(_predictions(batch, models[index].run(batch.planes).policy))
        yield from zip(chunk, map(list, zip(*columns, strict=True)), strict=True)


def _predictions(batch: Batch, policy: Array) -> list[Prediction]:
    found = []
    for board, legal, row in zip(batch.boards, batch.legal_moves, policy.astype(float), strict=True):
        found.append(Prediction(list(legal), row[list(legal.values())]))
        if not np.isfinite(found[-1].logits.sum()):
            raise NetconvError(f"gives numbers that are not finite in {board.fen()}")
    return found
