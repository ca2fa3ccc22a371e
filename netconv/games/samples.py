"""The positions that compression learns from, and the others that its cost is measured on."""

import heapq
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

import chess

from netconv.games.builtin import calibration_positions, choosing_positions, in_turns, measuring_positions
from netconv.games.game import Position
from netconv.games.history import snapshot

Part = Callable[[int], list[chess.Board]]  # It gives a fair sample of at most so many positions.

_SAMPLE_SIZE = 20_000  # in positions
_FEWEST_TO_LEARN_FROM = 128
_REPETITION_SHARE = 12  # One repetition is added for so many positions.
_HISTORY = 7  # A net can see this many moves back.


@dataclass(frozen=True)
class Samples:
    calibrating: Part = calibration_positions
    choosing: Part = choosing_positions
    measuring: Part = measuring_positions
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(boards: Iterable[chess.Board]) -> "Samples":
        """Splits by whole games, since the positions of one game are much alike."""
        games = _games(sample_of_games(boards))
        parts = [in_turns(part) for part in (games[0::4], games[2::4], games[1::2])]
        if min(map(len, parts)) < _FEWEST_TO_LEARN_FROM:
            note = "calibrated on the built-in games, since the given positions are too few to split"
            return Samples(measuring=_first_of(in_turns(games)), notes=(note,))
        calibrating, choosing, measuring = map(_first_of, parts)
        return Samples(calibrating, choosing, measuring)


def sample_of_games(boards: Iterable[chess.Board]) -> list[chess.Board]:
    """Draws whole games evenly from any number of positions, in steady memory and the same way each time."""
    draw = random.Random(0).random
    heap: list[tuple[float, int, list[chess.Board]]] = []  # The games with the highest lots stay.
    size, lowest_lot = 0, 0.0
    games = groupby(boards, key=lambda board: board.game if isinstance(board, Position) else object())
    for index, (_, positions) in enumerate(games):
        if (lot := draw()) < lowest_lot:
            continue
        game = list(map(snapshot, positions))
        heapq.heappush(heap, (lot, index, game))
        size += len(game)
        while size > _SAMPLE_SIZE and len(heap) > 1:
            lowest_lot, _, game = heapq.heappop(heap)
            size -= len(game)
    return [board for _, _, game in sorted(heap, key=lambda entry: entry[1]) for board in game]


def with_repetitions(boards: list[chess.Board]) -> list[chess.Board]:
    """Adds positions in and just after a repetition, by taking the last two moves back and forth.

    A small sample of games has hardly any, and a net may answer them with activations far larger than usual.
    """
    repeated: list[chess.Board] = []
    for board in boards:
        if len(repeated) >= len(boards) // _REPETITION_SHARE:
            break
        there = board.move_stack[-2:]
        back = [chess.Move(move.to_square, move.from_square) for move in there]
        board = snapshot(board)
        for move in (back + there)[: 2 + len(repeated) % 3]:
            if not board.is_legal(move):
                break
            board.push(move)
        if board.is_repetition(2) and (move := next(iter(board.legal_moves), chess.Move.null())):
            repeated.append(snapshot(board))
            board.push(move)
            repeated.append(board)
    return boards + repeated


def game_numbers(boards: list[chess.Board]) -> list[int]:
    """Gives the same number to the positions of the same game.

    A position from a PGN knows its game. Any other board goes with the longest history that it begins."""
    keys: list[object] = [x.game if isinstance(x, Position) and x.game.number else None for x in boards]
    histories = {
        index: (board.root().fen(), *map(str, board.move_stack))
        for index, board in enumerate(boards)
        if keys[index] is None
    }
    longest: tuple[str, ...] = ()
    for index in sorted(histories, key=histories.__getitem__, reverse=True):
        if longest[: len(histories[index])] != histories[index]:
            longest = histories[index]
        keys[index] = longest
    numbers: dict[object, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _first_of(boards: list[chess.Board]) -> Part:
    return lambda count: boards[:count]


def _games(boards: list[chess.Board]) -> list[list[chess.Board]]:
    """Gives each game's positions, shuffled, without those that an earlier game had too."""
    unique: dict[object, chess.Board] = {}
    for board in boards:
        unique.setdefault((board.epd(), *board.move_stack[-_HISTORY:]), board)
    games: dict[int, list[chess.Board]] = {}
    for board, game in zip(unique.values(), game_numbers(list(unique.values())), strict=True):
        games.setdefault(game, []).append(board)
    shuffle = random.Random(0).shuffle
    for positions in games.values():
        shuffle(positions)
    return list(games.values())
