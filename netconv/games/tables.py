"""Tables of positions, puzzles or games, with commas, semicolons or tabs between their cells."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import chess

from netconv.errors import NetconvError
from netconv.games.game import Game
from netconv.games.notation import PIECES, NumberedLines, is_blank, parse_position, play
from netconv.games.pgn import games_in_pgn

Report = Callable[[str], None]

_DELIMITERS = ",;\t"
_LONGEST_ROW = 131_072  # This is the limit of the csv module for a cell.
_UCI_MOVES = re.compile(r"(([a-h][1-8]){2}[qrbn]?\s*){2,}", re.IGNORECASE)
_SYNONYMS = {"whiteplayer": "white", "blackplayer": "black"}


@dataclass(frozen=True)
class Table:
    delimiter: str
    names: list[str]
    with_answers: bool

    def games(
        self, lines: NumberedLines, numbers: Iterator[int], on_warning: Report, on_fault: Report
    ) -> Iterator[Game]:
        for line, text in _rows(lines):
            try:
                row = _cells(text, self.delimiter)
                is_comment = is_blank(text) and not (text[:1] == self.delimiter and PIECES.search(text))
                # Tables that were joined repeat their header.
                if not any(row) or is_comment or (_is_header(row) and _names(row) == self.names):
                    continue
                cells = self._named(row)
                if "fen" in cells:
                    yield self._game(cells, numbers)
                    continue
                if not (pgn := cells.pop("pgn", "") or cells.pop("moves", "")):
                    raise NetconvError("the row has no moves")
                for game in games_in_pgn(iter([(line, pgn)]), numbers, on_warning, on_fault):
                    yield replace(game, tags=cells | game.tags)
            except NetconvError as error:
                on_fault(f"line {line}: {error}")

    def _named(self, row: list[str]) -> dict[str, str]:
        # A row that stops right after a cell may have lost the end of that cell.
        needed = max(i for i, name in enumerate(self.names) if name in ("fen", "moves", "pgn")) + 2
        if len(row) < min(needed, len(self.names)):
            raise NetconvError(f"the row ends early, with {len(row)} of {len(self.names)} columns")
        return dict(reversed(list(zip(self.names, row, strict=False))))  # Of equal names, the first counts.

    def _game(self, cells: dict[str, str], numbers: Iterator[int]) -> Game:
        is_puzzle = "moves" in cells
        written = cells.get("moves", cells.get("move", "") if self.with_answers else "")
        number = next(numbers) if is_puzzle or written else None
        start = parse_position(cells["fen"])
        play(board := start.copy(), written)
        moves = board.move_stack[len(start.move_stack) :]
        if is_puzzle and (not moves or len(moves) % 2):
            raise NetconvError("a puzzle's moves must begin with the opponent's and end with the solver's")
        if is_puzzle:  # Its rating is the puzzle's, and no player's.
            return Game(start, moves, cells, number, is_puzzle=True)
        if len(moves) > 1:
            raise NetconvError(f"the column `move` must hold one move, not {written[:20]!r}")
        mover, opponent = (chess.COLOR_NAMES[color] for color in (start.turn, not start.turn))
        for side, columns in ((mover, "(active|mover|player)?"), (opponent, "opponent")):
            for name in [x for x in cells if re.fullmatch(f"{columns}(elo|rating)", x)]:
                cells.setdefault(f"{side}elo", cells[name])
        return Game(start, moves, cells, number, is_one_move=True)


def table_of(line: str, with_answers: bool) -> Table | None:
    """Gives the table that begins with this line, which is a header or one of Lichess's puzzles."""
    for delimiter in _DELIMITERS:
        row = _cells(line, delimiter)
        if len(row) > 1 and _is_header(row):
            return Table(delimiter, _names(row), with_answers)
        for fen in range(1, len(row) - 1):
            if PIECES.match(row[fen]) and _UCI_MOVES.fullmatch(row[fen + 1]):
                return Table(
                    delimiter, [*[""] * fen, "fen", "moves", *[""] * len(row[fen + 2 :])], with_answers
                )
    return None


def _is_header(row: list[str]) -> bool:
    return not any(map(PIECES.search, row)) and not {"fen", "pgn", "moves"}.isdisjoint(_names(row))


def _rows(lines: NumberedLines) -> NumberedLines:
    """A cell in quotes may hold line breaks. A quote that is left open must not swallow the next FEN."""
    start, parts, quotes, has_fen = 0, list[str](), 0, False
    for number, line in lines:
        is_fen = bool(PIECES.search(line))
        if parts and is_fen and (has_fen or '"' not in line):
            yield start, " ".join(parts)
            parts = []
        if not parts:
            start, quotes, has_fen = number, 0, False
        parts.append(line.rstrip("\n"))
        quotes, has_fen = quotes + line.count('"'), has_fen or is_fen
        if quotes % 2 == 0 or (len(parts) == 1 and is_blank(line)) or len(parts) > _LONGEST_ROW:
            yield start, " ".join(parts)
            parts = []
    if parts:
        yield start, " ".join(parts)


def _names(row: list[str]) -> list[str]:
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in row]
    # Maia's test sets call the FEN `board`. Elsewhere that is a board's number in a team match.
    synonyms = _SYNONYMS | (
        {"board": "fen"} if {"fen", "pgn", "moves"}.isdisjoint(names) and "move" in names else {}
    )
    return [synonyms.get(name, name) for name in names]


def _cells(line: str, delimiter: str) -> list[str]:
    if len(line) > _LONGEST_ROW:
        raise NetconvError(f"the row is longer than the limit of {_LONGEST_ROW:,} characters")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
