"""Where the reading of some files stands, and the one rule for what goes wrong there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from netconv.errors import NetconvError, about


class Reading:
    def __init__(self, on_warning: Callable[[str], None], with_answers: bool) -> None:
        self._on_warning, self.with_answers = on_warning, with_answers
        self.name, self.line = "", 0
        self.game_numbers = count(1)
        self.faults: list[NetconvError] = []

    def warn(self, message: str) -> None:
        self._on_warning(f"{self.name}: {f'line {self.line}: ' if self.line else ''}{message}")

    @contextmanager
    def file(self, name: str) -> Iterator[None]:
        """An error inside is recorded, and costs the rest of this file."""
        self.name, self.line = name, 0
        try:
            with about(name):
                yield
        except NetconvError as error:
            self.faults.append(NetconvError(error.cause, name))

    @contextmanager
    def at(self, line: int) -> Iterator[None]:
        """An error inside is recorded with its line, and costs only this game or row."""
        self.line = line
        try:
            yield
        except NetconvError as error:
            self.faults.append(NetconvError(f"line {self.line}: {error}", self.name))
