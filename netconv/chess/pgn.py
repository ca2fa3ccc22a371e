"""The positions of a PGN's games, with errors that know their line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO, cast

import chess
import chess.pgn

from netconv.chess.notation import NumberedLines, require_legal
from netconv.errors import NetconvError

_TAG = re.compile(r'\s*\[\w+\s+"')
_ENDS_IN_RESULT = re.compile(r"(^|\s)(1-0|0-1|1/2-1/2|\*)\s*$")
_FIRST_MOVE = re.compile(r"1\s*\.(?!\s*\.)")
_COMMENT = re.compile(r"\{[^}]*\}?|;.*")
_MOVE = re.compile(r"[NBRQKP]?[a-h]?[1-8]?[-x]?[a-h][1-8](=?[NBRQnbrq])?|O-O(-O)?|e\.p\.|^N$|Z0")
_LETTER_OR_FIGURINE = re.compile("[A-Za-z\u0400-\u04ff\u2654-\u265f]")


@dataclass(frozen=True)
class Game:
    start: chess.Board
    moves: list[chess.Move]
    tags: dict[str, str]


def read_games(lines: NumberedLines) -> Iterator[Game]:
    source = _Source(lines)
    while True:
        try:
            game = chess.pgn.read_game(cast(TextIO, source), Visitor=_MainLine)
        except (NetconvError, ValueError) as error:
            raise NetconvError(f"line {source.line_number}: {error}") from error
        if game is None:
            return
        yield game


class _Source:
    """python-chess ends a game at a blank line and only there. People put them anywhere, or nowhere."""

    def __init__(self, lines: NumberedLines) -> None:
        self.line_number = 0
        self.lines = self._one_blank_line_between_games(lines)

    def readline(self) -> str:
        return next(self.lines, "")

    def _one_blank_line_between_games(self, lines: NumberedLines) -> Iterator[str]:
        in_moves = has_ended = False
        depth = 0  # of variations
        for line in self._without_comments(lines):
            is_tag = bool(_TAG.match(line))
            if has_ended or (in_moves and (is_tag or (depth == 0 and _FIRST_MOVE.match(line)))):
                yield "\n"
                depth = 0
            if not is_tag:
                _require_only_moves(line)
                depth += line.count("(") - line.count(")")
            yield f"{line}\n"
            in_moves, has_ended = not is_tag, bool(_ENDS_IN_RESULT.search(line))

    def _without_comments(self, lines: NumberedLines) -> Iterator[str]:
        open_since = 0  # the line on which an unfinished comment began
        for number, line in lines:
            self.line_number = number
            if _TAG.match(line):
                if open_since:
                    break
                yield line.strip()
            elif open_since or not line.startswith("%"):
                text = "{" + line if open_since else line
                is_open = any(x[0] == "{" and x[-1] != "}" for x in _COMMENT.findall(text))
                open_since = (open_since or number) if is_open else 0
                if moves := _COMMENT.sub(" ", text).strip():
                    yield moves
        if open_since:
            self.line_number = open_since
            raise NetconvError("a comment is opened with { and never closed")


def _require_only_moves(text: str) -> None:
    """python-chess skips what it does not know, and would read the German Sf3 as the pawn move f3."""
    for word in text.split():
        if _LETTER_OR_FIGURINE.search(_MOVE.sub("", word)):
            raise NetconvError(f"{word[:20]!r} is not a move in English notation")


class _MainLine(chess.pgn.BaseVisitor[Game]):
    """Unlike python-chess's own visitor, it stops at an error instead of logging it."""

    def __init__(self) -> None:
        self.start: chess.Board | None = None
        self.moves: list[chess.Move] = []
        self.tags: dict[str, str] = {}

    def visit_header(self, tagname: str, tagvalue: str) -> None:
        self.tags[tagname] = tagvalue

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

    def result(self) -> Game:
        assert self.start is not None
        return Game(self.start, self.moves, self.tags)
