"""Follows the `position` commands of a game."""

import chess

from netconv.games.notation import parse_position, push


class Positions:
    """A GUI sends the whole game before each move. Only the new moves are played, or a long game is slow."""

    def __init__(self) -> None:
        self.board: chess.Board | None = chess.Board()  # It is None after an illegal position.
        self._start: object = None
        self._moves: list[str] = []

    def set(self, words: list[str], is_chess960: bool) -> None:
        split = words.index("moves") if "moves" in words else len(words)
        start, moves = (words[:split], is_chess960), words[split + 1 :]
        board, self.board, played = self.board, None, len(self._moves)
        if board is None or start != self._start or moves[:played] != self._moves:
            board, played = parse_position(" ".join(words[:split])), 0
            board.chess960 |= is_chess960
        for move in moves[played:]:
            push(board, move)
        self.board, self._start, self._moves = board, start, moves
