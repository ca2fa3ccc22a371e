"""Tables with a column of FENs, such as Lichess's puzzles, with commas, semicolons or tabs between cells."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from netconv.errors import NetconvError
from netconv.games.game import Game
from netconv.games.notation import PIECES, NumberedLines, is_blank, parse_position, play

_DELIMITERS = ",;\t"
_UCI_MOVES = re.compile(r"(([a-h][1-8]){2}[qrbn]?\s*){2,}", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    delimiter: str
    first_row: list[str]
    fen: int  # the column
    moves: int | None  # the column of a puzzle's moves

    def games(
        self, lines: NumberedLines, numbers: Iterator[int], on_fault: Callable[[str], None]
    ) -> Iterator[Game]:
        for number, text in _rows(lines):
            try:
                row = _cells(text, self.delimiter)
                is_comment = is_blank(text) and not (text[:1] == self.delimiter and PIECES.search(text))
                # Tables that were joined repeat their header.
                if any(row) and not is_comment and _names(row[self.fen : self.fen + 1]) != ["fen"]:
                    yield self._game(row, numbers)
            except NetconvError as error:
                on_fault(f"line {number}: {error}")

    def _game(self, row: list[str], numbers: Iterator[int]) -> Game:
        number = None if self.moves is None else next(numbers)
        # A row that stops right after a cell may have lost the end of that cell.
        if len(row) < min(max(self.fen, self.moves or 0) + 2, len(self.first_row)):
            raise NetconvError(f"the row ends early, with {len(row)} of {len(self.first_row)} columns")
        start = parse_position(row[self.fen])
        if self.moves is None:
            return Game(start)
        board = start.copy()
        play(board, row[self.moves])
        moves = board.move_stack[len(start.move_stack) :]
        if not moves or len(moves) % 2:
            raise NetconvError("a puzzle's moves must begin with the opponent's and end with the solver's")
        return Game(start, moves, number=number, is_puzzle=True)


def table_of(line: str) -> Table | None:
    """The table that begins with this line: a header that names a FEN column, or a puzzle."""
    for delimiter in _DELIMITERS:
        row = _cells(line, delimiter)
        names = _names(row)
        if len(row) > 1 and "fen" in names and not PIECES.search(line):
            moves = names.index("moves") if "moves" in names else None
            return Table(delimiter, row, names.index("fen"), moves)
        for fen in range(1, len(row) - 1):
            if PIECES.match(row[fen]) and _UCI_MOVES.fullmatch(row[fen + 1]):
                return Table(delimiter, row, fen, fen + 1)
    return None


def _rows(lines: NumberedLines) -> NumberedLines:
    """A cell in quotes may hold line breaks. A quote that is left open must not swallow the next FEN."""
    start, text = 0, ""
    for number, line in lines:
        if text and PIECES.search(line) and (PIECES.search(text) or '"' not in line):
            yield start, text
            text = ""
        start, text = start if text else number, text + line.replace("\n", " ")
        if text.count('"') % 2 == 0 or is_blank(text):
            yield start, text
            text = ""
    if text:
        yield start, text


def _names(row: list[str]) -> list[str]:
    return [cell.lower() for cell in row]


def _cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]
