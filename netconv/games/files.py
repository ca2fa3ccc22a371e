"""The games in files. The content tells whether a file is a PGN, a table, or one position a line."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, count, islice
from pathlib import Path

from netconv.errors import NetconvError, about, warn
from netconv.games.game import Game
from netconv.games.notation import MOVE, PIECES, SQUARE, NumberedLines, is_blank, parse_position, solutions
from netconv.games.pgn import read_games
from netconv.games.pgn_tokens import TAG_START
from netconv.games.tables import table_of
from netconv.support import progress

OnFault = Callable[[NetconvError], None]

_LONGEST_TITLE = 1000  # in lines: a tournament's tables may stand above its games
_PGN_START = re.compile(rf"{TAG_START.pattern}|\{{|\d+\s*\.[\s.]*($|[^\s\d]{{1,4}}\d)|1\s+N?[a-h]\d|\*$")
# These also fit a line with a typing error, which must be reported rather than taken for a title.
_LIKE_A_POSITION = re.compile(r"(?i:startpos)|([1-8pnbrqkPNBRQK]+[/\\|]){4}|\S{15} [wb] [-KQkq]+ ")
_LIKE_PGN = re.compile(rf'"\s*\]|\[\s*\w+\s*"|\b{MOVE}\S*\s+(\d+\.\s*)?{MOVE}')
_LOOKALIKES = {
    r'[\[\s]*\{\s*"[^"]*"\s*:|\[\s*["\]]': "this is JSON, not PGN; download the games as PGN",
    r"(?i)<(!doctype|html|\?xml)": "this is a web page, not PGN; the download probably failed",
    r"\{\\rtf": "this is rich text (RTF); save it as plain text",
    "version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to get the file",
}


@dataclass
class FileReader:
    """Reads files as one. Without `on_fault`, the first fault raises."""

    on_fault: OnFault | None = None
    on_warning: Callable[[str], None] = warn
    reads_solutions: bool = True  # a wrong `bm` is no fault to those who want only the position
    _numbers: Iterator[int] = field(default_factory=lambda: count(1))
    _name: str | Path = ""  # of the file that is being read
    _found: int = 0  # games and faults
    _has_game: bool = False
    _held: NetconvError | None = None  # the latest fault before the first game

    def games(self, paths: Sequence[Path]) -> Iterator[Game]:
        """If there is no game at all, the last fault is raised, since the caller has nothing to work on."""
        from netconv.games.lines import STANDARD_INPUT, texts_in  # the unpackers take a while to import

        for path in paths:
            if path != STANDARD_INPUT:
                with about(path):
                    path.stat()  # a mistyped name should not wait for the files before it
        for index, path in enumerate(paths):

            def on_progress(fraction: float, index: int = index) -> None:
                progress.report("positions", (index + fraction) / len(paths))

            with self._reading("standard input" if path == STANDARD_INPUT else path) as name:
                for member, lines in texts_in(path, self._warn, on_progress):
                    with self._reading(f"{name}: {member!r}" if member else name):
                        for game in self._games_of(lines):
                            self._found, self._has_game = self._found + 1, True
                            self._release()
                            yield game
        if self._held:
            raise self._held

    @contextmanager
    def _reading(self, name: str | Path) -> Iterator[str | Path]:
        """A fault that ends one file costs neither its games so far nor the other files."""
        self._name, found = name, self._found
        try:
            with about(name):
                yield name
                if self._found == found:
                    raise NetconvError("the file holds no positions")
        except NetconvError as error:
            self._report(error)

    def _report(self, fault: NetconvError) -> None:
        if not self.on_fault:
            raise fault
        self._release()
        self._found, self._held = self._found + 1, fault
        if self._has_game:
            self._release()

    def _release(self) -> None:
        if self._held and self.on_fault:
            self.on_fault(self._held)
        self._held = None

    def _fault(self, cause: str) -> None:
        self._report(NetconvError(cause, self._name))

    def _warn(self, message: str) -> None:
        self.on_warning(f"{self._name}: {message}")

    def _games_of(self, lines: NumberedLines) -> Iterator[Game]:
        title: list[tuple[int, str]] = []
        for number, line in islice((x for x in lines if not is_blank(x[1])), _LONGEST_TITLE):
            head, text = [(number, line)], line.strip()
            if text in ("{", "[", "[{"):  # JSON shows itself only in the next lines
                head += islice(lines, 2)
            for start, cause in _LOOKALIKES.items():
                if not title and re.match(start, "".join(x.strip() for _, x in head)):
                    raise NetconvError(cause)
            if games := self._games_from(text, chain(head, lines)):
                self._pass_over(title)
                yield from games
                return
            title += head
        if title:
            number, line = title[0]
            raise NetconvError(f"line {number}: not a FEN, nor the start of a PGN: {line.strip()[:80]!r}")

    def _games_from(self, first: str, lines: NumberedLines) -> Iterator[Game] | None:
        """None if the first line is only a title."""
        if not _PGN_START.match(first):
            if table := table_of(first):
                return table.games(lines, self._numbers, self._fault)
            if _LIKE_A_POSITION.search(first) or PIECES.search(first):
                return self._positions(lines)
            if not _LIKE_PGN.search(first):
                return None
        return read_games(lines, self._numbers, self._warn, self._fault)

    def _pass_over(self, title: list[tuple[int, str]]) -> None:
        """Says so if a title might be chess that was mistyped."""
        for number, line in title:
            if SQUARE.search(line) or re.search(r"/.*/.*/|pos\b", line):
                self._warn(f"line {number}: passing over {line.strip()[:40]!r} as a title")
                return

    def _positions(self, lines: NumberedLines) -> Iterator[Game]:
        for number, line in lines:
            # Lists that were joined repeat their header, and a spreadsheet's empty row has its commas.
            if is_blank(line) or line.strip(' \t\n,"').lower() in ("", "fen"):
                continue
            try:
                board = parse_position(line)
                best, avoided = solutions(board, line) if self.reads_solutions else (frozenset(),) * 2
            except NetconvError as error:
                self._fault(f"line {number}: {error}")
            else:
                yield Game(board, best_moves=best, avoided_moves=avoided)
