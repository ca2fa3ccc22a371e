"""The one reader of games. A file's content tells whether it is a PGN, a table, or one position a line."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path

from netconv.errors import NetconvError, OptionError, about, warn
from netconv.games.game import Game
from netconv.games.notation import MOVE, PIECES, SQUARE, NumberedLines, is_blank, parse_position, solutions
from netconv.games.pgn import games_in_pgn
from netconv.games.pgn_tokens import TAG_START
from netconv.games.reading import Reading
from netconv.games.tables import games_in_table, table_of
from netconv.support import progress

OnFault = Callable[[NetconvError], None]
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_FAULTS_SHOWN = 5
_LONGEST_TITLE = 1000  # This many lines may stand above the games, as a tournament's tables do.
_TELLING_START = 4000  # This many characters of a line tell its format.
_PGN_START = re.compile(rf"{TAG_START.pattern}|\{{|\d+\s*\.[\s.]*($|[^\s\d]{{1,4}}\d)|1\s+N?[a-h]\d|\*$")
# These also fit a line with a typing error, which must be reported rather than taken for a title.
_LIKE_A_POSITION = re.compile(r"(?i:startpos)|([1-8pnbrqkPNBRQK]{1,20}[/\\|]){4}|\S{15} [wb] [-KQkq]+ ")
_LIKE_PGN = re.compile(rf'"\s*\]|\[\s*\w+\s*"|\b{MOVE}\S{{0,20}}\s+(\d+\.\s*)?{MOVE}')
_LOOKALIKES = {
    r'[\[\s]*\{\s*"[^"]*"\s*:|\[\s*["\]]': "this is JSON, not PGN; download the games as PGN",
    r"(?i)<(!doctype|html|\?xml)": "this is a web page, not PGN; the download probably failed",
    r"\{\\rtf": "this is rich text (RTF); save it as plain text",
    "version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to get the file",
}


def as_paths(given: Paths) -> list[Path]:
    """Takes one file or several, as the functions of the library do."""
    paths = [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))
    if not paths:
        raise OptionError("positions must name at least one file")
    return paths


def read_games(
    paths: Sequence[Path],
    on_fault: OnFault | None = None,
    *,
    on_warning: Callable[[str], None] = warn,
    with_answers: bool = True,
    fingerprints: dict[str, str] | None = None,
) -> Iterator[Game]:
    """Reads files as one. A fault costs only its game, or the rest of its file.

    Faults go to `on_fault`. Without it, or if there is no game to work on, they are raised at the end.
    `with_answers=False` skips the moves that an EPD's `bm` or a table's `move` names, and their faults.
    `fingerprints` gets a checksum of each file's text by its name, the same if it is compressed or piped.
    """
    reading, has_game = Reading(on_warning, with_answers), False
    for game in chain(_games_of_files(paths, reading, {} if fingerprints is None else fingerprints), [None]):
        has_game |= game is not None
        if on_fault and has_game:
            for fault in reading.faults:
                on_fault(fault)
            reading.faults.clear()
        if game:
            yield game
    if faults := reading.faults:
        causes = [x.cause if x.path == faults[0].path else str(x) for x in faults[:_FAULTS_SHOWN]]
        more = f"; and {len(faults) - _FAULTS_SHOWN:,} more" if faults[_FAULTS_SHOWN:] else ""
        raise NetconvError("; ".join(causes) + more, faults[0].path)


def _games_of_files(paths: Sequence[Path], reading: Reading, fingerprints: dict[str, str]) -> Iterator[Game]:
    from netconv.games.lines import STANDARD_INPUT, texts_in  # The decompressors are slow to import.

    for path in paths:
        if path != STANDARD_INPUT:
            with about(path):
                path.stat()  # A mistyped name should not wait for the files before it.
    for index, path in enumerate(paths):

        def on_progress(fraction: float, index: int = index) -> None:
            progress.report("positions", (index + fraction) / len(paths))

        name, digest = "standard input" if path == STANDARD_INPUT else str(path), hashlib.sha256()
        with reading.file(name):
            for member, lines in texts_in(path, reading.warn, on_progress):
                with reading.file(f"{name}: {member!r}" if member else name):
                    earlier_faults = len(reading.faults)
                    games = _games_of_text(_passing(lines, digest.update), reading)
                    if first := next(games, None):
                        yield from chain([first], games)
                    elif len(reading.faults) == earlier_faults:
                        raise NetconvError("the file holds no positions")
        if digest.digest() != hashlib.sha256().digest():  # All empty files would look alike.
            fingerprints[name] = digest.hexdigest()[:16]


def _passing(lines: NumberedLines, receiver: Callable[[bytes], None]) -> NumberedLines:
    for number, line in lines:
        receiver(line.encode())
        yield number, line


def _games_of_text(lines: NumberedLines, reading: Reading) -> Iterator[Game]:
    title: list[tuple[int, str]] = []
    for number, line in islice((x for x in lines if not is_blank(x[1])), _LONGEST_TITLE):
        head = [(number, line)]
        if line.strip() in ("{", "[", "[{"):  # JSON shows itself only in the next lines.
            head += islice(lines, 2)
        for start, cause in _LOOKALIKES.items():
            if not title and re.match(start, "".join(x.strip() for _, x in head)):
                raise NetconvError(cause)
        if read := _reader_for(line[:_TELLING_START]):
            for number, text in title:
                if SQUARE.search(text) or re.search(r"/.*/.*/|pos\b", text):  # It may be mistyped chess.
                    reading.warn(f"line {number}: passing over {text.strip()[:40]!r} as a title")
                    break
            return read(chain(head, lines), reading)
        title += [(number, line[:_TELLING_START]) for number, line in head]
    if title:
        number, line = title[0]
        raise NetconvError(f"line {number}: not a FEN, nor the start of a PGN: {line.strip()[:80]!r}")
    return iter(())


def _reader_for(first_line: str) -> Callable[[NumberedLines, Reading], Iterator[Game]] | None:
    """Gives None if the line is only a title."""
    if _PGN_START.match(first_line.strip()):
        return games_in_pgn
    if table := table_of(first_line):
        return partial(games_in_table, *table)
    if _LIKE_A_POSITION.search(first_line) or PIECES.search(first_line):
        return _positions
    return games_in_pgn if _LIKE_PGN.search(first_line) else None


def _positions(lines: NumberedLines, reading: Reading) -> Iterator[Game]:
    for number, line in lines:
        # Lists that were joined repeat their header, and a spreadsheet's empty row has its commas.
        if is_blank(line) or line.strip(' \t\n,"').lower() in ("", "fen"):
            continue
        with reading.at(number):
            board = parse_position(line)
            best, avoided = solutions(board, line) if reading.with_answers else (frozenset(),) * 2
            yield Game(board, best_moves=best, avoided_moves=avoided)
