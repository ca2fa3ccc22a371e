"""A net or a converted model, loaded once and ready to predict."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, repeat
from typing import Any

import chess
import numpy as np

from netconv.encoding.batch import Batch, batch_size_for, in_chunks
from netconv.encoding.encoding import settle_encoding
from netconv.errors import OptionError, about
from netconv.formats.opening import SourceLike, open_source
from netconv.formats.source import Source
from netconv.games.positions import Positions, as_boards
from netconv.games.ratings import NO_RATINGS, Ratings
from netconv.inference.prediction import BatchResult, Prediction

# Starting the faster runtime takes about as long as the slower one needs for this many positions.
_POSITIONS_OF_A_SHORT_RUN = 128

RatingsLike = float | Iterable[float] | None


class Model:
    """Takes a net, the path of a net or of any converted model, or a Keras model.

    `input_format` is needed only for another converter's model that does not record it.
    """

    def __init__(
        self,
        model: SourceLike | Source,
        *,
        input_format: int | None = None,
        policy_head: str | None = None,
        value_head: str | None = None,
    ) -> None:
        self.source = model if isinstance(model, Source) else open_source(model, policy_head, value_head)
        self._runnable = self.source.runnable
        self._positions_run = 0
        self.name, self.metadata = self.source.name, self._runnable.metadata
        with about(self.name):
            self.metadata.require_heads(policy_head, value_head)
            self.encoding = settle_encoding(self.metadata, input_format, self.name)

    def __repr__(self) -> str:
        return f"<Model {self.name}: input format {self.input_format}>"

    @property
    def input_format(self) -> int:
        return self.encoding.number

    @property
    def takes_ratings(self) -> bool:
        return self.encoding.takes_ratings

    @property
    def batch_size(self) -> int:
        return batch_size_for(self._runnable.batches)

    def predict(
        self, positions: Positions, rating: RatingsLike = None, opponent_rating: RatingsLike = None
    ) -> Prediction:
        """Takes boards, FENs or the paths of files, and returns arrays with a row for each position.

        A rating is for Maia-3: one number, or one for each position. The default is a PGN's own, or 1500.
        """
        boards = as_boards(positions)
        ratings: Iterator[Ratings] = repeat(NO_RATINGS)
        if rating is not None or opponent_rating is not None:
            listed = [board for chunk in in_chunks(boards, self.batch_size) for board in chunk]
            columns = (_one_for_each(given, len(listed)) for given in (rating, opponent_rating))
            boards, ratings = iter(listed), map(Ratings, *columns)
        self.speed_up()
        return Prediction.of(
            self.run(self.encode(chunk, list(islice(ratings, len(chunk)))))
            for chunk in in_chunks(boards, self.batch_size)
        )

    def results(self, boards: Iterable[chess.Board], ratings: Ratings = NO_RATINGS) -> Iterator[BatchResult]:
        """Reads the positions only as their results are wanted, so that memory stays flat."""
        self.encoding.require_use_for(ratings)
        return (self.run(self.encode(chunk, ratings)) for chunk in in_chunks(boards, self.batch_size))

    def encode(self, boards: Sequence[chess.Board], ratings: Ratings | list[Ratings] = NO_RATINGS) -> Batch:
        for given in {ratings} if isinstance(ratings, Ratings) else set(ratings):
            self.encoding.require_use_for(given)
        return Batch.of(boards, self.encoding, ratings)

    def run(self, batch: Batch) -> BatchResult:
        if self._positions_run >= _POSITIONS_OF_A_SHORT_RUN:
            self.speed_up()
        self._positions_run += len(batch.boards)
        with about(self.name):
            return BatchResult.checked(batch, self._runnable.run(batch))

    def speed_up(self) -> None:
        """Changes to a runtime that is slower to start and faster to run, if there is one."""
        if self._runnable.for_long_run:
            with about(self.name):
                self._runnable = self._runnable.for_long_run()


def _one_for_each(ratings: RatingsLike, count: int) -> list[Any]:
    if isinstance(ratings, str) or not isinstance(ratings, Iterable):
        return [ratings] * count
    each = np.ravel(ratings if isinstance(ratings, np.ndarray) else list(ratings)).tolist()
    if len(each) != count:
        raise OptionError(f"there are {count} positions, but {len(each)} ratings")
    return list(each)
