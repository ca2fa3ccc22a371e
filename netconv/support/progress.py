"""Lets long work say where it is, without printing and without a parameter on every function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)
_counter: ContextVar[Callable[[int], None] | None] = ContextVar("counter", default=None)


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


@contextmanager
def within(part: str) -> Iterator[None]:
    """Puts the name of this part of the work before each stage that is reported inside."""
    outer = _listener.get()
    with listening(lambda stage, fraction: outer(f"{part}: {stage}", fraction) if outer else None):
        yield


def counter(stage: str, total: int) -> Callable[[int], None]:
    """A function to call with each amount of work that is done."""
    done = 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        report(stage, min(done / total, 1.0))

    return advance


@contextmanager
def counting(stage: str, total: int) -> Iterator[None]:
    """Makes the calls of `count` inside the progress of this stage."""
    report(stage)
    token = _counter.set(counter(stage, total))
    try:
        yield
    finally:
        _counter.reset(token)


def count(amount: int) -> None:
    if advance := _counter.get():
        advance(amount)
