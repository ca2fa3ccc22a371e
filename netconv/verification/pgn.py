"""The positions of a PGN's games, with errors that know their line."""

import re
from collections.abc import Iterator
from typing import TextIO, cast

import chess
import chess.pgn

from netconv.errors import NetconvError
from netconv.verification.positions import NumberedLines, require_legal

_TAG = re.compile(r'\s*\[\w+\s+"')
_ENDS_IN_RESULT = re.compile(r"(^|\s)(1-0|0-1|1/2-1/2|\*)\s*$")


def read_games(lines: NumberedLines) -> Iterator[chess.Board]:
    source = _Source(lines)
    while True:
        try:
            game = chess.pgn.read_game(cast(TextIO, source), Visitor=_MainLine)
        except (NetconvError, ValueError) as error:
            raise NetconvError(f"line {source.line_number}: {error}") from error
        if game is None:
            return
        board, moves = game
        yield board.copy()
        for move in moves:
            board.push(move)
            yield board.copy()


class _Source:
    """python-chess ends a game at a blank line and only there. People put them anywhere, or nowhere."""

    def __init__(self, lines: NumberedLines) -> None:
        self.line_number = 0
        self.lines = self._one_blank_line_between_games(lines)

    def readline(self) -> str:
        return next(self.lines, "")

    def _one_blank_line_between_games(self, lines: NumberedLines) -> Iterator[str]:
        in_moves = has_ended = False
        for number, line in lines:
            if line.strip():
                is_tag = bool(_TAG.match(line))
                if has_ended or (is_tag and in_moves):
                    yield "\n"
                self.line_number = number
                yield line.lstrip()
                in_moves, has_ended = not is_tag, bool(_ENDS_IN_RESULT.search(line))


class _MainLine(chess.pgn.BaseVisitor[tuple[chess.Board, list[chess.Move]]]):
    """Unlike python-chess's own visitor, it stops at an error instead of logging it."""

    def __init__(self) -> None:
        self.start: chess.Board | None = None
        self.moves: list[chess.Move] = []

    def visit_board(self, board: chess.Board) -> None:
        if self.start is None:
            if board.uci_variant != "chess":
                raise NetconvError(f"Lc0 does not play {board.uci_variant}")
            require_legal(board)
            self.start = board.copy()

    def visit_move(self, board: chess.Board, move: chess.Move) -> None:
        if not move:
            raise NetconvError("a net cannot read a null move")
        self.moves.append(move)

    def begin_variation(self) -> chess.pgn.SkipType:
        return chess.pgn.SKIP

    def result(self) -> tuple[chess.Board, list[chess.Move]]:
        assert self.start is not None
        return self.start, self.moves
