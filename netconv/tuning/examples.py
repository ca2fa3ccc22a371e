"""The moves to learn from, packed into a temporary file so that memory does not grow with the games."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, TYPE_CHECKING

import numpy as np

from netconv.encoding.batch import BATCH_SIZE, Batch
from netconv.games.game import Game, Position
from netconv.model.contract import PLANES_SHAPE, POLICY_SIZE, Outputs
from netconv.model.tensor import Array

if TYPE_CHECKING:
    from netconv.tuning.learner import Learner

_PLANES, _MOST_LEGAL_MOVES = PLANES_SHAPE[0], 256
_RECORD = np.dtype(
    [
        ("squares", np.uint8, (_PLANES, 8)),  # a plane has one number on some squares, and 0 on the others
        ("numbers", np.float32, _PLANES),
        ("legal", np.uint8, -(-POLICY_SIZE // 8)),
        ("first_policy", np.float16, _MOST_LEGAL_MOVES),  # of the legal moves, in the order of their indices
        ("first_value", np.float32, 3),
        ("first_moves_left", np.float32, (1,)),
        ("played", np.int32),
        ("ply", np.int32),
        ("game", np.int32),
    ]
)


@dataclass(frozen=True)
class Examples:
    """A batch of positions, each with the move that was played and with what the first net made of it."""

    records: Array

    @property
    def planes(self) -> Array:
        squares = np.unpackbits(self.records["squares"], axis=-1)
        return np.reshape(squares * self.records["numbers"][..., None], (-1, *PLANES_SHAPE))

    @property
    def legal(self) -> Array:
        return np.unpackbits(self.records["legal"], axis=-1, count=POLICY_SIZE).astype(bool)

    @property
    def first_policy(self) -> Array:
        legal = self.legal
        policy = np.zeros(legal.shape, np.float32)
        policy[legal] = self.records["first_policy"][_used_places(legal)]
        return policy


class ExampleFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._game_ends = array("q")  # the number of examples up to the end of each game

    @property
    def games(self) -> int:
        return len(self._game_ends)

    def fill(self, positions: Iterator[Position], input_format: int, first_net: "Learner") -> None:
        game: Game | None = None
        while boards := list(islice(positions, BATCH_SIZE)):
            batch = Batch.of([*boards], input_format)
            records = _packed(batch, first_net.predict(batch.planes))
            for record, board, indices in zip(records, boards, batch.legal_moves, strict=True):
                assert board.played
                if board.game is not game:
                    game = board.game
                    self._game_ends.append(self._game_ends[-1] if self.games else 0)
                self._game_ends[-1] += 1
                record["played"], record["ply"] = indices[board.played], board.plies
                record["game"] = self.games
            self._file.write(records.tobytes())

    def split(self, held_out_games: int) -> tuple[Array, Array]:
        """The numbers of the examples to train on, and of those of some games from all over the files."""
        is_held_out = np.zeros(self.games, bool)
        is_held_out[np.arange(1, held_out_games + 1) * self.games // held_out_games - 1] = True
        of_examples = np.repeat(is_held_out, np.diff(self._game_ends, prepend=0))
        return np.flatnonzero(~of_examples), np.flatnonzero(of_examples)

    def batches(self, numbers: Array) -> Iterator[Examples]:
        for start in range(0, len(numbers), BATCH_SIZE):
            yield Examples(np.frombuffer(b"".join(self._read(numbers[start : start + BATCH_SIZE])), _RECORD))

    def _read(self, numbers: Iterable[int]) -> Iterator[bytes]:
        for number in numbers:
            self._file.seek(int(number) * _RECORD.itemsize)
            yield self._file.read(_RECORD.itemsize)


def log_probabilities(logits: Array, legal: Array | bool = True) -> Array:
    shifted = np.where(legal, logits, -np.inf)
    shifted -= shifted.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def _packed(batch: Batch, first: Outputs[Array]) -> Array:
    records = np.zeros(len(batch.boards), _RECORD)
    planes = batch.planes.reshape(len(records), _PLANES, -1)
    records["squares"] = np.packbits(planes != 0, axis=-1)
    records["numbers"] = np.where(planes.max(-1) > 0, planes.max(-1), planes.min(-1))
    legal = np.zeros((len(records), POLICY_SIZE), bool)
    for row, indices in zip(legal, batch.legal_moves, strict=True):
        row[list(indices.values())] = True
    records["legal"] = np.packbits(legal, axis=-1)
    records["first_policy"][_used_places(legal)] = np.exp(log_probabilities(first.policy, legal))[legal]
    records["first_value"][:, : first.value.shape[1]] = first.value
    if first.moves_left is not None:
        records["first_moves_left"] = first.moves_left
    return records


def _used_places(legal: Array) -> Array:
    return np.asarray(np.arange(_MOST_LEGAL_MOVES) < legal.sum(axis=1, keepdims=True))
