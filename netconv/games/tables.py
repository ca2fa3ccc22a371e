"""Reads tables of positions, puzzles or games, with commas, semicolons or tabs between their cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace

import chess

from netconv.errors import NetconvError
from netconv.games.game import Game
from netconv.games.notation import PIECES, NumberedLines, is_blank, parse_position, play
from netconv.games.pgn import games_in_pgn
from netconv.games.reading import Reading

_DELIMITERS = ",;\t"
_LONGEST_ROW = 131_072  # This is the limit of the csv module for a cell.
_UCI_MOVES = re.compile(r"(([a-h][1-8]){2}[qrbn]?\s*){2,}", re.IGNORECASE)
_SYNONYMS = {"whiteplayer": "white", "blackplayer": "black"}


def table_of(line: str) -> tuple[str, list[str]] | None:
    """Gives the delimiter and the columns' names, if the line is a header or one of Lichess's puzzles."""
    for delimiter in _DELIMITERS:
        row = _cells(line, delimiter)
        if len(row) > 1 and _is_header(row):
            return delimiter, _names(row)
        for fen in range(1, len(row) - 1):
            if PIECES.match(row[fen]) and _UCI_MOVES.fullmatch(row[fen + 1]):
                return delimiter, [*[""] * fen, "fen", "moves", *[""] * len(row[fen + 2 :])]
    return None


def games_in_table(
    delimiter: str, names: list[str], lines: NumberedLines, reading: Reading
) -> Iterator[Game]:
    # A row that stops right after a cell may have lost the end of that cell.
    needed = max(i for i, name in enumerate(names) if name in ("fen", "moves", "pgn")) + 2
    for line, text in _rows(lines):
        with reading.at(line):
            row = _cells(text, delimiter)
            is_comment = is_blank(text) and not (text[:1] == delimiter and PIECES.search(text))
            # Tables that were joined repeat their header.
            if not any(row) or is_comment or (_is_header(row) and _names(row) == names):
                continue
            if len(row) < min(needed, len(names)):
                raise NetconvError(f"the row ends early, with {len(row)} of {len(names)} columns")
            cells = dict(reversed(list(zip(names, row, strict=False))))  # Of equal names, the first counts.
            if "fen" in cells:
                yield _game_from_fen(cells, reading)
            elif pgn := cells.pop("pgn", "") or cells.pop("moves", ""):
                for game in games_in_pgn(iter([(line, pgn)]), reading):
                    yield replace(game, tags=cells | game.tags)
            else:
                raise NetconvError("the row has no moves")


def _game_from_fen(cells: dict[str, str], reading: Reading) -> Game:
    is_puzzle = "moves" in cells
    written = cells.get("moves", cells.get("move", "") if reading.with_answers else "")
    number = next(reading.game_numbers) if is_puzzle or written else None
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
    is_maias = "move" in names and {"fen", "pgn", "moves"}.isdisjoint(names)
    return ["fen" if is_maias and name == "board" else _SYNONYMS.get(name, name) for name in names]


def _cells(line: str, delimiter: str) -> list[str]:
    if len(line) > _LONGEST_ROW:
        raise NetconvError(f"the row is longer than the limit of {_LONGEST_ROW:,} characters")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
