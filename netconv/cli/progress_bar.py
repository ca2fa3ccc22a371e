"""Shows progress on standard error: a bar on a terminal, and a line now and then in a log."""

import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from netconv.support.progress import Listener
from netconv.support.text import printable

SECONDS_BETWEEN_LINES = 30
_SECONDS_FOR_AN_ESTIMATE = 2
_bar: Any = None


@contextmanager
def progress_bar(enabled: bool = True) -> Iterator[Listener]:
    """Yields a function that shows a label and the fraction that is done."""
    if not enabled:
        yield lambda label, fraction: None
        return
    display = _terminal_bar if sys.stderr.isatty() else _log_lines
    # The display needs its own descriptor, because standard error is silenced while a framework works.
    with os.fdopen(os.dup(2), "w", errors="replace") as stream, display(stream) as show:
        starts: dict[str, tuple[float, float]] = {}

        def show_with_time_left(label: str, fraction: float) -> None:
            now = time.monotonic()
            # The estimate begins after a stage's first step, which can take far longer than the others.
            then, done = starts.get(label, (now, 0))
            if not 0 < done <= fraction:
                starts[label] = now, fraction
            elif fraction > done and now - then > _SECONDS_FOR_AN_ESTIMATE:
                label += f", {_as_minutes((now - then) * (1 - fraction) / (fraction - done))} left"
            show(printable(label), fraction)

        yield show_with_time_left


def _as_minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


@contextmanager
def _log_lines(stream: TextIO) -> Iterator[Listener]:
    start, latest = time.monotonic(), "working"

    def show(label: str, fraction: float) -> None:
        nonlocal latest
        latest = f"{label} ({fraction:.0%} done)" if fraction else label

    def write_line() -> None:
        with suppress(OSError):  # A log that nobody reads any more must not stop the work.
            os.write(stream.fileno(), f"[{_as_minutes(time.monotonic() - start)}] {latest}\n".encode())

    with _repeating(write_line, SECONDS_BETWEEN_LINES):
        yield show


@contextmanager
def _terminal_bar(stream: TextIO) -> Iterator[Listener]:
    global _bar
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # Its default lock is a semaphore, which a signal would leak.

    def show(label: str, fraction: float) -> None:
        bar.bar_format = (
            "{desc} {percentage:3.0f}% |{bar:20}| {elapsed}" if fraction else "{desc} ... {elapsed}"
        )
        is_new, bar.desc = label != bar.desc, label
        if not bar.update(fraction - bar.n) and is_new:
            bar.refresh()

    width = _columns() - 1
    _bar = bar = tqdm(
        total=1, file=stream, leave=False, ncols=width, nrows=24, miniters=0, bar_format="{desc}"
    )
    try:
        with bar, _repeating(bar.refresh, 0.5):
            yield show
    finally:
        _bar = None


@contextmanager
def _repeating(action: Callable[[], object], seconds: float) -> Iterator[None]:
    """Calls `action` from a thread, since a framework may work for minutes without a report."""
    finished = threading.Event()

    def repeat() -> None:
        while not finished.wait(seconds):
            action()

    clock = threading.Thread(target=repeat, daemon=True)
    clock.start()
    try:
        yield
    finally:
        finished.set()
        clock.join()


def _columns() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except OSError:  # On Windows, NUL passes for a terminal.
        return 80


@contextmanager
def bar_cleared(for_result: bool = False) -> Iterator[None]:
    if _bar is None:
        yield
        return
    with _bar.get_lock():
        if for_result and not _bar.disable and _results_are_piped():
            _bar.close()  # It stays closed, since the pipe's reader may print to the terminal at any time.
        _bar.clear()
        yield
        _bar.refresh()


def _results_are_piped() -> bool:
    mode = os.fstat(sys.stdout.fileno()).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
