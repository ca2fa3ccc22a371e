"""Lets long work say where it is, without printing and without a parameter on every function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


def report(stage: str, fraction: float = 0.0) -> None:
    """Says that `stage` is under way, and how much of it is done if that is known."""
    if listener := _listener.get():
        listener(stage, fraction)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def counter(stage: str, total: int) -> Callable[[int], None]:
    """A function to call with each amount of work that is done."""
    done = 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        report(stage, min(done / total, 1.0))

    return advance
