"""The moves to learn from, packed into a temporary file so that memory does not grow with the games."""

import tempfile
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from netconv.encoding.batch import BATCH_SIZE
from netconv.errors import about
from netconv.games.game import Position
from netconv.inference.prediction import BatchResult
from netconv.model.contract import PLANES_SHAPE, POLICY_SIZE
from netconv.model.tensor import Array

# Games that begin with this many equal plies count as the same moves, since a copy may be cut short.
_PLIES_OF_A_LINE = 30
_PLANES, _MOST_LEGAL_MOVES = PLANES_SHAPE[0], 256
_RECORD = np.dtype(
    [
        ("squares", np.uint8, (_PLANES, 8)),  # A plane has one number on some squares, and 0 on the others.
        ("numbers", np.float32, _PLANES),
        ("legal", np.uint8, -(-POLICY_SIZE // 8)),
        ("base_policy", np.float16, _MOST_LEGAL_MOVES),  # It has the legal moves, by their indices.
        ("base_value", np.float32, 3),
        ("base_moves_left", np.float32, (1,)),
        ("played", np.int32),
        ("ply", np.int32),
        ("game", np.int32),
    ]
)


@dataclass(frozen=True)
class Examples:
    """A batch of positions, each with the move that was played and with the base net's outputs."""

    records: Array

    @property
    def planes(self) -> Array:
        squares = np.unpackbits(self.records["squares"], axis=-1)
        return np.reshape(squares * self.records["numbers"][..., None], (-1, *PLANES_SHAPE))

    @property
    def legal(self) -> Array:
        return np.unpackbits(self.records["legal"], axis=-1, count=POLICY_SIZE).astype(bool)

    @property
    def base_policy(self) -> Array:
        legal = self.legal
        policy = np.zeros(legal.shape, np.float32)
        policy[legal] = self.records["base_policy"][_used_places(legal)]
        return policy


class ExampleFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.games = 0
        self.lines: dict[int, int] = {}  # Games with the same moves share a line, which has a number here.
        self._games_of_line: Counter[int] = Counter()
        self._line_of_example = array("i")

    def fill(self, base_results: Iterable[BatchResult]) -> None:
        """Takes the base net's results on the positions of games."""
        game, line = None, 0
        for result in base_results:
            records, batch = _packed(result), result.batch
            for record, board, indices in zip(records, batch.boards, batch.legal_moves, strict=True):
                assert isinstance(board, Position) and board.played
                if board.game is not game:
                    game, self.games = board.game, self.games + 1
                    moves = hash((game.start.epd(), *map(str, game.moves[:_PLIES_OF_A_LINE])))
                    line = self.lines.setdefault(moves, len(self.lines))
                    self._games_of_line[line] += 1
                self._line_of_example.append(line)
                record["played"], record["ply"], record["game"] = (
                    indices[board.played],
                    board.ply(),
                    self.games,
                )
            with about(tempfile.gettempdir()):  # The caller would blame the file of games.
                self._file.write(records.tobytes())

    def split(self, count: int) -> tuple[Array, Array, int]:
        """Holds out `count` different games from all over the files, and every other game with their moves.

        Returns the indices of the training and the held-out examples, and the number of held-out games."""
        lines = [part * len(self.lines) // count - 1 for part in range(1, count + 1)]
        is_held_out = np.isin(self._line_of_example, lines)
        return (
            np.flatnonzero(~is_held_out),
            np.flatnonzero(is_held_out),
            sum(self._games_of_line[x] for x in lines),
        )

    def batches(self, numbers: Array) -> Iterator[Examples]:
        for start in range(0, len(numbers), BATCH_SIZE):
            yield Examples(
                np.frombuffer(b"".join(map(self._read, numbers[start : start + BATCH_SIZE])), _RECORD)
            )

    def _read(self, number: int) -> bytes:
        self._file.seek(int(number) * _RECORD.itemsize)
        return self._file.read(_RECORD.itemsize)


def _packed(base: BatchResult) -> Array:
    batch = base.batch
    records = np.zeros(len(batch.boards), _RECORD)
    planes = batch.planes.reshape(len(records), _PLANES, -1)
    records["squares"] = np.packbits(planes != 0, axis=-1)
    records["numbers"] = np.where(planes.max(-1) > 0, planes.max(-1), planes.min(-1))
    legal = np.zeros((len(records), POLICY_SIZE), bool)
    legal[batch.is_move.nonzero()[0], batch.indices[batch.is_move]] = True
    records["legal"] = np.packbits(legal, axis=-1)
    records["base_policy"][_used_places(legal)] = base.policy[legal]
    records["base_value"][:, : base.wdl_or_value.shape[1]] = base.wdl_or_value
    if base.moves_left is not None:
        records["base_moves_left"] = base.moves_left[:, None]
    return records


def _used_places(legal: Array) -> Array:
    return np.asarray(np.arange(_MOST_LEGAL_MOVES) < legal.sum(axis=1, keepdims=True))
