"""Speaks the UCI protocol. A move takes one run of the net, so commands are handled one after the other."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, takewhile

import chess

from netconv.errors import NetconvError
from netconv.games.notation import parse_move
from netconv.games.ratings import DEFAULT_RATING
from netconv.inference.model import Model
from netconv.support.text import printable
from netconv.uci.options import Options
from netconv.uci.position import Positions
from netconv.uci.thinking import think
from netconv.version import VERSION

NO_MOVE = "0000"
_ENDING_A_SEARCH = {"ucinewgame", "position", "go", "stop"}
_COMMANDS = {"uci", "debug", "isready", "setoption", "register", "ponderhit", "quit", *_ENDING_A_SEARCH}
_GO_WORDS = {"ponder", "infinite", "wtime", "btime", "winc", "binc", "movestogo", "movetime"}
_GO_WORDS |= {"depth", "nodes", "mate"}
_SETOPTION = re.compile(r"name (.*?)(?: value(?: (.*))?)?", re.IGNORECASE)


class Engine:
    def __init__(self, name: str, load: Callable[[], Model], options: Options) -> None:
        """`load` gives the same model each time, and is first called when the model is needed."""
        self._name, self._load, self._options = name, load, options
        self._positions = Positions()
        # `go infinite` and `go ponder` must keep their move back until the GUI asks for it.
        self._held_move: str | None = None
        self._is_infinite = False

    def answers(self, commands: Iterable[str]) -> Iterator[list[str]]:
        """Gives the lines that answer each command. It raises if the net cannot be loaded."""
        for line in commands:
            # The protocol says to skip unknown words, and to read the rest of the line.
            first, *words = list(dropwhile(lambda word: word.lower() not in _COMMANDS, line.split())) or [""]
            command = first.lower()  # If `Position` were dropped, `go` would answer for the position before.
            if command == "quit":
                break
            try:
                if command or line.isspace():
                    yield list(self._answer(command, words))
                else:
                    yield [_remark(f"unknown command {line.strip()[:80]!r}")]
            except NetconvError as error:
                yield [_remark(f"error: {error}")]
                raise
        yield list(self._release())

    def _answer(self, command: str, words: list[str]) -> Iterator[str]:
        if command in _ENDING_A_SEARCH or (command == "ponderhit" and not self._is_infinite):
            yield from self._release()
        match command:
            case "uci":
                yield _ascii(f"id name {self._name} (netconv {VERSION})")
                yield "id author the net's authors, and netconv"
                yield from map(str, self._options.offered)
                yield "uciok"
            case "isready":
                self._load()
                yield "readyok"
            case "setoption":
                yield from self._set_option(" ".join(words))
            case "ucinewgame":
                self._positions = Positions()
            case "position":
                try:
                    self._positions.set(words, bool(self._options["UCI_Chess960"]))
                except NetconvError as error:
                    yield _remark(str(error))
            case "go":
                yield from self._go([word.lower() for word in words])

    def _set_option(self, text: str) -> Iterator[str]:
        found = _SETOPTION.fullmatch(text)
        try:
            self._options.set(found[1] if found else text, (found and found[2]) or "")
        except NetconvError as error:
            yield _remark(str(error))

    def _go(self, words: list[str]) -> Iterator[str]:
        self._is_infinite, self._held_move = "infinite" in words, NO_MOVE
        board, options = self._positions.board, self._options
        named = list(dropwhile(lambda word: word != "searchmoves", words))[1:]
        named = list(takewhile(lambda word: word not in _GO_WORDS, named))
        if board is None:
            yield _remark("there is no move, since the last position was illegal")
        elif not any(board.generate_legal_moves()):
            yield f"info depth 0 score {'mate' if board.is_check() else 'cp'} 0"
        elif not (among := set(_legal(board, named))) and named:
            yield _remark("none of the searchmoves is legal")
        else:
            model = self._load()
            if options.ratings.mover != DEFAULT_RATING and not model.takes_ratings:
                yield _remark("this net has one level, and ignores the rating")
            draws = not (self._is_infinite or options["UCI_AnalyseMode"])
            try:
                self._held_move, lines = think(model, board, among, options, draws)
            except NetconvError as error:  # The net has loaded, so it may well answer for the next position.
                lines = [_remark(f"there is no move: {error}")]
            yield from lines
        if not self._is_infinite and "ponder" not in words:
            yield from self._release()

    def _release(self) -> Iterator[str]:
        if self._held_move:
            yield f"bestmove {self._held_move}"
        self._held_move = None


def _legal(board: chess.Board, moves: list[str]) -> Iterator[chess.Move]:
    for move in moves:
        with suppress(NetconvError):
            yield parse_move(board, move)


def _remark(text: str) -> str:
    return _ascii(f"info string {text}")


def _ascii(text: str) -> str:
    """A file's name or a user's text must stay on its line, and be readable in any GUI's encoding."""
    return printable(text).encode("ascii", "backslashreplace").decode()
